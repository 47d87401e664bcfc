# Sourced by the other scripts: moves to the project's root and installs what is missing.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
cache=${XDG_CACHE_HOME:-$HOME/.cache}/drover
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export PATH=$PATH:$cache/tools/bin

fail() { echo "$*" >&2; exit 1; }

need_packages() {
  local missing=() package sudo=
  command -v dpkg-query >/dev/null || fail "This script needs Debian 12. Elsewhere, install the like of: $*"
  for package; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=sudo
  echo "Installing ${missing[*]}" >&2
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  # Debian starts a server when it installs one. The tests run their own, on loopback.
  for package in "${missing[@]}"; do
    if [[ -d /run/systemd/system && $package =~ ^(openssh-server|lighttpd|docker-registry)$ ]]; then
      $sudo systemctl disable --now "${package/openssh-server/ssh}"
    fi
  done
}

# usage: install_from_conda_forge PREFIX PACKAGE...
install_from_conda_forge() {
  local installer
  installer=$(type -P micromamba mamba conda | head -n 1) || true
  [[ $installer ]] || fail "Install micromamba (https://mamba.readthedocs.io) and run this again, to get ${*:2}."
  echo "Installing ${*:2} into $1" >&2
  "$installer" create -q -y -p "$1" --override-channels -c conda-forge "${@:2}" >/dev/null
}

# The tests compare with these exact versions of helm and kustomize, so they come first on PATH.
need_kubernetes() {
  [[ -d $cache/tools/bin ]] && export PATH=$cache/tools/bin:$PATH
  type "$@" >/dev/null 2>&1 && return
  install_from_conda_forge "$cache/tools" \
    kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 kubernetes-helm=4.2.0 kustomize=5.8.1
  export PATH=$cache/tools/bin:$PATH
}

# Vite needs Node 20.19, and Debian's is 18.
need_node() {
  [[ -d $cache/node/bin ]] && export PATH=$cache/node/bin:$PATH
  type npm >/dev/null 2>&1 && printf 'v20.19\n%s\n' "$(node --version)" | sort -C -V && return
  install_from_conda_forge "$cache/node" nodejs=22
  export PATH=$cache/node/bin:$PATH
}

# Afterwards `tofu init` finds the provider registry.terraform.io/hashicorp/kubernetes, and no other, offline.
need_opentofu() {
  local prefix=$cache/opentofu
  [[ -x $prefix/bin/tofu ]] || install_from_conda_forge "$prefix" opentofu=1.11.5 terraform-provider-kubernetes=3.1.0
  export PATH=$prefix/bin:$PATH TF_CLI_CONFIG_FILE=$prefix/offline.tofurc
  [[ -f $TF_CLI_CONFIG_FILE ]] ||
    printf 'provider_installation {\n  filesystem_mirror {\n    path = "%s"\n  }\n}\n' "$prefix/plugins" >"$TF_CLI_CONFIG_FILE"
}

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

# The tests compare with these exact versions of helm and kustomize, so they come first on PATH.
need_kubernetes() {
  local packages=(kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 kubernetes-helm=4.2.0 kustomize=5.8.1)
  local installer
  [[ -d $cache/tools/bin ]] && export PATH=$cache/tools/bin:$PATH
  type "$@" >/dev/null 2>&1 && return
  installer=$(type -P micromamba mamba conda | head -n 1) || true
  [[ $installer ]] || fail "Put $* on PATH, or install micromamba (https://mamba.readthedocs.io) and run this again."
  echo "Installing ${packages[*]} into $cache/tools" >&2
  "$installer" create -q -y -p "$cache/tools" --override-channels -c conda-forge "${packages[@]}" >/dev/null
  export PATH=$cache/tools/bin:$PATH
}

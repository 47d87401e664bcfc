# Sourced by the benchmarks. Each prints only its Markdown tables on standard output.
# DROVER=PATH measures that program in place of this checkout's.
set -euo pipefail
drover=${DROVER:+$(realpath -e "$DROVER")}
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"
export LC_ALL=C.UTF-8

# usage: build [TARGET...]
build() {
  [[ $drover ]] || set -- drover "$@"
  drover=${drover:-$PWD/build/release/drover}
  (($# == 0)) || scripts/build release "$@" >&2
}

# Moves to a new folder, $work, which goes when the script ends.
enter_work_folder() {
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work"
}

# usage: table_head CELL...
table_head() {
  printf '\n|' && printf ' %s |' "$@" && printf '\n|' && printf -- '---|%.0s' "$@" && echo
}

# usage: table_rows AWK-PROGRAM [NAME=VALUE...]
# Runs awk with functions that write figures as table.hpp does.
table_rows() {
  awk '
    function number(value,  text) {
      text = sprintf("%.0f", value)
      while (match(text, /[0-9][0-9][0-9][0-9](,|$)/)) text = substr(text, 1, RSTART) "," substr(text, RSTART + 1)
      return text
    }
    function rounded(value) { return value >= 100 ? number(value) : sprintf(value >= 10 ? "%.1f" : "%.2f", value) }
    function duration(s) { return s >= 1 ? rounded(s) " s" : s >= 1e-3 ? rounded(s * 1e3) " ms" : number(s * 1e6) " µs" }
    function ratio(more, less) { return rounded(more / less) "x" }
    function goal(text, is_met) { return text ": " (is_met ? "met" : "**missed**") }
    '"$1" "${@:2}" -
}

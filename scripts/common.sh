# Shared by the scripts in this folder, which source it.
# shellcheck shell=bash disable=SC2034

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${EBB_BUILD_DIR:-$root/build}")
venv=${EBB_VENV:-${XDG_CACHE_HOME:-$HOME/.cache}/ebb/venv}
jobs=${EBB_JOBS:-$(nproc)}

say() { echo "ebb: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^$/s/^# \?//p' "$0"; }

# Installs those of the named Debian packages that are missing.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian; assuming that you have the equivalents of: $*"
    return
  fi
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package in "$@"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local advice="as root, run: apt-get install ${missing[*]}"
  if (($(id -u) != 0)); then
    command -v sudo >/dev/null || die "packages are missing; $advice"
    apt=(sudo "${apt[@]}")
  fi
  say "installing with apt: ${missing[*]}"
  # One unreachable source fails the update, though the others may be enough.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
    die "could not install the missing packages; $advice"
}

# Brings the Python environment of the tests and linters up to date.
need_venv() {
  local wanted=$root/scripts/requirements.txt
  if cmp -s "$wanted" "$venv/requirements.txt" && [[ -x $venv/bin/python ]]; then
    return
  fi
  need_packages python3 python3-venv ca-certificates
  say "installing with pip into $venv: $(grep -v '^#' "$wanted" | xargs)"
  python3 -m venv "$venv"
  "$venv/bin/python" -m pip install -q --disable-pip-version-check -r "$wanted"
  cp "$wanted" "$venv/requirements.txt"
}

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

need_build_packages() {
  need_packages cmake ninja-build clang-22 lld-22 llvm-22-dev libmlir-22-dev mlir-22-tools \
    libopenblas-pthread-dev libzip-dev nlohmann-json3-dev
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

# need_newest_jax FOLDER MODULE [PIP_ARGUMENT...]
# Makes an environment with the newest JAX under which MODULE can be imported.
# Debian's Python is too old for that JAX, and pip would quietly pick an old one.
need_newest_jax() {
  local folder=$1 module=$2 python=$venv-python/bin/python version
  if [[ ! -x $folder/bin/pip ]]; then
    if [[ ! -x $python ]]; then
      if ! command -v micromamba >/dev/null; then
        say "the newest JAX needs a newer Python than Debian's; to have one installed" \
          "from conda-forge, put micromamba on the PATH"
        return 1
      fi
      say "installing Python with micromamba into $venv-python"
      micromamba create -y -q -p "$venv-python" -c conda-forge python=3.13 >/dev/null || return
    fi
    "$python" -m venv "$folder" || return
  fi
  local install=("$folder/bin/python" -m pip install -q --disable-pip-version-check
    --root-user-action=ignore)
  say "installing with pip into $folder: jax ${*:3}"
  "${install[@]}" --upgrade jax cloudpickle flatbuffers pytest tqdm "${@:3}" || return
  # A library states no upper bound, and takes a while to follow a release of JAX.
  for _ in 1 2 3 4; do
    version=$("$folder/bin/python" -c 'import jax; print(jax.__version__)') || return
    if "$folder/bin/python" -c "import $module" 2>/dev/null; then
      say "$module is tested under JAX $version"
      return 0
    fi
    say "$module cannot be imported under JAX $version"
    "${install[@]}" "jax<$version" || return
  done
  "$folder/bin/python" -c "import $module"
}

# Points CUDA_ROOT at a folder with ptxas, libdevice and NVIDIA's headers: a
# toolkit if there is one, or else just those parts, from NVIDIA's wheels.
need_cuda_tools() {
  export CUDA_ROOT=${CUDA_ROOT:-/usr/local/cuda}
  [[ ! -x $CUDA_ROOT/bin/ptxas ]] || return 0
  local folder=${XDG_CACHE_HOME:-$HOME/.cache}/ebb/cuda-13.0
  local wheels=(nvidia-cuda-nvcc==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-nvvm==13.0.88
    nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 nvidia-nvtx==13.0.85)
  CUDA_ROOT=$folder/nvidia/cu13
  if [[ ! -e $folder/ready ]]; then
    need_venv
    say "installing with pip into $folder: ${wheels[*]}"
    "$venv/bin/python" -m pip install -q --disable-pip-version-check --no-deps --upgrade \
      --target "$folder" "${wheels[@]}"
    touch "$folder/ready"
  fi
  # The wheels of cuBLAS and cuDNN are 800 MB; conda-forge has the headers alone.
  if [[ ! -e $CUDA_ROOT/include/cudnn.h ]] && command -v micromamba >/dev/null; then
    say "installing the headers of cuBLAS and cuDNN with micromamba into $folder"
    if micromamba create -y -q --no-deps -p "$folder/headers" -c conda-forge \
      'libcublas-dev=13' 'libcudnn-dev=9' >/dev/null; then
      find "$folder/headers" -name 'cu*.h' -exec cp {} "$CUDA_ROOT/include" \;
    fi
  fi
}

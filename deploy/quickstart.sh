#!/usr/bin/env bash
# Installs what is missing, builds into build/, and runs benchctl on this machine.
#
#   deploy/quickstart.sh                    sgemm on the best device here
#   deploy/quickstart.sh ARGUMENT...        benchctl --local ARGUMENT...
#
# The libraries come from apt where it has them and may be used, and otherwise from conda-forge,
# which needs no root. FLEETMARK_FROM=apt or FLEETMARK_FROM=conda decides instead. Where there is
# an NVIDIA driver and no nvcc that suits it, CUDA comes from conda-forge too.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=deploy/packages.sh
source "$root/deploy/packages.sh"

apt_can_serve() {
  local grpc
  command -v apt-get >/dev/null || return
  if [[ -n $(missing_packages "${BUILD_PACKAGES[@]}") ]]; then
    ((EUID == 0)) || command -v sudo >/dev/null || return
    apt_update_once || return
  fi
  # Ubuntu 22.04 and Debian 11 are too old.
  grpc=$(LC_ALL=C apt-cache policy libgrpc++-dev | awk '/Candidate:/ { print $2 }')
  [[ $grpc == [0-9]* ]] && dpkg --compare-versions "$grpc" ge 1.51
}

# A build folder stays with the libraries that it was made from.
choose_source() {
  if [[ -n ${FLEETMARK_FROM:-} ]]; then
    from=$FLEETMARK_FROM
  elif ! grep -qs "^CMAKE_COMMAND:INTERNAL=$CONDA_ENVIRONMENT/" "$root/build/CMakeCache.txt" &&
    apt_can_serve; then
    from=apt
  else
    from=conda
  fi
}

# Prints the newest CUDA major version that both this project and the driver can use, or else says
# why there is none.
driver_cuda_major() {
  local answer
  answer=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>&1) || true
  if [[ ! $answer =~ ^([0-9]+)\. ]]; then
    say "nvidia-smi gives no driver version, so CUDA is not installed. It says: $answer"
    return 1
  elif ((BASH_REMATCH[1] < 525)); then
    say "NVIDIA driver ${BASH_REMATCH[1]} is too old for the cuda backend; install 525 or later."
    return 1
  fi
  echo $((BASH_REMATCH[1] < 580 ? 12 : 13))
}

# Installs CUDA where the driver lacks an nvcc that suits it, and prints the CMake argument for it.
provide_cuda() {
  local major own
  command -v nvidia-smi >/dev/null || return 0
  # A build folder keeps the compilers or backends that it was given.
  ! grep -qsE '^FLEETMARK_(NVCC|BACKENDS):STRING=.' build/CMakeCache.txt || return 0
  major=$(driver_cuda_major) || return 0
  own=$(own_cuda_major) || own=0
  ((own < 12 || own > major)) || return 0
  if conda_client >/dev/null 2>&1; then
    deploy/toolchains.sh "cuda$major"
  else
    say "The cuda backend needs an nvcc that suits this machine's NVIDIA driver. Either put the"
    say "nvcc of CUDA $major on PATH, or put micromamba, mamba or conda there to have it installed,"
    say "and run this again. Until then only OpenCL can reach the GPUs."
  fi
}

# The programs, and the modules of devices that this machine could have. Others take minutes each.
wanted_targets() {
  local backends=cpu\|opencl
  [[ ! -e /dev/nvidiactl && ! -e /dev/dxg ]] && ! command -v nvidia-smi >/dev/null ||
    backends+='|cuda[0-9]+'
  [[ ! -e /dev/kfd ]] || backends+='|hip[0-9]+'
  [[ ! -e /dev/dri ]] || backends+='|sycl'
  printf '%s\n' benchd workerd bench-runner benchctl
  "${within[@]}" ninja -C build -t targets all | grep -oE "^fleetmark_($backends):" | tr -d :
}

build() {
  local cuda targets
  cd "$root"
  cuda=$(provide_cuda)
  "${within[@]}" cmake --preset release ${cuda:+"$cuda"}
  mapfile -t targets < <(wanted_targets)
  if [[ -e /dev/kfd && ${targets[*]} != *hip* ]]; then
    say "This machine has AMD's driver, but the hip backend is not built. For that, install ROCm,"
    say "or run deploy/toolchains.sh hip, and run this again."
  fi
  "${within[@]}" cmake --build build --parallel "$(build_jobs)" --target "${targets[@]}"
}

within=()
choose_source
case $from in
  apt) apt_install "${BUILD_PACKAGES[@]}" ;;
  conda)
    conda_install "$CONDA_ENVIRONMENT" "$root/deploy/environment.yml"
    within=("$(conda_client)" run --prefix "$CONDA_ENVIRONMENT")
    [[ -d $CONDA_ENVIRONMENT/lib/node_modules/chart.js ]] ||
      "${within[@]}" npm install --global --prefix "$CONDA_ENVIRONMENT" chart.js@3.9.1 >&2
    ;;
  *) say "FLEETMARK_FROM is \"$from\"; use apt or conda" && exit 2 ;;
esac
(build) >&2

(($#)) || set -- submit --kernel sgemm
for argument; do
  case $argument in --local | --server | --server=* | --db | --db=*) placed=yes ;; esac
done
[[ -n ${placed:-} ]] || set -- --local "$@"
exec "$root/build/bin/benchctl" "$@"

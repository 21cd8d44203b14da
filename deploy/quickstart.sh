#!/usr/bin/env bash
# Installs what is missing, builds into build/, and runs benchctl on this machine.
#
#   deploy/quickstart.sh                    sgemm on the best device here
#   deploy/quickstart.sh ARGUMENT...        benchctl --local ARGUMENT...
#
# The libraries come from apt where it has them and may be used, and otherwise from conda-forge,
# which needs no root. FLEETMARK_FROM=apt or FLEETMARK_FROM=conda decides instead.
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
  local targets
  cd "$root"
  "${within[@]}" cmake --preset release
  mapfile -t targets < <(wanted_targets)
  if command -v nvidia-smi >/dev/null && [[ ${targets[*]} != *cuda* ]]; then
    say "This machine has an NVIDIA driver and no nvcc, so only OpenCL can reach its GPUs."
    say "For the cuda backend, put nvcc on PATH or see docs/install.md."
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

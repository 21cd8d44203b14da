#!/usr/bin/env bash
# Installs the heavy toolchains that are missing, and prints the CMake arguments that select them,
# one a line. Everything else goes to standard error. What comes from conda-forge (about 6 GB) is
# kept under ~/.cache/fleetmark/toolchains.
#
# usage: deploy/toolchains.sh [cuda|cuda12|cuda13] [hip] [sycl]
#
# cuda is both major versions. With no argument it installs everything.
set -euo pipefail

deploy=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=deploy/packages.sh
source "$deploy/packages.sh"

store=$CACHE/toolchains
exec 3>&1 >&2

argument() { echo "-D$1=$2" >&3; }

install_from_conda() { conda_install "$store/$1" "$deploy/toolchains/$1.yml"; }

# install_cuda MAJOR adds a compiler to $nvccs.
install_cuda() {
  if [[ $(own_cuda_major) == "$1" ]]; then
    nvccs+=("$(own_nvcc)")
  else
    install_from_conda "cuda$1"
    nvccs+=("$store/cuda$1/bin/nvcc")
  fi
}

# Debian 12 has hipcc but no rocBLAS. Debian 13's headers are enough to build with, since the
# libraries are loaded at run time. The system's own package lists are left alone.
unpack_newer_rocm_headers() {
  local folder=$store/rocm-headers mirror package
  if [[ ! -d $folder ]]; then
    apt_update_once
    # shellcheck disable=SC2016  # apt expands it.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | sed -n 1p)
    rm -rf "$folder.new"
    mkdir -p "$folder.new/lists/partial"
    (
      cd "$folder.new"
      echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >list
      apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
      "${apt[@]}" update
      "${apt[@]}" download "$@"
      for package in *.deb; do dpkg-deb --extract "$package" .; done
    )
    mv "$folder.new/usr" "$folder"
    rm -rf "$folder.new"
  fi
  argument FLEETMARK_ROCM_PREFIXES "$folder"
}

install_hip() {
  local libraries=(librocblas-dev librocprim-dev librocsparse-dev librocthrust-dev)
  # AMD's own installation has everything.
  [[ -x ${ROCM_PATH:-/opt/rocm}/bin/hipcc ]] && return
  case $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release) in
    bookworm)
      apt_install hipcc libamdhip64-dev debian-archive-keyring
      unpack_newer_rocm_headers "${libraries[@]}"
      ;;
    bullseye | focal | jammy | "") echo "Leaving out hip: this system has no hipcc; install ROCm." ;;
    *) apt_install hipcc libamdhip64-dev "${libraries[@]}" ;;
  esac
}

install_sycl() {
  if command -v icpx >/dev/null; then
    argument FLEETMARK_ICPX "$(command -v icpx)"
  elif [[ $(uname -m) != x86_64 ]]; then
    echo "Leaving out sycl: the oneAPI compiler runs only on x86-64."
  else
    install_from_conda oneapi
    argument FLEETMARK_ICPX "$store/oneapi/bin/icpx"
  fi
}

(($# > 0)) || set -- cuda hip sycl
for toolchain in "${@,,}"; do
  [[ $toolchain =~ ^(cuda|cuda12|cuda13|hip|sycl)$ ]] && continue
  echo "unknown toolchain \"$toolchain\"; use cuda, cuda12, cuda13, hip or sycl"
  exit 2
done
mkdir -p "$store"
exec 4>"$store/lock"
flock 4

asked=" ${*,,} "
nvccs=()
for major in 13 12; do
  if [[ $asked == *" cuda "* || $asked == *" cuda$major "* ]]; then install_cuda "$major"; fi
done
((${#nvccs[@]} == 0)) || argument FLEETMARK_NVCC "$(IFS=';' && echo "${nvccs[*]}")"
[[ $asked != *" hip "* ]] || install_hip
[[ $asked != *" sycl "* ]] || install_sycl

#!/usr/bin/env bash
# Which CUDA the quick start takes for which driver. It runs on a copy of deploy/, with a PATH on
# which stand-ins replace the driver, the compilers and the package clients.
set -euo pipefail

deploy=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../deploy")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
toolchains=$scratch/machine/.cache/fleetmark/toolchains

fail() { echo "FAILED in ${FUNCNAME[-2]}: $*" && tail -n 20 machine/{calls,messages} && exit 1; }

# stand_in NAME [SCRIPT] makes a command that notes how it was called.
stand_in() {
  printf '#!/bin/sh\necho "%s $*" >>"%s"\n%s\n' "$1" "$scratch/machine/calls" "${2:-}" \
    >"machine/bin/$1"
  chmod +x "machine/bin/$1"
}

# new_machine DRIVER [NVCC] has all of apt's packages, and a conda client.
new_machine() {
  local tool
  rm -rf machine
  mkdir -p machine/bin machine/clone/build/bin
  cp -r "$deploy" machine/clone
  for tool in awk bash cmp cp dirname flock grep mkdir nproc realpath tr; do
    ln -s "$(type -P "$tool")" machine/bin
  done
  for tool in benchctl cmake ninja; do stand_in "$tool"; done
  mv machine/bin/benchctl machine/clone/build/bin
  stand_in dpkg-query 'echo installed'
  # shellcheck disable=SC2016  # The stand-in expands them.
  stand_in micromamba 'until [ "$1" = --prefix ]; do shift; done; mkdir -p "$2"'
  stand_in nvidia-smi "echo $1; echo $1"
  [[ -z ${2:-} ]] || stand_in nvcc "echo 'Cuda compilation tools, release $2, V$2.0'"
}

quick_start() {
  : >machine/calls
  env -i HOME="$scratch/machine" PATH="$scratch/machine/bin" CUDA_HOME=/no/such/folder \
    FLEETMARK_FROM=apt machine/clone/deploy/quickstart.sh 2>machine/messages
}

expect_call() { grep -qxF "$1" machine/calls || fail "it never ran: $1"; }
expect_message() { grep -qF "$1" machine/messages || fail "it never said: $1"; }
expect_no_installing() { ! grep -q ^micromamba machine/calls || fail "it installed something"; }

expect_conda_cuda() {
  quick_start || fail "it failed"
  expect_call "cmake --preset release -DFLEETMARK_NVCC=$toolchains/cuda$1/bin/nvcc"
  [[ $(echo "$toolchains"/cuda*) == "$toolchains/cuda$1" ]] || fail "it installed more than CUDA $1"
}

expect_plain_build() {
  quick_start || fail "it failed"
  expect_no_installing
  expect_call 'cmake --preset release'
  expect_call 'benchctl --local submit --kernel sgemm'
}

the_driver_chooses_the_version_which_is_installed_once() {
  new_machine 580.65.06
  expect_conda_cuda 13
  new_machine 575.57.08
  expect_conda_cuda 12
  expect_conda_cuda 12
  expect_no_installing
}

the_machines_own_nvcc_is_used_only_if_it_suits() {
  new_machine 580.65.06 12.4
  expect_plain_build
  new_machine 550.54.15 13.0
  expect_conda_cuda 12
  new_machine 525.60.13 11.8
  expect_conda_cuda 12
}

nothing_is_installed_without_a_driver_or_against_a_build_folders_choice() {
  new_machine 580.65.06
  echo 'FLEETMARK_BACKENDS:STRING=cpu' >machine/clone/build/CMakeCache.txt
  expect_plain_build
  new_machine 580.65.06
  rm machine/bin/nvidia-smi
  expect_plain_build
}

what_it_cannot_install_it_explains() {
  new_machine 550.54.15
  rm machine/bin/micromamba
  expect_plain_build
  expect_message 'of CUDA 12 on PATH, or put micromamba'
  new_machine 470.82.01
  expect_plain_build
  expect_message 'driver 470 is too old'
  stand_in nvidia-smi 'echo "Driver/library version mismatch"; exit 18'
  expect_plain_build
  expect_message 'version mismatch'
}

a_failed_installation_stops_it() {
  new_machine 580.65.06
  stand_in micromamba 'exit 1'
  ! quick_start || fail "it went on"
  ! grep -q ^cmake machine/calls || fail "it configured without the compiler"
}

the_driver_chooses_the_version_which_is_installed_once
the_machines_own_nvcc_is_used_only_if_it_suits
nothing_is_installed_without_a_driver_or_against_a_build_folders_choice
what_it_cannot_install_it_explains
a_failed_installation_stops_it

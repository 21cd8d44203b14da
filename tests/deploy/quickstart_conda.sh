#!/usr/bin/env bash
# A clone of the committed tree builds from conda-forge alone, and its tarball would run on RHEL 8.

# shellcheck source=tests/deploy/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
enter_scratch
git clone --quiet "file://$root" clone
# The GPU modules' compilers are not conda-forge's, and would set their own floor for glibc.
mkdir clone/build
echo 'FLEETMARK_BACKENDS:STRING=cpu;opencl' >clone/build/CMakeCache.txt
FLEETMARK_FROM=conda clone/deploy/quickstart.sh "${MAIN_JOB[@]}" >job.csv 2>log ||
  fail "$(tail -n 40 log)"
expect_main_job job.csv

tarball=$(PATH=$CONDA_ENVIRONMENT/bin:$PATH package TGZ clone/build)
expect_tarball_stands_alone "$tarball"
newest=$(objdump -p 'bare/any where'/{bin/*,lib/fleetmark/*.so*} | grep -oP '\bGLIBC_\K[\d.]+' |
  sort -V | tail -n 1)
dpkg --compare-versions "$newest" le 2.28 || fail "the tarball needs glibc $newest"
echo "the tarball needs glibc $newest"

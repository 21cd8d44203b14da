#!/usr/bin/env bash
# Fuzzes the parsers under AddressSanitizer and UBSan.
#
#   tests/fuzz/run.sh [SECONDS [TARGET...]]    default: 600 s for each of the five targets
#
# It builds in $FUZZ_BUILD (default build/fuzz), where each target's corpus grows from run to run and
# where an input that fails is left.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source deploy/packages.sh

seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || targets=(sizes hostlists selectors suites importers)
build=${FUZZ_BUILD:-build/fuzz}

apt_install "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" clang-19 libclang-rt-19-dev
cmake --preset release -B "$build" -DFLEETMARK_TESTS=ON -DFLEETMARK_BACKENDS=cpu \
  -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_FLAGS_RELEASE='-O1 -DNDEBUG -gline-tables-only' \
  -DCMAKE_CXX_FLAGS='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
cmake --build "$build" --parallel "$(build_jobs)" --target fuzzer

# seed TARGET TEXT...
seed() {
  local text count=0
  mkdir -p "$build/corpus/$1"
  for text in "${@:2}"; do
    count=$((count + 1))
    printf '%s' "$text" >"$build/corpus/$1/seed-$count"
  done
}
seed sizes '1024,2048 2^20' '16Mi 1.5e6' '256..8192' '4x8x16'
seed hostlists 'gpu[001-004,070],login' 'r[1-2]n[8-10]-ib'
seed selectors 'A100,n1,backend=cuda,kernel=sgemm,axpy' 'node=gpu[1-4],device=3,label.rack=r1' \
  'since=7d,until=2026-03-01 09:30' 'size=1..8,mode=hot,precision=f32,job=4,tag=a,b,driver=550.54' \
  'model=a,variant=b,vbios=1,toolkit=2,build=c'
seed suites
cp deploy/suites/*.toml "$build/corpus/suites"
seed importers '[{"node": "n", "device": "d", "kernel": "dot", "size": "8", "median_s": 1,
  "verdict": "ok", "details": {"labels": {"a": "b"}, "outcome": {"timing": {"samples_s": [1]}}}}]'
cp tests/client/import/samples/* "$build/corpus/importers"

for target in "${targets[@]}"; do
  # The system's Protobuf is not instrumented, so its containers would look overrun.
  FUZZ_TARGET=$target ASAN_OPTIONS=allow_user_poisoning=0:detect_container_overflow=0 \
    "$build/tests/fuzz/fuzzer" -max_total_time="$seconds" -max_len=4096 -timeout=30 \
    -print_final_stats=1 -artifact_prefix="$build/$target-" "$build/corpus/$target"
done

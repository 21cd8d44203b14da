#!/usr/bin/env bash
# Reads the gfx90a code in a HIP module's objects. None of our kernels may spill vector registers or
# use private memory, and the tuned ones must move 16 bytes a lane.
#
# usage: disassembly_test.sh HIPCC OBJECT...
set -euo pipefail
hipcc=$1
shift

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tools=$(dirname "$(HIP_PLATFORM=amd "$hipcc" --offload-arch=gfx90a \
  -print-prog-name=clang-offload-bundler)")

for object; do
  objcopy --output-target=binary --only-section=.hip_fatbin "$object" "$work/bundle"
  [[ -s $work/bundle ]] || continue
  target=$("$tools/clang-offload-bundler" --list --type=o --input="$work/bundle" | grep -m1 gfx90a)
  "$tools/clang-offload-bundler" --unbundle --type=o --targets="$target" --input="$work/bundle" \
    --output="$work/code"
  "$tools/llvm-readelf" --notes "$work/code" | c++filt >>"$work/notes"
  "$tools/llvm-objdump" --disassemble --demangle "$work/code" >>"$work/instructions"
done

status=0
awk '/\.name:/ { name = $0; sub(/.*\.name: */, "", name); ours = name ~ /^(void )?fleetmark::/ }
  ours && /\.(private_segment_fixed_size|vgpr_spill_count):/ {
    ++seen
    if ($2 != 0) { print "spills: " name, $1, $2; bad = 1 }
  }
  END { print seen / 2 " kernels checked for spills"; exit bad || !seen }' "$work/notes" || status=1

# require every|some load|store PATTERN: so many of the kernels whose name matches have a wide one.
require() {
  awk -v quantity="$1" -v wide="(global|flat)_$2_dwordx4" -v wanted="$3" '
    /^[0-9a-f]+ </ { name = $0; matches = name ~ wanted; kernels += matches }
    matches && $1 ~ wide && !found[name]++ { ++with }
    END {
      print with + 0 " of the " kernels + 0 " kernels like " wanted " have " wide
      exit !with || (quantity == "every" && with < kernels)
    }' "$work/instructions" || { status=1 && echo "FAILED: $1 of them should"; }
}
require every load '::(Batched|Fold|Jacobi|Pass|Scan)Kernel[<(]'
require every load '::MapKernel<.* const[*]'
require every store '::(Batched|Generate|Map|Scan)Kernel[<(]'
# These have a second form, for sizes that leave the rows unaligned.
require some load '::StripKernel<'
for kernel in Hotspot Spmv Tuned; do
  for type in float double; do require some load "::${kernel}Kernel<([a-z:]*Tiling<)?$type"; done
done
exit $status

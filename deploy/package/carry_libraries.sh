#!/usr/bin/env bash
# Makes an installed tree stand alone, by copying the libraries that it needs into lib/fleetmark.
#
#   carry_libraries.sh PREFIX [LIBRARY...]     LIBRARY is one that a module opens at run time
#
# The GPU modules are left as they are, since what they need comes with the vendor's driver.
set -euo pipefail

prefix=$1
shift
folder=$prefix/lib/fleetmark

# glibc belongs to the machine. So does a distribution's libstdc++: a machine with a new enough
# glibc has one as new, and its GPU drivers may need that one.
belongs_to_machine() {
  case ${1##*/} in
    ld-linux* | lib[cm].so.* | libdl.so.* | libmvec.so.* | libnsl.so.1 | libpthread.so.* | \
      libresolv.so.* | librt.so.* | libutil.so.*) ;;
    libgcc_s.so.* | libstdc++.so.*) [[ $1 == /lib* || $1 == /usr/lib* ]] ;;
    *) return 1 ;;
  esac
}

carry() {
  local copy
  copy=$folder/$(patchelf --print-soname "$1")
  if [[ -e $copy ]] || belongs_to_machine "$1"; then return; fi
  install -m 644 "$1" "$copy"
  strip --strip-debug "$copy"
  carried+=("$copy")
}

shopt -s nullglob
own=("$folder"/libfleetmark*.so "$folder"/fleetmark-cp[u].so "$folder"/fleetmark-openc[l].so)
needs=$(ldd "$prefix"/bin/* "${own[@]}" "$@")
if grep 'not found' <<<"$needs" >&2; then exit 1; fi
carried=()
mapfile -t libraries < <(awk '$2 == "=>" { print $3 }' <<<"$needs" | sort -u)
for library in "${libraries[@]}" "$@"; do carry "$library"; done

# Each file gets a run path of its own, so that none of this is forced on the vendors' libraries.
# shellcheck disable=SC2016  # The loader expands it.
origin='$ORIGIN'
for file in "${own[@]}" "${carried[@]}"; do patchelf --set-rpath "$origin" "$file"; done
for file in "$prefix"/bin/*; do patchelf --set-rpath "$origin/../lib/fleetmark" "$file"; done

# shellcheck shell=bash
# What the deployment tests share. Each is given a built folder, and fails at its first surprise.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=deploy/packages.sh
source "$root/deploy/packages.sh"
build=$(realpath "${1:?name a built folder}")

fail() { say "FAILED: $*" && exit 1; }

# Starts the test again with a network that has only loopback, and so that nothing which it starts
# can outlive it.
isolate() {
  if (($$ != 1)); then
    exec unshare --net --pid --fork --kill-child --mount-proc "$BASH" "$0" "$build"
  fi
  ip link set lo up
  # With only 127.0.0.1, getaddrinfo takes the machine to have no IPv4.
  ip address add 127.0.0.2/8 dev lo
}

# Makes $scratch the working directory, and keeps the test away from this machine's own settings.
enter_scratch() {
  scratch=$(mktemp -d)
  trap '(($? == 0)) || tail -n 15 "$scratch"/*.log 2>/dev/null || true
    rm -rf --one-file-system "$scratch"' EXIT
  chmod 755 "$scratch"
  cd "$scratch"
  unset FLEETMARK_SERVER FLEETMARK_TOKEN FLEETMARK_TOKEN_FILE FLEETMARK_CA_FILE
  export FLEETMARK_CONFIG=/dev/null FLEETMARK_LOCK_DIR=$scratch XDG_DATA_HOME=$scratch
}

# eventually COMMAND... retries for two minutes.
eventually() {
  local deadline=$((SECONDS + 120))
  while ((SECONDS < deadline)); do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.2
  done
  "$@" || fail "never came true: $*"
}

# expect_rows COUNT PATTERN FILE
expect_rows() {
  [[ $(grep -cE "$2" "$3") == "$1" ]] || fail "expected $1 of /$2/ in:"$'\n'"$(cat "$3")"
}

# shellcheck disable=SC2034  # For the tests.
MAIN_JOB=(submit --kernel sgemm --sizes '256,512' --format csv)
expect_main_job() { expect_rows 2 ',gemm,vendor,f32,(256|512),cold,[0-9]+,ok,' "$1"; }

# package GENERATOR BUILD prints the path of the package that it makes.
package() {
  cpack -G "$1" --config "$2/CPackConfig.cmake" -B "$scratch/$1" >&2
  echo "$scratch/$1"/fleetmark*.*
}

# Unpacks a Debian 12 that has nothing but the essentials into the folder.
fresh_debian() {
  local archive=$CACHE/debian-12.tar
  if [[ ! -f $archive ]]; then
    mkdir -p "$CACHE"
    # shellcheck disable=SC2016  # apt expands it.
    debootstrap --variant=minbase bookworm "$scratch/bootstrap" \
      "$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | sed -n 1p)" >/dev/null
    tar -C "$scratch/bootstrap" --exclude='*.deb' -cf "$archive.new" .
    mv "$archive.new" "$archive"
  fi
  mkdir "$1"
  tar -C "$1" -xf "$archive"
  cp /etc/hosts /etc/resolv.conf "$1/etc"
}

# within FOLDER COMMAND... runs it there as root, with none of our environment.
within() {
  # shellcheck disable=SC2016  # The inner shell expands them.
  unshare --mount --pid --fork sh -c 'mount -t proc proc "$0/proc" && mount --rbind /sys "$0/sys" &&
    exec chroot "$0" env -i HOME=/root PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"' "$@"
}

expect_tarball_stands_alone() {
  fresh_debian bare
  mkdir 'bare/any where'
  tar -C 'bare/any where' --strip-components=1 -xf "$1"
  within bare setpriv --reuid=nobody --regid=nogroup --clear-groups env HOME=/tmp \
    '/any where/bin/benchctl' --local "${MAIN_JOB[@]}" >tarball.csv
  expect_main_job tarball.csv
  du -h "$1"
}

# shellcheck disable=SC2034  # For the tests.
ADD_SUDO_USER='apt-get -qq update; apt-get -qq install -y sudo; useradd -m -s /bin/bash user
  echo "user ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/user'

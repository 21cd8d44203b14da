#!/usr/bin/env bash
# Runs as root inside the machine that operating.sh makes.
set -Eeuo pipefail
trap 'echo "failed: $BASH_COMMAND"; journalctl --no-pager -n 30 -u "fleetmark-*"' ERR

as_user() { su - user -c "$1"; }

# An emulated machine can be too slow for benchctl's wait to connect. Its one device has no peers
# and no steady speed, so the analyses may say either.
cat - /guide.sh >/followed.sh <<'START'
benchctl() {
  local status tries=0
  while status=0; command benchctl "$@" || status=$?; ((status == 3 && ++tries < 10)); do :; done
  [[ $1 =~ ^(outliers|changes)$ && $status == [14] ]] || return $status
}
set -o errexit -o pipefail -o verbose
START
cat >>/followed.sh <<'END'
for tag in baseline before after restored; do
  benchctl results "tag=$tag,kernel=gemm" --format csv | grep ',gpu001/cpu,.*,ok,'
done
END
as_user 'bash /followed.sh'
as_user 'benchctl --local submit --kernel sgemm --sizes 128 --format csv' | grep ',ok,'
as_user 'source /usr/share/bash-completion/completions/benchctl && complete -p benchctl'

# Others on a shared machine get nothing, and the worker cannot reach the coordinator's files.
refusal=$(setpriv --reuid=nobody benchctl nodes 2>&1 || echo "status $?")
[[ $refusal == *token*'status 3' ]]
runuser -u fleetmark-worker -- test ! -r /var/lib/fleetmark/history.db
systemd-analyze security --no-pager --threshold=35 fleetmark-{benchd,workerd}.service | grep Overall

apt-get -qq purge -y fleetmark
[[ $(systemctl is-active fleetmark-benchd || true) == inactive && -s /var/lib/fleetmark/history.db ]]
echo "the guide works"

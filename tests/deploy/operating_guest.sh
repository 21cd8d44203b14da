#!/usr/bin/env bash
# Runs as root inside the machine that operating.sh makes.
set -euo pipefail
trap 'echo "failed: $BASH_COMMAND"; journalctl --no-pager -n 30 -u "fleetmark-*"' ERR

as_user() { su - user -c "$1"; }

# One emulated device has no peers and no steady speed, so the analyses may say either.
cat - /guide.sh >/followed.sh <<'START'
trap 'status=$?; [[ $BASH_COMMAND =~ ^benchctl\ (outliers|changes) && $status == [14] ]] || exit' ERR
set -o pipefail -o verbose
START
as_user 'bash /followed.sh'

for tag in baseline before after restored; do
  as_user "benchctl results tag=$tag,kernel=gemm --format csv" | grep ',gpu001/cpu,.*,ok,'
done
as_user 'benchctl --local submit --kernel sgemm --sizes 128 --format csv' | grep ',ok,'
as_user 'source /usr/share/bash-completion/completions/benchctl && complete -p benchctl'

# Others on a shared machine get nothing, and the worker cannot reach the coordinator's files.
status=0
setpriv --reuid=nobody benchctl nodes || status=$?
((status == 3))
runuser -u fleetmark-worker -- test ! -r /var/lib/fleetmark/history.db
systemd-analyze security --no-pager --threshold=35 fleetmark-{benchd,workerd}.service | grep Overall

apt-get -qq purge -y fleetmark
[[ $(systemctl is-active fleetmark-benchd || true) == inactive && -s /var/lib/fleetmark/history.db ]]
echo "the guide works"

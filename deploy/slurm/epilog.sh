#!/bin/bash
# A Slurm epilog that checks the GPUs of the job that has just ended. In slurm.conf:
#
#   Epilog=/usr/share/fleetmark/slurm/epilog.sh
#
# It needs no coordinator. Results are added to a CSV file, which `benchctl import` reads. It drains
# the node only if told to, and then only on evidence against a device (exit status 1): never because
# a GPU was busy or Fleetmark itself failed.
#
# Change these in /etc/fleetmark/epilog.conf, or in the file that FLEETMARK_EPILOG_CONF names.
drain=no
check=(--suite quick --point-timeout 1m)
results=/var/log/fleetmark-epilog.csv
limit=3m

# Slurm gives an epilog no PATH. The first folder is that of this script's own installation.
export PATH=${BASH_SOURCE[0]%/*}/../../../bin:/usr/local/bin:/usr/bin:/bin
conf=${FLEETMARK_EPILOG_CONF:-/etc/fleetmark/epilog.conf}
# shellcheck disable=SC1090  # The site's own file.
[[ ! -f $conf ]] || source "$conf"

# Slurm shows an epilog the job's GPUs alone, but all of them when the job had none.
[[ -n ${SLURM_JOB_GPUS:-} ]] || exit 0

# Two jobs can end at once, and each must check only its own GPUs, so they share no history.
private=$(mktemp -d) || exit 0
trap 'rm -rf "$private"' EXIT
TMPDIR=$private timeout --signal=INT --kill-after=10s "$limit" \
  benchctl --db "$private/history.db" submit "${check[@]}" --tag "epilog-$SLURM_JOB_ID" \
  --format csv >"$private/results.csv" 2>"$private/messages"
status=$?

{
  flock 1
  if [[ -s $results ]]; then tail -n +2 "$private/results.csv"; else cat "$private/results.csv"; fi
} >>"$results"
((status == 0)) || logger --tag fleetmark-epilog --file "$private/messages"

if [[ $status == 1 && $drain == yes ]]; then
  scontrol update "NodeName=$SLURMD_NODENAME" State=DRAIN \
    "Reason=fleetmark: a GPU failed its check after job $SLURM_JOB_ID; see $results"
fi
# Any other status would make Slurm drain the node itself.
exit 0

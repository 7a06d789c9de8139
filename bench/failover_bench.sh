#!/usr/bin/env bash
# How long a standby takes to become master, and to have the subnet up, after the master is killed
# or stopped; and how many unicast table blocks it writes, as does a restart.
#
#   bench/failover_bench.sh FABRIC STANDBY_NODE
fabric=$1
[[ ! -f $fabric ]] || fabric=$(realpath "$fabric")
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/../tests/system/sim_lib.sh"

# start_weft NAME PRIORITY [OPTION...]: sets $weft.
start_weft() {
  rm -f "$1.log"
  weft sim exec "${@:3}" -- weft sm --state-dir "$1" -p "$2" --capture "$1.pcap" >"$1.log" 2>&1 &
  weft=$!
}

stop() {
  kill "$1"
  wait "$1"
}

seconds_since() { awk -v from="$1" -v to="$EPOCHREALTIME" 'BEGIN { printf "%.2f", to - from }'; }

table_writes() {
  tshark -r "$1.pcap" -Y 'infiniband.mad.method == 2 && infiniband.mad.attributeid == 0x19' 2>/dev/null | wc -l
}

serve "$fabric"
weft sim exec -- weft sm --state-dir master --once >/dev/null 2>&1
for signal in KILL TERM; do
  start_weft master 9
  master=$weft
  await_text master.log 'SUBNET UP'
  start_weft standby 3 --node "$2"
  await_text standby.log '^STANDBY'
  sleep 1.3

  start=$EPOCHREALTIME
  kill -$signal "$master"
  await_text standby.log 'is master'
  as_master=$(seconds_since "$start")
  await_text standby.log 'SUBNET UP'
  up=$(seconds_since "$start")
  wait "$master" 2>/dev/null || true
  stop "$weft"
  echo "SIG$signal: master after $as_master s, up after $up s, $(table_writes standby) table writes"
done
echo "restart: $(table_writes master) table writes"

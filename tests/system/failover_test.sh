#!/usr/bin/env bash
# Real processes take the fabric from each other: weft from weft, and weft and OpenSM both ways.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

# start_weft NAME NODE PRIORITY: sets $weft.
start_weft() {
  rm -f "$1.log"
  weft sim exec --node "$2" -- weft sm --state-dir "$1" -p "$3" >"$1.log" 2>&1 &
  weft=$!
}

has_lines() { (($(grep -ac "$2" "$1") >= $3)); }
master_has_priority() {
  on 'node9 mlx5_0' sminfo 2>/dev/null | grep -q "priority $1 state 3 SMINFO_MASTER"
}
lids() { on 'node9 mlx5_0' ibnetdiscover -p | awk '{ print $4, $2 }' | sort -u; }
routes() { on 'node9 mlx5_0' dump_fts -n; }

serve fat-tree:radix=8,leaves=4
start_weft first 'node0 mlx5_0' 9
first=$weft
await_text first.log 'SUBNET UP'
start_weft second 'node15 mlx5_0' 3
second=$weft
await_text second.log '^STANDBY'
lids >lids.before
routes >routes.before

kill -9 "$first"
await_text second.log 'SUBNET UP'
await master_has_priority 3

start_weft first 'node0 mlx5_0' 9
first=$weft
await_text first.log 'SUBNET UP'
await master_has_priority 9

kill -TERM "$first"
wait "$first" || die "the master failed as it stopped:"$'\n'"$(cat first.log)"
expect_text first.log 'Handing over to the manager on node15 mlx5_0 before stopping'
await has_lines second.log 'SUBNET UP' 2
routes | diff routes.before - || die "a takeover moved routes"

start_opensm -p 12
await master_has_priority 12
expect_text second.log 'Handing over to the manager on node0 mlx5_0, which outranks this one'
routes >routes.opensm

start_weft third 'node5 mlx5_0' 15
third=$weft
await_text third.log 'SUBNET UP'
await master_has_priority 15
expect_text third.log 'The manager on .* has handed over'
routes | diff routes.opensm - || die "OpenSM's sound routes were not kept"
lids | diff lids.before - || die "a LID changed"
expect_status 0 on 'node9 mlx5_0' weft check

stop_opensm
for manager in "$second" "$third"; do
  kill -TERM "$manager"
  wait "$manager" || die "a manager failed as it stopped:"$'\n'"$(cat second.log third.log)"
done

act silence 'node9 mlx5_0'
expect_status 2 on 'node9 mlx5_0' weft check
expect_text err 'the local port does not answer'
stop_server

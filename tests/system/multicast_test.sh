#!/usr/bin/env bash
# Multicast under weft sm, as Linux-like hosts and the stock tools see it.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

start_manager() {
  rm -f sm.log
  weft sim exec -- weft sm --state-dir state >sm.log 2>&1 &
  manager=$!
  await_text sm.log 'SUBNET UP'
}

hosts_have_joined() { act hosts >hosts.out; }
lid_of() { on "$1" ibstat | awk '/Base lid/ { print $3; exit }'; }

# delivers NODE COPIES: to the broadcast group, and none is dropped.
delivers() {
  act probe "$1" 0xc000 >probe.out && grep -q "^$2 copies delivered and 0 dropped" probe.out
}

traces() {
  on "$first" ibtracert -m 0xc000 "$(lid_of "$first")" "$(lid_of "$last")" >trace.out 2>&1 &&
    grep -q "^To ca .*$last" trace.out
}

first='node2 mlx5_0'
last='node15 mlx5_0'
serve fat-tree:radix=4,pods=4
start_manager
act hosts start ipv6
await hosts_have_joined
act hosts stop 'node7 mlx5_0'
await delivers "$first" 14
expect_no_text probe.out 'node7 '
expect_equal "$(grep '^Delivered' probe.out | sort -u | wc -l)" 14 "ports reached"
traces || die "$(cat trace.out)"

# Broadcast, all hosts, all nodes, and a solicited-node group for each of 15 hosts.
expect_status 0 on "$first" saquery -g
expect_equal "$(grep -c MGID out)" 18 "groups"
expect_equal "$(grep -i mlid out | sort -u | wc -l)" 4 "MLIDs"
expect_status 0 on "$first" saquery MFTR
expect_text out '0xc003'

# Cut the second hop of the trace, which is the first between switches.
read -r port < <(sed -nE 's/^\[([0-9]+)\] -> switch.*/\1/p' trace.out | sed -n 2p)
leaf=$(sed -nE 's/.*-> switch (0x[0-9a-f]+).*/\1/p' trace.out | head -n 1)
act unlink "$leaf" "$port"
await delivers "$first" 14
traces || die "$(cat trace.out)"

kill -TERM "$manager"
wait "$manager"
expect_no_text sm.log 'cannot join|ulticast'
on "$first" dump_fts -M >before.fts
start_manager
await hosts_have_joined
delivers "$last" 14
on "$first" dump_fts -M >after.fts
expect_text after.fts '^0xc003'
cmp before.fts after.fts

act degrade 'node9 mlx5_0' 1 1xSDR
await_text sm.log 'node9 mlx5_0 cannot join the IPoIB broadcast group: its link to .* port . runs at 2.5 Gb/s \(1x SDR\), and the group needs 10 Gb/s'

kill -TERM "$manager"
wait "$manager"
stop_server

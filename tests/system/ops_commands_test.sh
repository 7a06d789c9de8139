#!/usr/bin/env bash
# Three faults planted in a running fabric, found and mended as an operator would.
# shellcheck source=tests/system/ops_lib.sh
source "$(dirname "$0")/ops_lib.sh"

state=$scratch/$(printf 'deep%.0s' {1..40})/state
expect_status 2 ask status
expect_text err 'no manager is running'

# write_partitions PARTITION: that of node5.
write_partitions() {
  echo 'Default=0x7fff, ipoib: ALL=limited;'
  printf 'compute=0x10, ipoib: 0x02000001000000%s1=full;\n' 0 1 2 3 4 6 7
  echo "$1, ipoib: 0x0200000100000051=full;"
} >partitions.conf
write_partitions storage=0x20
echo '0x0200000200000080 "top-a"' >names
serve fat-tree:radix=4,pods=2
manage weft sim exec -- weft sm -P partitions.conf --node-name-map names
expect_equal "$(stat -c %a "$state/control.sock")" 600 "the socket's mode"
weft events --follow --json --state-dir "$state" >followed 2>/dev/null &

act hosts start
act degrade leaf0 3 1x
await_poll
act errors leaf1 1 symbol_error 70000
act errors leaf1 1 port_rcv_errors 12
await_poll

expect_status 1 ask status
expect_text out '^NOT HEALTHY: 3 warnings'
expect_text out 'leaf0 port 3 to spine0 port 1 runs at 1xHDR .* both ends support 4xHDR'
expect_text out 'leaf1 port 1 to node2 mlx5_0: 70,000 symbol errors, 12 receive errors'
expect_text out 'node5 mlx5_0 .* can talk to no other host.*"storage"'
await_text followed '70,000 symbol errors'
expect_equal "$(jq '.events[].number' followed | awk '$1 != NR' | wc -l)" 0 "events out of turn"

expect_status 1 ask explain node2 node5
expect_text out 'share no partition'
expect_text out 'warning: Errors are rising'
expect_status 0 ask explain node1 node7 --json
expect_equal "$(jq -r .partition.name out)" compute "the partition"
on 'node0 mlx5_0' ibtracert "$(jq .from.lid out)" "$(jq .to.lid out)" >trace
expect_equal "$(jq '.hops[].from.port' out | xargs)" "$(sed -n 's/^\[\([0-9]*\)\].*/\1/p' trace | xargs)" "the route"

lid=$(ask ports leaf1 --json | jq '.nodes[0].ports[0].lid')
expect_counters_of_perfquery leaf1 1 "$lid" on 'node0 mlx5_0' perfquery -x
on 'node0 mlx5_0' perfquery -R "$lid" 1
act errors leaf1 1 symbol_error 5
await_poll
expect_counters_of_perfquery leaf1 1 "$lid" on 'node0 mlx5_0' perfquery -x
expect_status 1 ask status
expect_text out '70,005 symbol errors'

expect_status 0 ask groups
expect_text out 'ff12:401b:8010::ffff:ffff +broadcast .*"compute"'
expect_status 0 ask groups ff12:401b:ffff::ffff:ffff --json
expect_equal "$(jq '[.groups[0].members[].place.name] | unique | length' out)" 8 "members"
expect_status 2 ask groups 0xcfff

echo 'oops' >>partitions.conf
expect_status 2 ask reload
expect_text err 'partitions.conf:[0-9]+: .*previous policy stays'
write_partitions compute=0x10
echo 'oops' >names
expect_status 2 ask reload
expect_text err 'names:1: '
expect_status 1 ask explain node2 node5
echo '0x0200000200000080 "top-b"' >names
expect_status 0 ask reload
expect_status 0 ask explain node2 node5
expect_status 0 ask slurm
expect_text out '^SwitchName=top-b Switches=spine\[0,2\]$'

expect_status 0 ask drain leaf0 3
expect_status 1 ask drain leaf0 4
expect_text out '^Not drained: .* would cross the cable from leaf0 port 3'
expect_status 1 ask drain node2
expect_status 0 ask rebalance
expect_status 0 ask status
stop_manager
[[ ! -e $state/control.sock ]] || die "the manager left its socket"

echo "node_name_map_name $scratch/later" >opensm.conf
manage weft sim exec -- weft sm -P partitions.conf -F opensm.conf
expect_text sm.log 'warning: The node name map was not read'
mv names later
expect_status 0 ask reload
expect_status 0 ask ports top-b
expect_status 0 ask restore spine0 1
expect_status 2 ask restore spine0 1

# What a reload could not apply stays in sight until the file agrees with the manager again.
has_finding() { get /api/v1/status | jq -e --arg kind "$1" 'any(.findings[]; .kind == $kind)' >/dev/null; }
cp opensm.conf running.conf
printf 'm_key 0x5ec2e7\nsm_priority 7\npolling_retry_number 9\nlmc 0\npart_enforce in\n' >>opensm.conf
expect_status 1 ask reload
for said in out sm.log; do
  expect_text $said 'Not in force until a restart: m_key, sm_priority, polling_retry_number\.$'
  expect_no_text $said 5ec2e7
done
echo 'lmc 9' >>opensm.conf
kill -HUP "$manager"
await has_finding reload_failed
expect_status 1 ask status
expect_text out 'The last reload failed: opensm.conf:7: lmc'
expect_text out 'not in force: m_key, sm_priority'
cp running.conf opensm.conf
expect_status 0 ask reload
expect_text out '^Reloaded, and in force'
ask status --json >out || true
expect_no_text out 'reload_failed|restart_needed'
stop_manager
stop_server

# With port 0, the log is the only way to learn the page's address.
weft sm --sim fat-tree:radix=4,leaves=2 --http 127.0.0.1:0 >alone.log 2>&1 &
manager=$!
await_text alone.log 'The map is at http://127\.0\.0\.1:[1-9][0-9]*/$'
url=$(sed -n 's|.*The map is at \(.*\)/$|\1|p' alone.log)
expect_equal "$(get / --output body --write-out '%{http_code}')" 200 "the page"
stop_manager

#!/bin/bash
# The monitor and the commands that only read, beside stock OpenSM.
# shellcheck source=tests/system/ops_lib.sh
source "$(dirname "$0")/ops_lib.sh"

host='node5 mlx5_0'
count_sets() { act stats | awk '/^Sets/ { sets += $3 } END { print sets }'; }
shows() { [[ $(ask status --json | jq -r '.findings[] | "\(.kind) \(.place.name)"') == *"$1"* ]]; }

# Min-hop routes round a torus hold a credit loop.
serve torus:dims=5x5,hosts=2
printf 'm_key 0x5ec2e7\nm_key_protection_level 2\n' >opensm.conf
start_opensm -s 0
await test -s guid2mkey
sets=$(count_sets)
weft sim exec --node "$host" -- weft monitor --state-dir "$state" --http 0 --counter-interval 1 -s 1 -f monitor.log &
monitor=$!
await_text monitor.log 'WATCHING 25 switches and 50 host ports'
url=$(sed -n 's|.*The map is at \(.*\)/$|\1|p' monitor.log)
await shows credit_loop
switch=$(ask explain node0 node9 --json | jq -r '.hops[1].from.name | split(" ")[0]')
for _ in 1 2 3; do
  act errors "$switch" 2 symbol_error 300
  await_poll
done
await shows "link_errors $switch port 2"
expect_equal "$(count_sets)" "$sets" "Sets that devices got"
expect_text <(act stats) '^M_Key violations: 0$'

act unlink "$switch" 3
act degrade "$switch" 4 1x
await shows link_down
await shows slow_link
expect_status 1 weft status --nagios --http "${url##*:}"
expect_text out '^WEFT WARNING - .* \| errors=0 '
expect_text <(get /metrics) '^weft_'
await ask explain 'node[0-9]' >out
expect_text out '^10 hosts on 1 rail'
for refused in rebalance groups "drain $switch"; do
  read -ra words <<<"$refused"
  ! ask "${words[@]}" >out 2>&1 || die "a monitor took '$refused'"
  expect_text out 'monitor'
done

mv monitor.log rotated.log
kill -USR1 "$monitor"
await test -e monitor.log
kill "$monitor"
wait "$monitor"
expect_no_text rotated.log 5ec2e7
expect_status 3 weft status --nagios --http "${url##*:}"
expect_text out '^WEFT UNKNOWN - '
stop_opensm
stop_server

serve fat-tree:radix=8,leaves=4
rm opensm.conf guid2*
start_opensm -s 0
sets=$(count_sets)
expect_status 0 on "$host" weft counters
expect_text out '^64 ports read; 0 have errors'
act errors leaf2 6 symbol_error 77
expect_status 1 on "$host" weft counters --json
expect_equal "$(jq -c '.ports | map([.name, .port, .SymbolErrorCounter])' out)" '[["leaf2",6,77]]' "errors"
expect_status 1 on "$host" ibqueryerrors
expect_text out 'port 6: \[SymbolErrorCounter == 77 '

act firmware 'node3 mlx5_0' 20.31.1014
act cable leaf1 5 Acme
act fec leaf3 7 FireCode
expect_status 0 on "$host" weft inventory --json
mv out inventory.json
for odd in 'node3 mlx5_0.*20.31.1014' 'leaf1 port 5.*Acme' 'leaf3 port 7.*FireCode'; do
  expect_text <(jq -r '.odd[]' inventory.json) "$odd"
done
expect_equal "$(jq '.odd | length' inventory.json)" 3 "odd ones out"
guid=$(on "$host" ibnetdiscover -p | awk '$1 == "CA" && /\( .node3 mlx5_0/ { print $4 }')
on "$host" vendstat -N -G "$guid" >theirs
expect_text theirs '^fw_version: +20\.31\.1014$'
expect_text theirs "^fw_psid: +'$(jq -r '.devices[] | select(.name == "node3 mlx5_0") | .psid' inventory.json)'"
expect_text <(on "$host" smpquery -D PortInfoExtended 0,1 5) 'FECModeActive:\.+2$'
expect_status 0 on "$host" weft inventory --csv
expect_equal "$(wc -l <out)" 65 "rows"
expect_equal "$(count_sets)" "$sets" "Sets that devices got"
stop_opensm
stop_server

# A standby's page shows the fabric, and goes on showing it as the master's.
serve fat-tree:radix=8,leaves=4
weft sim exec -- weft sm -p 10 --state-dir master >master.log 2>&1 &
master=$!
await_text master.log 'SUBNET UP'
weft sim exec --node "$host" -- weft sm --state-dir "$state" --http 0 >sm.log 2>&1 &
manager=$!
await_text sm.log 'The map is at'
url=$(sed -n 's|.*The map is at \(.*\)/$|\1|p' sm.log)
explains_as() {
  [[ $(get /api/v1/status | jq -r .state) == "$1" && $(get '/api/v1/explain?from=node1&to=node9' | jq .can_talk) == true ]]
}
await explains_as standby
act degrade leaf3 1 1x
await shows slow_link
expect_status 0 ask status
kill "$master"
wait "$master"
await explains_as master
stop_manager
stop_server

#!/bin/bash
# Virtual ports as stock tools and weft's own commands show them.
# shellcheck source=tests/system/ops_lib.sh
source "$(dirname "$0")/ops_lib.sh"

ann=0x02f00000000000a1 amy=0x02f00000000000a2 bob=0x02f00000000000b1
gid_of() { printf 'fe80::2f0:0:0:%x' $(($1 & 0xffff)); }
has_active() { (($(ask status --json | jq .virtual_ports.active) == $1)); }
# dump ATTRIBUTE MODIFIER: the bytes of node2's answer, in hex.
dump() { on 'node7 mlx5_0' smpdump "$host_lid" "$1" "$2" | grep -v status | tr -d ' \n'; }

serve fat-tree:radix=8,leaves=4
act vport 'node2 mlx5_0' 3 $ann
act vport 'node9 mlx5_0' 1 $amy shared
act vport 'node9 mlx5_0' 2 $bob shared
act vports 'node4 mlx5_0' socket-direct
cat >partitions.conf <<END
Default=0x7fff, ipoib : ALL=limited, SELF=full ;
red=0x10, ipoib : $ann=full, $amy=full ;
blue=0x20, ipoib, indx0 : $bob=full ;
END
echo 'virt_enabled 2' >opensm.conf
sm=(weft sim exec -- weft sm -F opensm.conf -P partitions.conf)

"${sm[@]}" --state-dir "$state" --dry-run >out || true
expect_text out 'virtualization would be turned on on 3 adapters'
expect_text <(act stats) '^Sets applied: 0$'
expect_status 0 "${sm[@]}" --state-dir "$state" --once
expect_status 0 act probe $ann $amy pkey=0x10
expect_status 1 act probe $amy $bob pkey=0x10

manage "${sm[@]}"
await has_active 4
act hosts start
await act hosts >/dev/null
host_lid=$(ask ports node2 --json | jq '.nodes[0].ports[0].lid')
lid=$(ask ports $ann --json | jq '.nodes[0].ports[0].virtual_ports[0].lid')

# Top index 3 and enabled; then Active with a LID of its own, that LID, and the GUID.
expect_text <(dump 0xffb0 0) '^....00038'
expect_text <(dump 0xffb1 0x30000) "^44.{14}$(printf %04x "$lid")0000${ann#0x}"
expect_text <(dump 0xffb3 0) '^4114'
expect_text <(dump 0xffb6 0x30000) '^7fff80100000'
expect_status 0 on 'node7 mlx5_0' weft query VPortInfo --lid "$host_lid" --vport 3
expect_text out "port_guid +$ann"

on $ann saquery -p --sgid-to-dgid "$(gid_of $ann)-$(gid_of $amy)" >out
expect_text out "slid\.+$lid$"
expect_text out 'pkey\.+0x8010$'
expect_text out 'hop_flow_raw\.+0x2$'
on $ann saquery -p --sgid-to-dgid "$(gid_of $ann)-$(gid_of $bob)" >out || true
expect_no_text out 'slid'

expect_status 0 ask explain $ann $amy
expect_text out "^node2 mlx5_0 vport 3 \(LID $lid\) can talk to node9 mlx5_0 vport 1"
expect_status 1 ask explain $amy $bob
expect_text <(ask partition list) "$bob .* node9 mlx5_0 vport 2$"
expect_text <(get /metrics) '^weft_virtual_ports\{state="active"\} 4$'

expect_status 0 on 'node7 mlx5_0' weft report
"${sm[@]}" --state-dir other --dry-run >out || true
expect_text out '4 ports running, of which 0 would change'

weft sim exec --node 'node7 mlx5_0' -- weft monitor --state-dir watched -f monitor.log &
await_text monitor.log WATCHING
state=watched await has_active 4
state=watched expect_status 0 ask explain $amy $ann
state=watched expect_status 1 ask explain $amy $bob

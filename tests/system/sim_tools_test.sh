#!/usr/bin/env bash
# The stock diagnostics give right answers on a simulated fabric that stock OpenSM manages.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

# says NODE 'COMMAND' PATTERN...
says() {
  local node=$1 command pattern
  read -ra command <<<"$2"
  expect_status 0 on "$node" "${command[@]}"
  for pattern in "${@:3}"; do expect_text out "$pattern"; done
}

# Nodes, cables, GUIDs, LIDs and rates, whatever the order and spacing.
facts_in() {
  grep -E '^(Ca|Rt|Switch|\[)' "$1" | tr -d ' \t' | sort
}

is_active() { on "$1" ibstat >ibstat.out && grep -q 'State: Active' ibstat.out; }
counts() { act stats >stats.out && grep -q "$1" stats.out; }

write_small_fabric >small.net
cat >partitions.conf <<'END'
Default=0x7fff, ipoib : ALL=full;
Guests=0x0005, ipoib : 0x201=limited, 0x301=limited, 0x401=full;
END
serve small.net
says alice ibstat 'Number of ports: 2' 'State: Initializing' 'Port GUID: 0x00000000000002ff'
start_opensm -P partitions.conf

says alice "ibstat weftsim0 2" 'State: Active' 'Rate: 100' 'Base lid: 3' 'SM lid: 1'
says left ibstat "Switch 'weftsim0'" 'Base lid: 10'
says bob ibstatus 'base lid:\s+0x4' '100 Gb/sec \(4X EDR\)'
for node in bob left; do
  says $node ibnetdiscover
  expect_equal "$(facts_in out)" "$(facts_in small.net)" "ibnetdiscover from $node"
done
cp out discovered.net
says bob "iblinkinfo -l" '2X +53.125 Gbps Active.*"alice"' 'FDR10'
expect_equal "$(grep -c Active out)" 16 "active ports"
says alice "smpquery -P 2 -D ND 0,2" 'right'
says bob "smpquery -c ND 10 0,3" 'gateway'
says bob "smpquery NI 3" 'PortGuid:\.+0x00000000000002ff' 'LocalPort:\.+2'
says bob "smpquery PI 11 1" 'LinkState:\.+Active' 'OperVLs:\.+VL0-3' 'PartEnforceInb:\.+1'
says bob "smpquery PIE 11 1" 'FECModeActive:\.+2'
says bob "smpquery SI 10" 'LinearFdbTop:\.+11' 'EnhancedPort0:\.+1'
says bob "smpquery PKeys 4" '0xffff 0x0005 0x0000'
says bob "ibroute 11" '^0x0004 001 .*bob' '^8 valid lids'
says bob dump_fts '^0x0006 003 .*gateway' '^0x0005 003 .*carol'
says bob "ibtracert 2 5" '\[2\] lid 10-10 "left"' '\[3\] -> ca port .* "carol"'
says bob sminfo 'sm lid 1 sm guid 0x101.*SMINFO_MASTER'
says bob "saquery NR"
expect_equal "$(grep -c NodeRecord out)" 8 "node records"
says bob "saquery --src-to-dst 4:5" 'dlid\.+5' 'rate\.+0x87'

weft sim exec --node carol -- ibping -S &
is_pinged() { on bob ibping -c 1 -t 200 5 >ping.out 2>&1; }
await is_pinged
says bob "ibping -f -c 20 5" '20 packets transmitted, 20 received'
kill $!

# Hosts that behave like Linux.
act hosts start ipv6 paths=2
await act hosts >hosts.out
reaches_all_others() { act probe bob 0xc000 >probe.out && grep -q '^5 copies delivered' probe.out; }
await reaches_all_others
says bob "ibtracert -m 0xc000 4 2" '"right"' '"left"'
expect_no_text opensm.log 'ERR'
act hosts stop
await counts 'transactions: 0'

# Counters.
act errors right 1 SymbolErrorCounter 77
says manager "perfquery 11 1" 'SymbolErrorCounter:\.+77'
expect_status 1 on manager ibqueryerrors
expect_text out 'port 1: \[SymbolErrorCounter == 77 '
says manager "perfquery -R 11 255"
act probe manager carol bytes=1024 >probe.out
says manager "perfquery -x 11 3" 'PortXmitPkts:\.+1$' 'PortXmitData:\.+264$'
says manager "perfquery 11 1" 'SymbolErrorCounter:\.+0'

# Partitions and loops.
expect_status 0 act probe bob carol pkey=5
expect_status 1 act probe bob alice pkey=5
expect_text out 'both ends are limited members of partition 0x0005'
await_text opensm.log 'num:259'
act misroute right 5 7
expect_status 1 act probe alice carol
expect_text out 'form a loop'
act misroute right 5 3

# Ports, and the traps that tell OpenSM about them.
says manager "ibportstate 11 1 disable"
says bob ibstat 'State: Down' 'Physical state: Polling'
await_text opensm.log 'num:128'
says manager "ibportstate 11 1 enable"
await is_active bob
says manager "ibportstate 11 1 width 1 espeed 1"
says manager "ibportstate 11 1 reset"
await is_active bob
says bob ibstat 'Rate: 14'
stop_opensm

# M_Key.
printf 'm_key 0x1234\nm_key_protection_level 2\nm_key_lease_period 0\n' >opensm.conf
start_opensm
says bob "smpquery -y 0x1234 ND 5" carol
! on bob smpquery -t 20 -y 0x9999 ND 5 >out 2>&1 || die "a wrong M_Key was taken"
says bob "smpquery -y 0x1234 PI 5" 'MkeyViolations:\.+[1-9]'
await_text opensm.log 'num:256'
stop_opensm
await counts 'open devices: 0'
stop_server

# What ibnetdiscover wrote loads back as the same fabric.
serve discovered.net
says bob ibnetdiscover
expect_equal "$(facts_in out)" "$(facts_in small.net)" "the fabric loaded back"
stop_server

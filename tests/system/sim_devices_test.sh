#!/usr/bin/env bash
# The choice of a port on hosts with several devices, and traffic in the counters.
# shellcheck source=tests/system/ops_lib.sh
source "$(dirname "$0")/ops_lib.sh"

is_active() { on "$1" grep -q ACTIVE /sys/class/infiniband/weftsim0/ports/1/state; }

write_small_fabric >small.net
serve small.net

# Ethernet and 40 functions come before the adapter, whose SMPs are on a device of their own.
act devices manager ethernet functions=40 split
expect_status 0 on manager ibstat roce0
expect_text out 'Link layer: Ethernet'
expect_equal "$(on manager ibstat -l | wc -l)" 43 "devices"
expect_status 0 on manager ibnetdiscover -C weftsmi0
for device in weftsim0 vf39; do
  ! on manager ibnetdiscover -C $device &>/dev/null || die "$device carries SMPs"
done
expect_status 2 on manager weft sm --device vf0 --once
expect_text err 'vf0 port 1 .* cannot host a subnet manager'
expect_status 2 on manager weft query NodeInfo --device vf0
expect_text err 'vf0 port 1 carries no SMPs'
expect_status 0 on manager weft query NodeInfo --guid 0x101

manage weft sim exec -- weft sm
expect_text sm.log 'Managing from weftsim0 port 1'
expect_status 0 on bob sminfo
expect_text out 'guid 0x101,.*SMINFO_MASTER'
expect_status 0 on bob saquery -p --src-to-dst 4:5
expect_text out 'dlid\.+5'
expect_status 0 on manager weft query PathRecord slid=4 dlid=5
expect_status 1 ask status # some links are slow
expect_no_text out 'waits in Init'

# A port in Init comes first, and has no SA. libibumad passes over it too.
act devices bob init
await is_active bob
expect_status 0 on bob saquery -c
expect_status 0 on bob weft query PathRecord slid=4 dlid=5
expect_status 0 on bob weft query NodeDescription --device spare0
expect_text out 'spare adapter'

# Traffic. Half of an EDR link is 50 Gb/s.
received() { on alice perfquery -x 5 1 | sed -n 's/^PortRcvData:\.*//p'; }
before=$(received)
expect_status 0 act traffic bob carol 4GB
(($(received) - before >= 1000000000 && $(received) - before < 1000100000)) || die "carol got $(received) words"
expect_status 0 act traffic bob alice 50Gb/s
shows_half_load() { get /api/v1/load | jq -e 'any(.links[]; .[2] > 0.45 and .[2] < 0.55)' >/dev/null; }
await shows_half_load
await sh -c "weft ports bob --state-dir $state | grep -qE ' (4[5-9]|5[0-5])%'"
get /metrics | grep '^weft_port_receive_bytes_total.*carol' >metric
expect_text metric ' 4(\.0|00)'
act traffic stop
act unlink carol
expect_status 1 act traffic bob carol 1GB
expect_text out '^Dropped at right port'
stop_manager
stop_server

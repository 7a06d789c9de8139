#!/usr/bin/env bash
# A driver reload under libibumad programs, and under the manager.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

# start_manager [VARIABLE=VALUE...]
start_manager() {
  rm -f sm.log
  env "$@" weft sim exec --node both -- weft sm --state-dir state -P partitions.conf >sm.log 2>&1 &
  manager=$!
  await_text sm.log 'SUBNET UP'
}

build_ask_manager
write_two_subnets >fabric.net
echo 'Default=0x7fff : ALL=full; Old=0x5 : ALL=full;' >partitions.conf
serve fabric.net
start_manager
lid=$(on both cat /sys/class/infiniband/weftsim0/ports/1/lid)

# As libibumad sees it.
on compute ./ask_manager sa "$lid" 100 0 >asked 2>asking &
asker=$!
await_text asking answered
act reload-driver compute
wait $asker && die "a descriptor outlived its device"
expect_equal "$(grep -cE '^(read|write): Input/output error' asked)" 4 "failures with EIO"
expect_equal "$(on compute ls /dev/infiniband | xargs)" "issm1 umad1" "the new devices"
await on compute sh -c 'ibstat | grep -q "State: Active"'
expect_status 0 on compute saquery -c

# A command that waits for an answer says why none will come.
act silence first
on compute weft query NodeInfo --path 0,1 --timeout 100 2>query.log &
query=$!
await sh -c 'weft sim do stats | grep -q "^open devices: 5"'
await sh -c 'weft sim do stats | grep -q "^transactions: [1-9]"'
act reload-driver compute
wait $query && die "a query outlived its device"
expect_text query.log 'weftsim0 port 1 has gone, as after a driver reload'
act wake first

# The manager finds its port again, though the other has a link first. What was reloaded stays so.
echo 'Default=0x7fff : ALL=full;' >partitions.conf
weft reload --state-dir state >/dev/null || true
act unlink both 1
act reload-driver both
await_text sm.log 'Not managing: weftsim0 port 1 has gone.* Waiting for it'
expect_status 2 weft status --state-dir state
expect_text err 'has lost its port, 0x0000000000000101'
kill -HUP $manager
sleep 1.5
expect_equal "$(grep -c 'Managing from' sm.log)" 1 "starts"
ups=$(grep -c 'SUBNET UP' sm.log)
act relink both 1
await has_lines sm.log 'SUBNET UP' $((ups + 1))
expect_no_text sm.log 'Managing from weftsim0 port 2'
expect_status 0 on compute sminfo
expect_text out 'guid 0x101,.*SMINFO_MASTER'
expect_status 0 on compute saquery -c
expect_status 1 act probe compute both pkey=5

# It can be stopped while it waits.
act reload-driver both 1h
await has_lines sm.log 'Waiting for it' 2
sleep 0.5
kill $manager
wait $manager || die "the manager did not stop cleanly"
act reload-driver both 1ms

# Nor does it forget a signal if the port goes while it waits for its standby.
await on both test -e /sys/class/infiniband/weftsim0
start_manager
weft sim exec --node compute -- weft sm --state-dir standby -P partitions.conf >standby.log 2>&1 &
standby=$!
await_text standby.log STANDBY
kill -STOP $standby
kill $manager
sleep 0.2
act reload-driver both 1ms
wait $manager || die "the manager did not stop cleanly"
kill -9 $standby
wait $standby 2>/dev/null || true

# Nor one that comes in the same instant as the loss.
await on both test -e /sys/class/infiniband/weftsim0
start_manager
kill -STOP $manager
act reload-driver both 1h
kill $manager
kill -CONT $manager
await sh -c "! grep -qs '^State:.[RS]' /proc/$manager/status"
wait $manager || die "the manager did not stop cleanly"
act reload-driver both 1ms

# Under systemd it stops feeding the watchdog, and exits before that would kill it.
socat -u UNIX-RECV:notices OPEN:news,creat &
await test -S notices
await on both test -e /sys/class/infiniband/weftsim0
start_manager NOTIFY_SOCKET="$scratch/notices" WATCHDOG_USEC=3000000
act devices both init
await has_lines sm.log 'SUBNET UP' 2
act reload-driver both 1h
wait $manager && die "a manager without its port exited with 0"
expect_text sm.log 'Port 0x0000000000000101 is not back'
expect_text news 'WATCHDOG=1.*STATUS=The port has gone; waiting for it$'

# Its restart takes neither another adapter, nor the other port.
expect_status 2 on both weft sm --state-dir state -P partitions.conf --once
expect_text err 'state/port ties the manager to port 0x0000000000000101'
act unlink both 1
act reload-driver both 1ms
await on both test -e /sys/class/infiniband/weftsim0
expect_status 2 on both weft sm --state-dir state -P partitions.conf --once
expect_text err 'there is no link on weftsim0 port 1'
expect_status 2 on both weft sm --state-dir state -P partitions.conf --once --device weftsim0
expect_text err 'there is no link on weftsim0 port 1'
act relink both 1
expect_status 0 on both weft sm --state-dir state -P partitions.conf --once
expect_text err 'Managing from weftsim0 port 1'

# A folder that has moved to another machine takes a port there.
expect_status 0 on compute weft sm --state-dir state -P partitions.conf --once
stop_server

echo '1s reload-driver both' >reload.txt
expect_status 1 weft sm --sim fabric.net --once --scenario reload.txt
expect_text err 'Not managing: the local port has gone'

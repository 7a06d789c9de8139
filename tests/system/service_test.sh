#!/usr/bin/env bash
# weft sm as a daemon: -B, --pidfile, and what it tells systemd.
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"

fabric=fat-tree:radix=4,leaves=2
trap '[[ -z ${daemon:-} ]] || kill -9 "$daemon"; clean_up' EXIT

echo 99999999 >pid # as after a crash
expect_status 0 weft sm --sim $fabric -B --pidfile pid -f log --state-dir state
daemon=$(<pid)
await weft status --state-dir state
expect_status 2 weft sm --sim $fabric -B --pidfile pid -f log
expect_text err 'another manager is using the PID file pid'
expect_equal "$(<pid)" "$daemon" "the first manager's PID"

# A start that fails late still reaches the shell.
expect_status 2 weft sm --sim $fabric -B --pidfile second -f log --state-dir state
expect_text err 'another manager is using the state folder'
[[ ! -e second ]] || die "a failed start left its PID file"
expect_status 2 weft sm --sim $fabric -B
expect_text err 'needs a log'

mv log old.log
kill -USR1 "$daemon"
await test -e log
kill "$daemon"
await test ! -e pid
daemon=

socat -u UNIX-RECV:notices OPEN:news,creat &
await test -S notices
NOTIFY_SOCKET=$scratch/notices WATCHDOG_USEC=90000 weft sm --sim $fabric >/dev/null 2>&1 &
await_text news 'READY=1.*STATUS=Subnet up; 0 faults open.*WATCHDOG=1.*WATCHDOG=1'

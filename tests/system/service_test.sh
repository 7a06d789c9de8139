#!/usr/bin/env bash
# weft sm and weft monitor as daemons: -B, --pidfile, logrotate, and what they tell systemd.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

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
kill $!

# The monitor, by the commands of its unit.
unit_command() {
  sed -n "s/^$1=//p" "$project/packaging/weft-monitor.service" |
    sed "s|/var/lib/weft-monitor|watched|; s|\$WEFT_MONITOR_OPTIONS|${2:-}|"
}
mkdir logs
serve $fabric
weft sim exec -- weft sm --state-dir managed -f logs/weft.log >/dev/null &
manager=$!
await_text logs/weft.log 'SUBNET UP'
socat -u UNIX-RECV:monitor_notices OPEN:monitor_news,creat &
await test -S monitor_notices
read -ra start < <(unit_command ExecStart '--state-dir watched -f logs/weft-monitor.log')
NOTIFY_SOCKET=$scratch/monitor_notices WATCHDOG_USEC=90000 \
  weft sim exec --node 'node3 mlx5_0' -- "${start[@]}" >/dev/null &
monitor=$!
await_text monitor_news 'READY=1.*WATCHDOG=1.*WATCHDOG=1'
await_text logs/weft-monitor.log WATCHING
read -ra reload < <(unit_command ExecReload)
expect_status 0 "${reload[@]}"

# logrotate must make both open their logs again, and spare a weft whose output has such a name.
weft events --follow --state-dir managed >logs/weft-events.log &
follower=$!
await test -s logs/weft-events.log
sed "s|/var/log/|$scratch/logs/|g" "$project/packaging/logrotate" >rotation
chmod go-w rotation logs
has_reopened() { [[ -n $(find -L /proc/"$1"/fd -maxdepth 1 -samefile "$2" 2>/dev/null) ]]; }
for leaf in leaf0 leaf1; do
  expect_status 0 logrotate --force --state rotated rotation
  expect_no_text err .
  await has_reopened "$manager" logs/weft.log
  await has_reopened "$monitor" logs/weft-monitor.log
  act unlink $leaf 3
  await_text logs/weft.log "$leaf port 3"
done
zgrep -q 'SUBNET UP' logs/weft.log.2.gz || die "the first log is lost"
expect_text logs/weft.log.1 'leaf0 port 3'
kill "$follower" || die "logrotate has killed a bystander"
wait "$follower" || (($? == 128 + 15)) || die "logrotate has signalled a bystander"

# systemd starts a monitor again only if it fails.
act reload-driver 'node3 mlx5_0'
expect_status 1 wait "$monitor"
expect_text logs/weft-monitor.log 'Not watching'

# JOURNAL_STREAM names the journal by device and inode. A child may inherit it with other streams.
log_under_journal() {
  echo '0s silence leaf1' >scenario
  JOURNAL_STREAM=$(stat -c %d:%i "$1") weft sm --sim $fabric --once --scenario scenario \
    >/dev/null 2>journal || true
}
touch journal
log_under_journal journal
expect_text journal '^<6>Managing from'
expect_text journal '^<[34]>.*leaf1'
expect_no_text journal '^([^<]|<.>[0-9]{4}-)'
log_under_journal scenario
expect_no_text journal '^<'

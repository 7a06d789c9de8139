#!/usr/bin/env bash
# weft config check, and the options at work in weft sm.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

shape=fat-tree:radix=4,leaves=2
echo 'Default=0x7fff, ipoib : ALL=full;' >open.conf
check() { OSM_CACHE_DIR=cache weft config check -P open.conf "$@"; }
treated() { jq -r --arg t "$1" '[.options[] | select(.treatment == $t) | .name] | join(" ")' out; }

# Every option that OpenSM writes is known.
opensm -F /dev/null -c stock.conf >/dev/null
expect_status 0 check stock.conf --json
expect_equal "$(jq '.options | length' out)" "$(grep -c '^[a-z]' stock.conf)" "options with a verdict"
expect_equal "$(treated unknown)" "" "unknown options"
expect_status 0 weft sm --sim "$shape" --once -F stock.conf
expect_text out 'SUBNET UP'

cat >site.conf <<'EOF'
m_key 0x5ec2e7
lmc 1
routing_engine ftree
root_guid_file /etc/opensm/roots
congestion_control TRUE
sweep_intervall 5
subnet_prefix 0xfec0000000000007
head_of_queue_lifetime 0x0f
EOF
expect_status 0 check site.conf --json
expect_equal "$(treated not_needed)/$(treated not_supported)/$(treated unknown)" \
  root_guid_file/congestion_control/sweep_intervall "verdicts"
expect_status 0 check -F site.conf
expect_text out 'Did you mean "sweep_interval"\?'
expect_no_text out 5ec2e7

# Options reach the ports, and flags override them.
weft sim serve "$shape" --socket sim.sock >sim.log 2>&1 &
await_text sim.log ready
on_fabric() { weft sim exec --socket sim.sock -- "$@"; }
expect_status 0 on_fabric weft sm --once --state-dir state -F site.conf -l 2
expect_text err 'site.conf:3: routing_engine: "ftree" selects weft.s own routing'
expect_text err 'site.conf:5: congestion_control is not supported'
expect_no_text err 5ec2e7
on_fabric smpquery -y 0x5ec2e7 -K -D PortInfo 0 >host
expect_text host '^LMC:\.+2$'
expect_text host '^GidPrefix:\.+0xfec0000000000007'
expect_text host '^Mkey:\.+0x00000000005ec2e7'

# What -c writes is private, means the same when read, and replaces nothing.
expect_status 0 weft sm --sim "$shape" -F site.conf -p 9 --subnet_prefix fe81000000000000 -c first.conf
expect_status 0 weft sm --sim "$shape" -F first.conf -c second.conf
cmp first.conf second.conf
expect_text first.conf '^sm_priority 9$'
expect_text first.conf '^subnet_prefix 0xfe81000000000000$'
expect_equal "$(stat -c %a first.conf)" 600 "the mode of a file with keys"
expect_status 2 weft sm --sim "$shape" -c site.conf

for line in 'mkey 0x5' 'tenants_policy_enabled TRUE' 'lmc 9'; do
  printf 'qos FALSE\n%s\n' "$line" >bad.conf
  expect_status 2 check bad.conf
  expect_text err "bad.conf:2: ${line%% *}"
  expect_status 2 weft sm --sim "$shape" --once -F bad.conf
  expect_text err "bad.conf:2: ${line%% *}"
done

# The check finds what would stop a start, and leaves no log behind.
for log in /nonexistent/x . open.conf/x; do
  echo "log_file $log" >log.conf
  expect_status 2 check log.conf
  expect_text err "cannot write the log $log"
  expect_status 2 weft sm --sim "$shape" --once -F log.conf
done
echo 'log_file new.log' >log.conf
expect_status 0 check log.conf
[[ ! -e new.log ]] || die "the check made a log"

# A file that someone named must be there, and say something.
echo '# to do' >empty.conf
echo 'partition_config_file /nowhere/tenants.conf' >points.conf
: >blank.conf
for flags in '-F blank.conf' '-P missing' '-P empty.conf' '-P .' '-F missing' '-F points.conf' '-Q -Y missing' \
  '-Q -Y empty.conf'; do
  # shellcheck disable=SC2086
  expect_status 2 weft sm --sim "$shape" --once $flags
  expect_no_text out 'SUBNET UP'
done
expect_status 2 weft sm --sim "$shape" --once -P ''

# Given tables are used as they are, and must be there.
weft route "$shape" --out saved >/dev/null
awk '/^Unicast/ { ++n } n == 1 { sub(/^0x0005 003/, "0x0005 004") } 1' saved/opensm-lfts.dump >given.dump
! cmp -s given.dump saved/opensm-lfts.dump || die "the given tables are weft's own"
expect_status 0 weft sm --sim saved/fabric.net --once -R file -U given.dump --dump-dir used
cmp <(sort given.dump) <(sort used/opensm-lfts.dump)
expect_status 2 weft sm --sim saved/fabric.net --once -R file -U missing

# OpenSM's cache gives the LIDs, and the key to a fabric whose m_key is changing.
guid=0x$(sed -nE 's/^\[1\]\(([0-9a-f]+)\).*/\1/p' saved/fabric.net | tail -n 1)
mkdir cache
printf '%s 0x0123 0x0123\n\n' "$guid" >cache/guid2lid
OSM_CACHE_DIR=cache expect_status 0 weft sm --sim "$shape" --once --dump-dir imported
expect_text imported/fabric.net "^\[1\]\(${guid#0x}\).* lid 291 "
printf '%s 0x00000000005ec2e7\n\n' "$guid" >cache/guid2mkey
OSM_CACHE_DIR=cache expect_status 2 on_fabric weft sm --once --state-dir fresh
expect_text err 'guid2mkey says that ports have an M_Key'
expect_status 2 check /dev/null
expect_text err 'guid2mkey says that ports have an M_Key'
echo 'm_key 0x77' >rekey.conf
expect_status 0 check rekey.conf
OSM_CACHE_DIR=cache expect_status 0 on_fabric weft sm --once --state-dir fresh -F rekey.conf
on_fabric smpquery -y 0x77 -K -D PortInfo 0 >host
expect_text host '^Mkey:\.+0x0000000000000077'

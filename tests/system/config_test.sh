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
expect_equal "$(jq '[.options[].line | values] | length' out)" "$(grep -c '^[a-z]' stock.conf)" "options with a verdict"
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

# Each flag in OpenSM's help, short and long, has the verdict of an option.
verdict() { jq -r '.options[-1] | "\(.name) \(.treatment)"' out; }
opensm --help >help || true
flags=0
while read -r long short argument; do
  [[ $short == -? ]] || { argument=$short && short=$long; }
  case $long in
    --version | --help | --config | --create-config | --once | --daemon) continue ;;
    --part_enforce) argument=in ;;
    --Pconfig) argument=open.conf ;;
    --log_file) argument=- ;;
    *) [[ $argument == [\<[]* ]] && argument=1 || argument= ;;
  esac
  for spelling in "$long" "$short"; do
    check /dev/null --json "$spelling" ${argument:+"$argument"} >out 2>err || expect_text err 'stops the start'
    expect_equal "$(jq '.options | length' out)" 2 "verdicts with $spelling"
    verdict >"verdict$spelling"
  done
  expect_no_text "verdict$long" unknown
  cmp "verdict$long" "verdict$short"
  flags=$((flags + 1))
done < <(grep '^--[a-zA-Z]' help | tr -d ,)
((flags > 55)) || die "only $flags flags in OpenSM's help"
expect_equal "$(cat verdict-{r,A,W,I,d} | xargs)" "reassign_lids not_supported use_ucast_cache not_needed \
allow_both_pkeys honoured sm_inactive refused single_thread not_needed" "verdicts on flags"

expect_status 0 weft sm --sim "$shape" -V -D 1 -v -v -k 5ec2e7 -Z out -W -t 50 -p 1 -p 2 -c flags.conf
for line in 'log_flags 0x07' 'sm_key 0x00000000005ec2e7' 'part_enforce out' 'allow_both_pkeys TRUE' \
  'transaction_timeout 50' 'sm_priority 2'; do
  expect_text flags.conf "^$line$"
done
expect_status 0 weft sm --sim "$shape" --once -r -A -a roots -k 5ec2e7 -R ar_ftree -f -
expect_text out '-r: reassign_lids is not supported'
expect_text out '-R: routing_engine is not supported: "ar_ftree" routes adaptively'
expect_text out 'no need of -A, -a\.'
expect_no_text out 5ec2e7
[[ ! -e ./- ]] || die "-f - made a file"
for flag in -I -inactive -qos; do expect_status 2 weft sm --sim "$shape" --once $flag; done

# The check and the dry run end with what a move would cost.
printf 'routing_engine ar_updn\nenhanced_qos_policy_file q.conf\nsa_enhanced_trust_model TRUE\n' >nvidia.conf
expect_status 0 check nvidia.conf --congestion_control
expect_equal "$(tail -n 4 out | cut -d : -f 1 | xargs)" \
  'Lost by moving to weft Adaptive routing Congestion control Rate limits of virtual ports' "losses"
cat >sharp.net <<'EOF'
Switch 3 "S-10" # "top"
[1] "H-20"[1](21)
[3] "H-30"[1](31)

Ca 1 "H-20" # "host"
[1](21) "S-10"[1]

Ca 1 "H-30" # "Mellanox Technologies Aggregation Node"
[1](31) "S-10"[3]
EOF
expect_status 0 weft sm --sim sharp.net --dry-run -F nvidia.conf
expect_equal "$(tail -n 4 out | cut -d : -f 1 | xargs)" 'Lost Adaptive routing SHARP Rate limits of virtual ports' "losses"
expect_text out 'SHARP.*1 aggregation node in the fabric'
expect_status 0 weft sm --sim "$shape" --dry-run --json
expect_equal "$(jq .lost.features out)" 0 "losses of a plain fabric"

printf '0x10 "roof"\n0x20 # spare\n' >names.map
echo 'node_name_map_name names.map' >names.conf
expect_status 0 check names.conf
expect_text out 'names.map:2: .*skipped'
expect_status 0 weft sm --sim sharp.net --once --node-name-map names.map
expect_text err 'names.map:2: .*skipped'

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

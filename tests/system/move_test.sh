#!/usr/bin/env bash
# From OpenSM to weft and back, as docs/moving.md says, with partitions, groups and running hosts.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

holds() { jq -e "$1" out >/dev/null || die "not $1 in $(cat out)"; }
hosts_have_joined() { act hosts >hosts.out; }
guid_of() { on "node$1 mlx5_0" ibstat -p; }
tool() { on 'node1 mlx5_0' "$@"; }
sets_applied() { act stats | grep -i 'sets'; }

# The LID, state and P_Key table of every port.
portrait() {
  tool ibnetdiscover -p | awk '{ print $1, $2, $3, $4 }' | sort >"$1"
  tool iblinkinfo -l | grep -o 'Active\|Init\|Armed\|Down' | sort | uniq -c >>"$1"
  # shellcheck disable=SC2016
  tool bash -c 'for lid; do echo "$lid"; smpquery pkeys "$lid"; done' - \
    "${lids[@]}" >>"$1"
  # A port that left Active and came back would have counted it.
  tool ibqueryerrors --skip-sl -s PortXmitWait,PortXmitDiscards,VL15Dropped | grep -i LinkDown >>"$1" || true
}

traffic_flows() {
  await hosts_have_joined
  expect_status 0 act probe 'node2 mlx5_0' 'node9 mlx5_0' pkey=0x8010
  expect_status 1 act probe 'node2 mlx5_0' 'node4 mlx5_0' pkey=0x8010
  await broadcast_arrives
}
broadcast_arrives() {
  local mlid
  mlid=$(on 'node2 mlx5_0' saquery -g | grep -A1 'ff12:401b:8010::ffff:ffff' | grep -oi '0xc...$') &&
    act probe 'node2 mlx5_0' "$mlid" pkey=0x8010 >probe.out && grep -q '^2 copies delivered' probe.out
}

expect_undisturbed() {
  traffic_flows
  portrait now
  diff first now || die "ports changed $1"
  expect_equal "$(grep -vc ACTIVE states)" 0 "samples of a port that was not Active $1"
}

start_weft() {
  rm -f weft.log
  weft sim exec -- weft sm -F opensm.conf --state-dir state >weft.log 2>&1 &
  manager=$!
  await_text weft.log 'SUBNET UP'
}
dry_run() { expect_status 0 on 'node0 mlx5_0' weft sm --dry-run --json -F opensm.conf --state-dir state "$@"; }

serve fat-tree:radix=4,pods=4 --blank
cat >partitions.conf <<END
Default=0x7fff, ipoib : ALL=full ;
storage=0x20, ipoib : ALL_CAS=limited, $(guid_of 4)=full ;
red=0x10, ipoib, defmember=full : $(guid_of 2), $(guid_of 9), $(guid_of 15) ;
END
cat >opensm.conf <<END
partition_config_file $scratch/partitions.conf
routing_engine updn
sm_priority 5
subnet_prefix 0xfe80000000000007
END
# LIDs that weft would not choose, and one of a host that is away.
printf '%s 0x0123 0x0123\n\n%s 0x0200 0x0200\n\n' "$(guid_of 9)" "$(guid_of 12)" >guid2lid
act unlink 'node12 mlx5_0'

dry_run
holds '.managers.running == 0 and .lids.new == 35 and .ports.activated > 0 and .routes.added > 0'

start_opensm -p 5
act hosts start
act hosts stop 'node12 mlx5_0'
traffic_flows
mapfile -t lids < <(tool ibnetdiscover -p | awk '{ print $2 }' | sort -un)
portrait first
expect_text first '^CA 291 '
expect_text first '0x8010'
# shellcheck disable=SC2016
weft sim exec --node 'node9 mlx5_0' -- bash -c 'while read -r state </sys/class/infiniband/weftsim0/ports/1/state
  do echo "$state"; sleep 0.01; done' >states &

expect_status 0 weft config check opensm.conf
sets=$(sets_applied)
dry_run
holds '.lids.changed == 0 and .lids.new == 0 and .partitions.changed == 0 and .ports.activated == 0
       and (.managers.details[0] | test("master, priority 5")) and .before.lost_host_pairs == 0
       and .after.lost_switch_routes == 0 and .after.credit_loop_links == 0'
foretold=$(jq '.routes.moved + .routes.added' out)
sed "s/, $(guid_of 15)//" partitions.conf >other.conf
dry_run -P other.conf -l 1 --subnet_prefix 0xfe80000000000008
holds '.partitions.details == ["node15 mlx5_0: loses 0x8010"] and .lids.changed >= 15
       and (.ports.details[0] | test("^subnet_prefix, on 35 ports"))'
expect_equal "$(sets_applied)" "$sets" "Sets after the dry runs"
[[ ! -e state ]] || die "a dry run made the state folder"

tool dump_fts -n >before.fts
kill "$opensm"
wait "$opensm"
start_weft
expect_text weft.log 'Imported [0-9]+ LIDs'
expect_undisturbed "when weft took over"
tool dump_fts -n >after.fts
entries() { awk '/^Unicast/ { at = $(NF - 1) } /^0x/ { print at, $1, $2 }' "$1" | sort; }
expect_equal "$(comm -13 <(entries before.fts) <(entries after.fts) | wc -l)" "$foretold" \
  "entries that changed, against the dry run"

stored=$(cksum state/state.db)
dry_run
holds '.routes.moved == 0 and .partitions.changed == 0 and .ports.settings_changed == 0'
expect_equal "$(cksum state/state.db)" "$stored" "the state after a dry run"

kill "$manager"
wait "$manager"
start_opensm -p 5
expect_undisturbed "when OpenSM came back"

kill "$opensm"
wait "$opensm"
start_weft
act relink 'node12 mlx5_0'
has_old_lid() { on 'node12 mlx5_0' ibstat | grep -q 'Base lid: 512$'; }
await has_old_lid

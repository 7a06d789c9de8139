#!/usr/bin/env bash
# Routes over several lanes, as ibdmchk, weft check and the stock tools see them.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

holds() { jq -e "$1" out >/dev/null || die "not $1 in $(cat out)"; }

# ibdmchk can crash once it has given its verdict, so only its words count.
judge() {
  (ibdmchk -s "$1/opensm-subnet.lst" -f "$1/opensm.fdbs" -m /dev/null "${@:2}" || true) >verdict 2>&1
}

for shape in torus:dims=5x5x3,hosts=1 dragonfly:switches=4,hosts=2,global=2,fail=3; do
  expect_status 0 weft route "$shape" --lanes 8 --out routes --json
  holds '.lanes > 1 and .any_credit_loop == false'
  judge routes -c routes/opensm-path-sl.dump -d routes/opensm-sl2vl.dump
  expect_text verdict 'no credit loops found'
  expect_no_text verdict '^-E-'
  judge routes
  expect_text verdict 'credit loops in routing'

  saved=(routes/fabric.net routes/opensm-lfts.dump)
  expect_status 1 weft check "${saved[@]}"
  expect_status 0 weft check "${saved[@]}" --sl2vl routes/opensm-sl2vl.dump
  expect_text out 'no credit loop on [0-9] lanes'
done

sed -E 's/0x..$/0x00/' routes/opensm-sl2vl.dump >last-sls-on-lane-0
expect_status 1 weft check "${saved[@]}" --sl2vl last-sls-on-lane-0
expect_text out 'with packets for LID [0-9]+ on lane 0'
head -n 100 routes/opensm-sl2vl.dump >cut.dump
expect_status 2 weft check "${saved[@]}" --sl2vl cut.dump
expect_text err 'cut.dump has no table from port [0-9]+ to port [0-9]+ of '
expect_status 2 weft check "${saved[@]}" --sl2vl routes/fabric.net
expect_text err "fabric.net:[0-9]+: expected a switch's GUID"

expect_status 0 weft route torus:dims=5x5 --lanes 4 --without switch3:6
expect_text out 'After: .*no credit loop on 4 lanes'
expect_status 0 weft route fat-tree:radix=8,pods=4 --lanes 8 --out routes
expect_text out 'need only one lane'
[[ ! -e routes/opensm-sl2vl.dump ]] || die "the lanes of earlier routes were left behind"

expect_status 2 weft route torus --lanes 16
expect_status 2 weft sm --sim torus --once --lanes 8 -Q
expect_text err 'QoS and routing over 8 lanes both need the SL-to-VL tables'
printf 'lanes 8\nmax_op_vls 3\n' >few.conf
expect_status 2 weft sm --sim torus --once -F few.conf
expect_text err 'max_op_vls limits links to 4 lanes'

serve torus:dims=5x5,hosts=1
echo 'lanes 8' >lanes.conf
weft sim exec -- weft sm -F lanes.conf --state-dir state --dump-dir live >sm.log 2>&1 &
await_text sm.log 'SUBNET UP'
expect_status 0 on 'node7 mlx5_0' weft check
expect_text out 'no credit loop on [0-9] lanes'
expect_status 0 weft explain --state-dir state --json 'node0 mlx5_0' 'node12 mlx5_0'
holds '.sl == 0 and (.lanes | length) == (.hops | length) - 2 and .lanes[0] == 0 and .lanes[1] > 0'

# The switch has the table that was dumped.
read -r guid input output lanes _ < <(grep -v ' 0x00$' live/opensm-sl2vl.dump | tail -n 1)
expect_status 0 on 'node7 mlx5_0' smpquery -G sl2vl "$guid" "$output"
expect_text out "in +$input, out +$output: (\| +$((lanes % 16))){16}"

printf 'qos TRUE\n' >lanes.conf
kill -HUP %+
await_text sm.log 'QoS and routing over 8 lanes .* The previous policy stays in force'

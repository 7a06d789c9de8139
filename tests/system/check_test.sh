#!/bin/bash
# weft check, on what OpenSM programs into ibsim and the stock tools read back from it.
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"

export IBSIM_SOCKNAME=weft-check-$$ OSM_CACHE_DIR=$scratch OSM_TMP_DIR=$scratch
# ibsim-run preloads its shim, which then comes before the sanitizer's runtime.
export ASAN_OPTIONS=verify_asan_link_order=0:replace_intrin=0:detect_leaks=0
on_ibsim() { timeout 60 ibsim-run "$@"; }

# expect_json FILTER: holds for the report in ./out.
expect_json() {
  jq -e "$1" out >/dev/null || die "not $1 in:"$'\n'"$(cat out)"
}
figures() {
  jq -c '{switches, hosts, links, lost_switch_routes, host_credit_loop, max_link_load, bandwidth,
          slow: (.slow_links | length)}' out
}

# A ring of eight switches has 64 LIDs, and shortest paths round it form a credit loop.
weft route torus:dims=8,hosts=7,rate=4xQDR --out ring >/dev/null
sed -E 's/lid [0-9]+/lid 0/g' ring/fabric.net >ring.net
mkfifo console
ibsim -s ring.net <console >ibsim.log 2>&1 &
exec 3>console
await_text ibsim.log 'sim>'

expect_status 1 on_ibsim weft check
expect_text out 'The link from .*\(Init.* is not Active'
expect_text out 'No subnet manager has brought this fabric up'

on_ibsim opensm --once -f "$scratch/opensm.log" -D 0x43 --dump_files_dir "$scratch" >/dev/null 2>&1
on_ibsim ibnetdiscover >plain.net 2>&1
on_ibsim dump_fts >site.fts 2>&1

expect_status 1 weft check plain.net opensm-lfts.dump
expect_text out 'Credit loop: 8 links, from traffic between hosts alone'
expect_text out '^  switch3 port [89] -> switch[24] port [89], with packets for LID [0-9]+$'
expect_status 1 weft check plain.net opensm-lfts.dump --json
expect_json '.hosts == 56 and .lost_switch_routes == 0 and .stretch == 1
             and (.credit_loop | map(.from.guid) | .[1:] + .[:1]) == (.credit_loop | map(.to.guid))'
wanted=$(figures)

for form in -p -g --full; do
  on_ibsim ibnetdiscover "$form" >form.net 2>&1
  expect_status 1 weft check form.net opensm-lfts.dump --json
  expect_equal "$(figures)" "$wanted" "ibnetdiscover $form"
done
expect_status 1 weft check ring.net opensm-lfts.dump --json
expect_equal "$(figures)" "$wanted" "a fabric file without LIDs"

expect_status 1 on_ibsim weft check --json
expect_equal "$(figures)" "$wanted" "the live fabric"
expect_json '.faults == []'
on_ibsim dump_fts >again.fts 2>/dev/null
diff <(grep -v ibwarn site.fts) again.fts

# Whether or not these tools leave out LID 64, it is not called lost.
sed -nE 's/^Switch.* lid ([0-9]+) lmc.*/\1/p' plain.net | while read -r lid; do
  on_ibsim ibroute "$lid"
done >site.ibroute 2>&1
for tables in site.fts site.ibroute; do
  expect_status 1 weft check plain.net "$tables" --json
  expect_json '.lost_switch_routes == 0 and .host_credit_loop'
done

echo 'Unlink "S-0200000200000030"[8]' >&3
link_is_gone() { on_ibsim weft check >out 2>err || grep -q ' 63 links' out; }
await link_is_gone
expect_text out '^  switch3 sends packets for .* to port 8, which has no link: [0-9]+ host pairs'

expect_status 0 weft check ring/fabric.net ring/opensm-lfts.dump
expect_text out 'Verdict: +OK: every route arrives, no credit loop'

sed -E '/"node9 mlx5_0" lid/s/4xQDR/1xSDR/' plain.net >slow.net
expect_status 0 weft check slow.net
expect_text out 'not judged: this is the cabling alone'
expect_text out 'switch1 port 3 to node9 mlx5_0 runs at 1xSDR'

# Two hosts on the halves of one socket are not slow, to the check or to a running manager.
{
  echo 'Switch 81 "S-10" # "edge"'
  for port in 1 2 3 5 7; do printf '[%d] "H-%d0"[1](%d1) # "n%d" lid 0 %dxHDR\n' $port $((port + 1)){,,} $((port < 3 ? 2 : 4)); done
  for port in 1 2 3 5 7; do printf '\nCa 1 "H-%d0" # "n%d"\n[1](%d1) "S-10"[%d]\n' $((port + 1)){,,} $port; done
} >split.net
expect_status 0 weft check split.net --json
expect_json '.slow_links == []'
weft sm --sim split.net --state-dir split >split.log 2>&1 &
await_text split.log 'SUBNET UP'
expect_status 0 weft status --state-dir split --json
expect_json '[.findings[].kind] | index("slow_link") == null'
kill $!

head -n 100 site.fts >cut.fts
expect_status 2 weft check plain.net cut.fts
expect_text err '^weft: cut.fts:100: .*cut short'
expect_status 2 weft check site.fts plain.net
expect_text err '^weft: site.fts:[0-9]+: .*Expected the output of ibnetdiscover'
expect_status 2 weft check plain.net --sim torus
expect_status 1 weft check --sim torus:dims=2 --json
expect_json '.missing_lids == 10 and (.faults | length) == 10'

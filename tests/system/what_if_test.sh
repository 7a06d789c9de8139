#!/usr/bin/env bash
# weft route --without, and the dumps as ibdmchk judges them.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

holds() { jq -e "$1" out >/dev/null || die "not $1 in $(cat out)"; }

# Four spines, and eight leaves with four hosts each.
tree=fat-tree:radix=8,leaves=8
expect_status 0 weft route $tree --without spine0 --json --out rest
holds '.without.cables == 8 and .hosts.cut_off == 0 and .after.lost_switch_routes == 0
       and .routes.moved > 0 and .routes.moved < .routes.entries / 3
       and .after.bandwidth < .before.bandwidth'
expect_status 0 weft check rest/fabric.net rest/opensm-lfts.dump
expect_status 1 weft route $tree --without leaf2 --json
holds '.hosts.cut_off == 4'
expect_status 1 weft route $tree --without leaf2:{5,6,7,8} --without 'node0 mlx5_0'
expect_text out '^Hosts: +5 host ports would be cut off'
expect_status 2 weft route $tree --without leaf2:9
expect_text err 'leaf2 has no port 9; its last is 8'
expect_status 2 weft route $tree --without leaf99

write_small_fabric >small.net
expect_status 0 weft route small.net --without left:7 --without right:7 --json
holds '.without.cables == 1 and .routes.moved > 0'
expect_status 2 weft route small.net --without left:5
expect_text err 'left port 5 has no cable'

# Names are those that a running manager takes.
sed 's|"leaf2"|"MF0;LG23-02:MQM8700/U1"|; s/"leaf[34]"/"twin"/' rest/fabric.net >named.net
expect_status 1 weft route named.net --without LG23-02:8 --without 'twin (0x0200000200000030) port 8' \
  --without node1 --json
holds '.without.cables == 3 and .hosts.cut_off == 1'
expect_status 2 weft route named.net --without twin
expect_text err 'fits 2 nodes'

# ibdmchk can crash once it has given its verdict, so only its words count.
judge() {
  (ibdmchk -s "$1/opensm-subnet.lst" -f "$1/opensm.fdbs" -m /dev/null || true) >verdict 2>&1
}
expect_sound() {
  judge "$1"
  expect_text verdict "Scanned:$(($2 * ($2 - 1))) CA to CA paths"
  expect_text verdict 'no credit loops found'
  expect_no_text verdict '^-E-'
}

expect_status 0 weft route torus:dims=4x5,hosts=2 --out torus
expect_sound torus 40
expect_equal "$(cut -f1 torus/host-order.txt | sort -u | wc -l)" 40 "hosts in order"
expect_status 0 weft sm --sim dragonfly:switches=4,hosts=2,global=1 --once --dump-dir managed
expect_sound managed "$(wc -l <managed/host-order.txt)"
sed 's/"bob"/"alice {x} HCA-1"/' small.net >odd.net
expect_status 0 weft route odd.net --out odd
expect_sound odd 6

awk '!done && /^0x/ && $3 != "000" { $3 = "001"; done = ++seen == 30 } 1' torus/opensm.fdbs >wrong
mv wrong torus/opensm.fdbs
judge torus
expect_text verdict '^-E-'

# Large ones are written only on request, and none is left over from other routes.
large=fat-tree:radix=32,pods=12
expect_status 0 weft route $large --out torus
[[ ! -e torus/opensm.fdbs ]] || die "opensm.fdbs is stale"
expect_status 0 weft route $large --out torus --ibdm
[[ -s torus/opensm.fdbs ]] || die "--ibdm wrote nothing"

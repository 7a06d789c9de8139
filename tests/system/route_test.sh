#!/bin/bash
# weft route: its report, its files, and what it says of bad input.
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"

for shape in fat-tree:radix=8,pods=4,fail=5 torus:dims=4x5 dragonfly:switches=4 dragonfly+:radix=8; do
  expect_status 0 weft route "$shape" --out a/b --json
  jq -e '.ok and .lost_switch_routes == 0 and .any_credit_loop == false
         and .route_seconds > .verify_seconds and .bandwidth > 0.1' out >/dev/null ||
    die "$shape: $(cat out)"
  judged=$(jq -c 'del(.route_seconds, .verify_seconds, .notes, .odd_cabling)' out)
  expect_status 0 weft check a/b/fabric.net a/b/opensm-lfts.dump --json
  expect_equal "$(jq -c 'del(.notes, .odd_cabling)' out)" "$judged" "the report on the written files"
  expect_equal "$(cd a/b && LC_ALL=C && echo *)" \
    "fabric.net host-order.txt opensm-lfts.dump opensm-subnet.lst opensm.fdbs" "the files"
done

# A file's own LIDs are kept, and a clash costs one port its LID.
sed -E 's/lid 7 /lid 777 /' a/b/fabric.net >sparse.net
expect_status 0 weft route sparse.net --out kept
cmp sparse.net kept/fabric.net
sed -E 's/lid 7 /lid 8 /' a/b/fabric.net >clash.net
expect_status 1 weft check clash.net
expect_text out 'LID 8 is on both '
expect_status 0 weft route <(sed 's/$/\r/' clash.net)
expect_text out '1 port has a new LID'

head -n -3 sparse.net >cut.net
expect_status 2 weft route cut.net --out never
expect_text err '^weft: cut.net:[0-9]+: .*cut short'
[[ ! -e never && ! -s out ]] || die "bad input left output behind"
expect_status 2 weft route absent.net
expect_text err 'cannot read absent.net: No such file'
expect_status 2 weft route fat-tree:radix=64,pods=64
expect_text err 'only 49,151 LIDs'
expect_status 2 weft route torus --out sparse.net
expect_text err 'cannot make the folder sparse.net'
expect_status 2 weft route torus --out ''

# A write that fails leaves the earlier files as they were.
cp -r kept before
(
  trap '' XFSZ
  ulimit -f 20
  expect_status 2 weft route torus --out kept
)
expect_text err 'cannot write kept/.*too large'
diff -r before kept

awk 'BEGIN {
  for (s = 0; s < 200; s++) {
    printf "Switch 250 \"s%d\"\n", s
    for (p = 1; p <= 250; p++) printf "[%d] \"h%d-%d\"[1]\n", p, s, p
    for (p = 1; p <= 250; p++) printf "hcaguids=%d\nHca 1 \"h%d-%d\"\n[1] \"s%d\"[%d]\n", 2 * (s * 250 + p), s, p, s, p
  }
}' >crowded.net
expect_status 2 weft route crowded.net
expect_text err 'crowded.net: the fabric has 50,200 ports .*49,151 LIDs'

# Sanitizers reserve more address space than any cap allows.
if ! ldd "$build/weft" | grep -q 'lib[at]san'; then
  (
    ulimit -v 2097152
    expect_status 2 weft route crowded.net
    expect_text err '49,151 LIDs'
    ulimit -v 200000
    expect_status 2 weft route fat-tree:radix=64,pods=44
    expect_text err '^weft: out of memory'
  )
fi

expect_status 0 weft route --help
expect_text out 'Examples:'

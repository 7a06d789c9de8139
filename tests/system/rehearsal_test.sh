#!/usr/bin/env bash
# A rehearsal keeps away from the real manager's files, and can be replayed.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

shape=fat-tree:radix=8,leaves=4
host="node1 mlx5_0"
state=$(realpath .)/sim.sock.state
unset OSM_CACHE_DIR OSM_TMP_DIR

serve $shape
expect_equal "$(on "$host" printenv OSM_CACHE_DIR OSM_TMP_DIR | xargs)" "$state $state" "OpenSM's folders"
expect_equal "$(OSM_CACHE_DIR=mine on "$host" printenv OSM_CACHE_DIR)" mine "a folder that was given"
expect_status 2 on "$host" weft status
expect_text err sim.sock.state

printf 'm_key 0x1234\nm_key_protection_level 2\n' >opensm.conf
weft sim exec -- weft sm -F opensm.conf >sm.log 2>&1 &
manager=$!
await_text sm.log 'SUBNET UP'
[[ -f $state/state.db ]] || die "the manager keeps no state beside the socket"
expect_status 0 on "$host" weft status

# The fabric is now protected by its M_Key.
echo 0x1234 >m.key
expect_status 0 on "$host" weft check --key-file m.key
expect_text out '6 switches, 16 host ports'
echo 0x4321 >wrong.key
on "$host" weft check --key-file wrong.key >out 2>&1 && die "a wrong key reads the fabric"
expect_status 2 on "$host" weft check --key-file missing.key
kill "$manager"
wait "$manager"
stop_server

ASAN_OPTIONS=verify_asan_link_order=0 expect_status 2 ibsim-run weft status
expect_text err 'no default folder.*--state-dir'

# The manual's opening examples, each of which must find something.
awk '/^```/ { if (++fences == 2) exit; next } fences' "$project/docs/query.md" >examples
expect_equal "$(grep -c '^weft query' examples)" 7 "examples"
while read -r example; do
  expect_status 0 weft sim run $shape -- sh -c "$example" </dev/null
  expect_text out 'guid|lid|port|entries'
done <examples

cat >faults.txt <<'END'
0    lose 5%
1s   unlink leaf1 5
+2s  reboot spine0
1h   relink leaf1 5
+0   power-off "node3 mlx5_0"
+0   stats
END
# replay SEED: all that does not depend on the wall clock.
replay() {
  expect_status 0 weft sm --sim $shape --once --scenario faults.txt --seed "$1" -f "log$2" --json
  cut -d ' ' -f 3- "log$2" | sed -E 's/[(][0-9.]+ m?s;/(/'
  jq -c 'del(.. | .seconds?)' out
}
replay 7 a >first
replay 7 b >second
replay 8 c >other
expect_text first 'At 3600 s: stats'
diff first second || die "the same seed gave another run"
! cmp -s first other || die "another seed gave the same run"

# The status is that of the end, here of a fault that only a light sweep finds.
echo '5s silence spine0' >silent.txt
expect_status 1 weft sm --sim $shape --once --scenario silent.txt
expect_text err 'spine0.*answer'
echo '1s unlink laef1' >bad.txt
expect_status 2 weft sm --sim $shape --once --scenario bad.txt
expect_text err 'bad.txt:1: .*Did you mean "leaf1"'

# A rehearsal is as strict as a real start, and counts partitions that get no group.
expect_status 2 weft sm --sim $shape --once --node-name-map missing
{
  echo 'Default=0x7fff, ipoib : ALL=limited, SELF=full ;'
  for key in $(seq 1100); do
    printf 'p%d=%d, ipoib : 0x02000001%08x=full ;\n' "$key" "$key" $((key % 72 * 16 + 1))
  done
} >many.conf
expect_status 1 weft sm --sim fat-tree:radix=12,leaves=12 --once -P many.conf
expect_text err 'There is no room for .* more groups'

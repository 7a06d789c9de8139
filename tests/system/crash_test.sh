#!/usr/bin/env bash
# The manager is killed at random moments while it has a new host to number. WEFT_KILLS says how
# often, up to 250.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

kills=${WEFT_KILLS:-12}
RANDOM=1

# The manager must meet the files as the crash left them, so they are read from a copy.
stored_lids() {
  rm -rf copy
  [[ -f state/state.db ]] || return 0
  mkdir copy
  cp state/state.db* copy
  sqlite3 copy/state.db "SELECT printf('0x%016x %d', port_guid, lid) FROM lids" | sort
}
fabric_lids() { on 'node0 mlx5_0' ibnetdiscover -p | awk '$2 != 0 { print $4, $2 }' | sort -u; }

serve fat-tree:radix=32,leaves=16
for ((host = 1; host <= kills; ++host)); do act unlink "node$host mlx5_0" >/dev/null; done

# The kills are spread over the time that a whole run takes here.
start=${EPOCHREALTIME/./}
expect_status 0 on 'node0 mlx5_0' weft sm --once --state-dir state
run_us=$((${EPOCHREALTIME/./} - start))

stored_lids >stored
for ((host = 1; host <= kills; ++host)); do
  act relink "node$host mlx5_0" >/dev/null
  weft sim exec -- weft sm --state-dir state >manager.log 2>&1 &
  sleep "$((RANDOM * run_us / 32768))e-6"
  kill -9 $! || die "the manager did not start:"$'\n'"$(cat manager.log)"
  wait $! 2>/dev/null || true
  expect_no_text manager.log 'weft: '

  mv stored stored.before
  stored_lids >stored
  expect_equal "$(comm -23 stored.before stored)" "" "LIDs lost from the store in round $host"
  expect_equal "$(fabric_lids | comm -23 - stored)" "" "LIDs in ports but not stored in round $host"
done

expect_status 0 on 'node0 mlx5_0' weft sm --once --state-dir state
expect_equal "$(fabric_lids | comm -13 - stored)" "" "stored LIDs that no port has"
expect_equal "$(stored_lids | wc -l)" 280 "stored LIDs"
stop_server

# shellcheck shell=bash
# For tests that ask a running manager.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/sim_lib.sh"

state=state

# manage COMMAND...: runs a `weft sm` command with HTTP on loopback; sets $manager, $port and $url.
manage() {
  rm -f sm.log
  "$@" --state-dir "$state" --http 0 --counter-interval 1 >sm.log 2>&1 &
  manager=$!
  await_text sm.log 'SUBNET UP'
  port=$(sed -n 's|.*The map is at http://127\.0\.0\.1:\([0-9]*\)/$|\1|p' sm.log)
  [[ -n $port ]] || die "the manager is not serving on loopback:"$'\n'"$(cat sm.log)"
  url=http://127.0.0.1:$port
}

stop_manager() {
  kill "$manager"
  wait "$manager" || die "the manager failed:"$'\n'"$(tail -n 40 sm.log)"
}

# ask COMMAND [ARGUMENT...]
ask() { weft "$@" --state-dir "$state"; }

# get PATH [CURL OPTION...]
get() { curl --silent --noproxy '*' --max-time 60 "${@:2}" "${url:?}$1"; }

# await_poll: until a round of polls that began after this call has ended.
await_poll() {
  local wanted=$(($(polls) + 2))
  (($(polls) > 0)) || wanted=1
  await has_polled "$wanted"
}
has_polled() { (($(polls) >= $1)); }
polls() { get /api/v1/status | jq .counters_version; }

# expect_counters_of_perfquery NODE PORT LID PERFQUERY...: the error counters must be equal.
expect_counters_of_perfquery() {
  "${@:4}" "$3" "$2" | sed -E 's/:\.+/ /' | grep -vE 'Data|Pkts' | sort >theirs
  ask ports "$1" "$2" --json | jq -r '.nodes[0].ports[0].counters | to_entries[] | "\(.key) \(.value)"' |
    grep -vE 'Data|Pkts' | sort >ours
  expect_equal "$(comm -12 ours theirs | wc -l)" 13 "counters as perfquery's"$'\n'"$(diff ours theirs)"
}

#!/usr/bin/env bash
# OpenSM's own conformance test, against weft. The flows mostly sleep, so they run side by side.
# shellcheck disable=SC2119
# shellcheck source=tests/system/sa_lib.sh
source "$(dirname "$0")/sa_lib.sh"

# osmtest_flow OPTION...
osmtest_flow() {
  expect_status 0 weft sim exec -- osmtest -l stdout "$@"
  expect_text out 'OSMTEST: TEST .* PASS'
  echo "osmtest $* passed after $SECONDS s"
}

# in_fabric FLOW...: runs them in turn, in the background, on a fabric of their own.
runs=()
in_fabric() {
  (
    trap 'jobs -p | xargs -r kill' EXIT
    start_fabric "fabric${#runs[@]}" fat-tree:radix=4,pods=2
    start_weft
    osmtest_flow -f c
    expect_equal "$(grep -c DEFINE_NODE osmtest.dat)" 18 "nodes in the inventory"
    for flow; do
      read -ra words <<<"$flow"
      osmtest_flow -f "${words[@]}"
    done
  ) &
  runs+=($!)
}

in_fabric a
in_fabric v e q s
in_fabric 'f -s1' 'f -s2' 'f -s3' 'f -s4'
in_fabric 'm -M1' 'm -M3'
in_fabric 'm -M2' 'm -M4'
status=0
for run in "${runs[@]}"; do wait "$run" || status=1; done
exit $status

#!/usr/bin/env bash
# OpenSM's own conformance test, against weft. The flows mostly sleep, so they run side by side.
# shellcheck source=tests/system/sa_lib.sh
source "$(dirname "$0")/sa_lib.sh"

# osmtest_flow OPTION...
osmtest_flow() {
  expect_status 0 weft sim exec -- osmtest -l stdout "$@"
  expect_text out 'OSMTEST: TEST .* PASS'
  echo "osmtest $* passed after $SECONDS s"
}

# in_fabric NAME FUNCTION: in the background, on a fabric of its own.
runs=()
in_fabric() {
  (
    trap 'jobs -p | xargs -r kill' EXIT
    start_fabric "$1" fat-tree:radix=4,pods=2
    start_weft
    osmtest_flow -f c
    expect_equal "$(grep -c DEFINE_NODE osmtest.dat)" 18 "nodes in the inventory"
    "$2"
  ) &
  runs+=($!)
}

all() { osmtest_flow -f a; }
services() { osmtest_flow -f s; }

queries() {
  osmtest_flow -f v
  osmtest_flow -f e
  osmtest_flow -f q
}

stress() {
  for level in 1 2 3 4; do osmtest_flow -f f -s$level; done
}

multicast() {
  for mode in 1 3 2 4; do osmtest_flow -f m -M$mode; done
}

in_fabric all all
in_fabric services services
in_fabric queries queries
in_fabric stress stress
in_fabric multicast multicast
status=0
for run in "${runs[@]}"; do wait "$run" || status=1; done
exit $status

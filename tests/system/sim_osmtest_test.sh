#!/usr/bin/env bash
# Stock osmtest and saquery against stock OpenSM, which need RMPP and timeouts of the simulator.
# Most of the time here is spent waiting, so the flows run side by side, each on its own fabric.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

# in_own_fabric NAME FUNCTION [ARGUMENT...]
in_own_fabric() (
  mkdir "$1"
  cd "$1"
  export WEFT_SIM_SOCKET=$PWD/sim.sock OSM_CACHE_DIR=$PWD OSM_TMP_DIR=$PWD
  trap 'jobs -p | xargs -r kill -9' EXIT
  serve fat-tree:radix=4,leaves=4
  start_opensm --sweep 10
  "${@:2}"
  stop_opensm
  stop_server
)

passes_flows() {
  local flow
  for flow in c "$@"; do
    expect_status 0 on 'node5 mlx5_0' osmtest -f "$flow" -w 1 -l osmtest.log
    expect_text out 'OSMTEST: TEST .* PASS'
  done
  expect_equal "$(grep -c DEFINE_NODE osmtest.dat)" 14 "nodes in the inventory"
}

# saquery does not repeat a lost request, so it may fail. It may never print a part of the table.
lists_nodes() { on 'node5 mlx5_0' saquery -t 7000 NR >nodes.out 2>&1; }
table_survives_loss() {
  act lose 5%
  await lists_nodes
  expect_equal "$(grep -c NodeRecord nodes.out)" 14 "node records with loss"
}

runs=()
in_own_fabric all passes_flows a & runs+=($!)
in_own_fabric validate passes_flows v e m & runs+=($!)
in_own_fabric services passes_flows s & runs+=($!)
in_own_fabric loss table_survives_loss & runs+=($!)
failed=0
for run in "${runs[@]}"; do wait "$run" || failed=1; done
((failed == 0)) || die "see above"

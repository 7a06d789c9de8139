#!/usr/bin/env bash
# Installs weft, builds the examples against what was installed, and runs them on the simulator.
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/../system/lib.sh"

cmake --install "$build" --prefix "$scratch/staged" >/dev/null
mv staged prefix # nothing installed may depend on where
PATH=$scratch/prefix/bin:$PATH
cp -r "$project/examples" source
cmake -S source -B examples -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix" >/dev/null
cmake --build examples >log || die "$(cat log)"

read -ra flags < <(PKG_CONFIG_PATH=$(dirname "$(find prefix -name weft-mad.pc)") \
  pkg-config --cflags --libs weft-mad)
"${CXX:-c++}" -std=c++20 source/blocking_query.cpp "${flags[@]}" -o by_pkg_config

weft sim serve fat-tree:radix=36,leaves=36 --socket socket >serve.log 2>&1 &
await_text serve.log ready
# Jobs are started without this function, so that the clean-up knows their processes.
on() { weft sim exec --socket socket --node "$1 mlx5_0" -- "${@:2}"; }
OSM_CACHE_DIR=. OSM_TMP_DIR=. weft sim exec --socket socket -- opensm -f sm.log -d2 >/dev/null &
await_text sm.log 'SUBNET UP'

for program in examples/blocking_query ./by_pkg_config; do
  expect_status 0 on node5 $program
  expect_text out '^this is node5 mlx5_0$'
  expect_text out '^the path to the manager runs at [0-9]+ Gb/s$'
done

# 648 hosts, 36 leaves and 18 spines, with every port cabled.
expect_status 0 on node5 examples/concurrent_queries
expect_text out '^2592 ports asked, 2592 active, 0 failed$'

weft sim exec --socket socket --node "node600 mlx5_0" -- examples/vendor_server >server.log &
await_text server.log 'serving at LID'
expect_status 0 on node5 examples/vendor_client "$(awk '{ print $NF }' server.log)"
expect_text out '^1000000 bytes came back intact$'

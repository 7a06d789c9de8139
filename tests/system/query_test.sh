#!/usr/bin/env bash
# weft query beside the stock tools, with OpenSM as the SA: on weft's simulator, then on ibsim.
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"

# A preloaded simulator comes before the sanitizer's runtime, and ibsim's reads beyond its buffer.
export ASAN_OPTIONS=verify_asan_link_order=0:replace_intrin=0
export OSM_CACHE_DIR=$scratch OSM_TMP_DIR=$scratch IBSIM_SOCKNAME=weft-query-$$
shape=fat-tree:radix=8,leaves=4

# ours FILTER ARGUMENT...
ours() { "${on[@]}" weft query --json "${@:2}" | jq -r "$1"; }
# stock FIELD COMMAND...
stock() { "${on[@]}" "${@:2}" 2>/dev/null | sed -nE "s/^\s*$1:?\.+//p"; }

agrees_with_the_stock_tools() {
  local leaf
  expect_equal "$(ours .node_guid NodeInfo)" "$(stock Guid smpquery -D NodeInfo 0)" "own GUID"
  expect_equal "$(ours .node_guid nodeinfo --path 0,1,5)" \
    "$(stock Guid smpquery -D NodeInfo 0,1,5)" "a spine's GUID"
  leaf=$(ours .lid PortInfo --path 0,1)
  expect_equal "$leaf" "$(stock Lid smpquery -D PortInfo 0,1 0)" "the leaf's LID"
  expect_equal "$(ours .text NodeDescription --lid "$leaf")" leaf0 "the leaf's name"
  expect_equal "$(ours .state PortInfo --lid "$leaf" -m 3)" Active "a port's state"
  expect_equal "$(ours .port_select PortCounters --lid "$leaf" port_select=3)" 3 "the counters' port"
  expect_equal "$(ours .port_select PortCounters --lid "$leaf" -m 3)" 3 "the counters' port, by -m"
  expect_equal "$(ours 'del(.counter_select2) | length' PortCountersExtended --lid "$leaf" -m 3)" \
    "$("${on[@]}" perfquery -x "$leaf" 3 | grep -vcE '^#|CounterSelect2|QP1Dropped')" "extended counters"
  expect_text <("${on[@]}" weft query LinearForwardingTable --lid "$leaf" -m 1) '^  entries 64-71 '
  expect_equal "$(ours '.[].lid' NodeRecord description=leaf0)" "$leaf" "the leaf's record"
  expect_equal "$(ours '.[].dgid' PathRecord slid="$leaf" dlid="$leaf")" \
    "$(stock dgid saquery PR --slid "$leaf" --dlid "$leaf")" "the path's GID"
}

on=(timeout 60 weft sim exec --socket socket --node "node1 mlx5_0" --)
weft sim serve $shape --socket socket >serve.log 2>&1 &
await_text serve.log ready
expect_status 1 "${on[@]}" weft query NodeRecord
expect_text err 'the port is not active; start a subnet manager'
echo "Default=0x7fff, ipoib : ALL=full ;" >partitions.conf
weft sim exec --socket socket -- opensm -P partitions.conf -f sm.log -d2 >/dev/null &
await_text sm.log 'SUBNET UP'
agrees_with_the_stock_tools

echo 0x1 >sa.key
for record in NodeRecord:NR PortInfoRecord:PIR SwitchInfoRecord:SWIR LinkRecord:LR \
  SMInfoRecord:SMIR GUIDInfoRecord:GIR LinearForwardingTableRecord:LFTR P_KeyTableRecord:PKTR \
  SLtoVLMappingTableRecord:SL2VL VLArbitrationTableRecord:VLAR; do
  wanted=$("${on[@]}" saquery --smkey 1 "${record#*:}" | grep -cE 'Record dump:|Record:$') ||
    die "saquery shows no ${record%:*}"
  expect_equal "$(ours length "${record%:*}" --key-file sa.key)" "$wanted" "$record"
done
expect_equal "$(ours '.[].mgid' MCMemberRecord)" "$(stock MGID saquery MCMR)" "the broadcast group"
expect_equal "$(ours length PortInfoRecord --library-rmpp)" "$(ours length PortInfoRecord)" "own RMPP"
expect_equal "$(ours length NodeRecord node_type=switch)" 6 "switches"
expect_equal "$(ours length NodeRecord lid=999)" 0 "an empty table"
expect_equal "$(ours .sm_key SMInfo --path 0,1,1)" null "a key"

gid=$(ours '.[0].sgid' PathRecord slid=1 dlid=1)
# OpenSM reads 11 GIDs at most.
mapfile -t destinations < <(ours '.[:10][] | "dgid=" + .dgid' PathRecord slid=1)
for rmpp in --modifier=0 --library-rmpp; do
  expect_equal "$(ours length MultiPathRecord "$rmpp" sgid="$gid" "${destinations[@]}" \
    path_count=100)" 10 "paths by a double-sided transfer"
done

expect_status 0 "${on[@]}" "$build/tests/opensm_tests"

expect_status 0 "${on[@]}" weft query SwitchInfo --path 0,1
expect_text out '^  linear_fdb_top +22$'
expect_status 1 "${on[@]}" weft query PortInfo --path 0,1 -m 99
expect_text err 'PortInfo from path 0,1: refused with status 0x001c'

expect_status 0 weft query NodeDescription --path 0,1 --sim $shape --loss 0.3
expect_text out 'leaf0'
expect_status 1 weft query NodeInfo --path 0,1,77 --sim $shape
expect_text err 'NodeInfo from path 0,1,77: no answer'
for bad in "" Nonsense "NodeInfo --path 1,2" "NodeInfo --lid 65535" "NodeInfo --modifier x" \
  PortCounters "NodeRecord --lid 1" "NodeRecord colour=red" "NodeRecord lid=70000" \
  "NodeInfo --key-file missing" "NodeInfo --capture missing/file" "NodeInfo --node nobody"; do
  read -ra words <<<"$bad"
  expect_status 2 weft query "${words[@]}" --sim $shape
  expect_equal "$(wc -l <err)" 1 "lines of complaint about '$bad'"
done

weft route $shape --out routed >/dev/null 2>&1
mkfifo console
exec 3<>console
ibsim -s routed/fabric.net <console >ibsim.log 2>&1 &
await_text ibsim.log 'sim>'
host=$(grep -m 1 -oP 'H-\w+(?="\s+# "node1 )' routed/fabric.net)
ibsim-run opensm -f ibsim-sm.log -d2 >/dev/null 2>&1 &
await_text ibsim-sm.log 'SUBNET UP'
on=(env SIM_HOST="$host" timeout 60 ibsim-run)
agrees_with_the_stock_tools
# ibsim cuts a table short, and saquery then shows one node of 22 without a word.
expect_status 1 "${on[@]}" weft query NodeRecord
expect_text err 'malformed reply'
expect_status 2 "${on[@]}" weft query NodeInfo --guid 0x1234
expect_text err 'there is no port with GUID 0x0000000000001234; choose one of ibsim0 port 1'

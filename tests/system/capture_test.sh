#!/usr/bin/env bash
# Wireshark reads from a capture what weft says that it sent.
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/lib.sh"

export ASAN_OPTIONS=verify_asan_link_order=0
shape=fat-tree:radix=8,leaves=4
fields=(_ws.malformed _ws.expert infiniband.{lrh.vl,bth.destqp,mad.{method,attributemodifier}}
  infiniband.{nodeinfo.nodeguid,portinfo.portstate,linearforwardingtable.port}
  infiniband.{rmpp.{segmentnumber,payloadlength,newwindowlast},sa.smkey,smplid.mkey})

# Turns NAME.pcap into NAME.json: one object for each packet, with the last part of each field's
# name as the key.
dissect() {
  tshark -r "$1.pcap" -T json "${fields[@]/#/-e}" 2>/dev/null |
    jq 'map(._source.layers | with_entries(.key |= sub(".*[.]"; "") |
          .value |= if length == 1 then .[0] else . end))' >"$1.json"
  # Wireshark reads each segment as if a record began there, and frowns at the names in later ones.
  expect_equal "$(jq 'length > 0 and all(.method and (.malformed | not) and
    ((.expert | not) or .segmentnumber > "0x00000001"))' "$1.json")" true "$1 is well formed"
}

expect_status 0 weft sm --sim $shape --once --capture up.pcap --dump-dir dump
dissect up
expect_equal "$(jq -r '"\(map(select(.method == "0x01")) | length) reads, " +
  "\(map(select(.method == "0x02")) | length) writes"' up.json)" \
  "$(grep -oE '[0-9]+ reads, [0-9]+ writes' out)" "SMPs"
expect_equal "$(jq 'all(.vl == "0x0f" and .destqp == "0x000000")' up.json)" true "lane and queue pair"
expect_equal "$(jq -r '.[] | select(.method == "0x81").nodeguid // empty' up.json | sort -u)" \
  "$(grep -oP '"[SH]-\K\w+' dump/fabric.net | sed 's/^/0x/' | sort -u)" "node GUIDs"
expect_equal "$(jq 'map(select(.method == "0x02" and .portstate == "0x04" and
  (.attributemodifier | endswith("00") | not))) | length' up.json)" \
  64 "ends of links made Active"
# Each switch's table fits one block, which starts with LID 0.
expect_equal "$(jq -r '.[] | select(.method == "0x02" and .port).port[1:23] | join(" ")' up.json |
  xargs printf '%03d\n' | xargs -n 22 | sort)" \
  "$(awk '/^0x/ { print $2 }' dump/opensm-lfts.dump | xargs -n 22 | sort)" "forwarding tables"

weft sim serve $shape --socket socket --capture fabric.pcap >serve.log 2>&1 &
server=$!
await_text serve.log ready
OSM_CACHE_DIR=. OSM_TMP_DIR=. weft sim exec --socket socket -- opensm -f sm.log -d2 >/dev/null &
await_text sm.log 'SUBNET UP'
query=(weft sim exec --socket socket --node "node1 mlx5_0" -- weft query --json --key-file key)

# 22 records of 112 bytes take 13 segments, each of which repeats 20 bytes of header.
echo 1 >key
expect_status 0 "${query[@]}" NodeRecord --capture kernel.pcap
expect_status 0 "${query[@]}" NodeRecord --capture library.pcap --library-rmpp
for rmpp in kernel library; do
  dissect $rmpp
  jq 'map(select(.method == "0x92"))' $rmpp.json >segments.json
  expect_equal "$(jq -r '.[].segmentnumber' segments.json | xargs printf '%d ')" \
    "$(seq -s ' ' 13) " "segments"
  expect_equal "$(jq -r '(first, last).payloadlength' segments.json | xargs printf '%d ')" \
    "$((22 * 112 + 13 * 20)) $((22 * 112 - 12 * 200 + 20)) " "payload lengths"
  expect_equal "$(jq -r first.nodeguid segments.json)" "$(jq -r first.node_info.node_guid out)" \
    "the first record"
  expect_equal "$(jq -r '.[].smkey // empty' $rmpp.json | sort -u)" 0x0000000000000000 "SA keys"
done
expect_equal "$(jq -r '.[] | select(.newwindowlast) | .segmentnumber, .newwindowlast' library.json |
  xargs printf '%d ')" "1 33 13 33 " "acknowledgements"

expect_status 0 "${query[@]}" NodeInfo --lid 1 --capture keyed.pcap
dissect keyed
expect_equal "$(jq -r '.[].mkey' keyed.json | sort -u)" 0x0000000000000000 "M_Keys"

# The simulator's own capture has every node's packets, with the kernel's acknowledgements.
kill "$server"
wait "$server"
dissect fabric
expect_equal "$(jq 'any(.newwindowlast == "0x00000041") and any(.portstate == "0x04")' fabric.json)" \
  true "the fabric's capture"
expect_equal "$(jq -r '.[] | .mkey, .smkey | values' fabric.json | sort -u)" 0x0000000000000000 "its keys"

#!/usr/bin/env bash
# saquery against OpenSM and against weft, with the same cabling, LIDs, routes and policy.
# What is left out of the comparison is in docs/administration.md, under "Differences from OpenSM".
# shellcheck source=tests/system/sa_lib.sh
source "$(dirname "$0")/sa_lib.sh"
build_sa_send

key=0x123456789
weft route fat-tree:radix=4,pods=2 --out plan >/dev/null
fabric=$scratch/plan/fabric.net
mapfile -t hosts < <(sed -nE 's/^Ca\s+[0-9]+ "(H-[0-9a-f]+)".*/\1/p' "$fabric")
mapfile -t guids < <(sed -nE 's/^\[1\]\(([0-9a-f]+)\).*/0x\1/p' "$fabric")
mapfile -t lids < <(sed -nE 's/^\[1\]\(.*# lid ([0-9]+) .*/\1/p' "$fabric")
cat >partitions.conf <<EOT
Default=0x7fff, ipoib : ALL=limited, ALL_SWITCHES=full, SELF=full, ${guids[7]}=full;
red=0x10, ipoib, sl=1 : ${guids[0]}=full, ${guids[1]}=full, ${guids[2]}=full, ${guids[3]}=limited;
blue=0x20, sl=2 : ${guids[0]}=full, ${guids[4]}=full, ${guids[5]}=full, ${guids[6]}=limited;
EOT
cat >opensm.conf <<EOT
sa_key $key
partition_config_file $scratch/partitions.conf
qos TRUE
qos_sl2vl 0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3
qos_vlarb_low 0:64,1:32,2:16,3:8
qos_vlarb_high 3:4
EOT

# A record to a line, sorted, without the fields that match the pattern.
flatten() {
  awk -v skip="$1" '/^[A-Za-z]/ && /dump|^SA Class/ { print record; record = "" }
    $0 !~ skip { gsub(/[ \t]+/, " "); record = record $0 }
    END { print record }' | sed -E 's/\.{2,}/=/g; /^$/d' | sort
}

# ask NAME NODE SKIPPED_FIELDS SAQUERY_ARGUMENT...
ask() {
  on "$2" saquery -t 5000 "${@:4}" | flatten "$3" >"answers/$1"
  [[ -s answers/$1 ]] || die "$PWD: no records from saquery ${*:4}"
}

prepare() {
  weft sim 'do' degrade "${hosts[2]}" 1 4xQDR
  weft sim 'do' degrade leaf3 3 4xFDR
  mkdir answers
} >/dev/null

join_red() {
  on "${hosts[$1]}" "$scratch/sa_send" 2 0x38 0x10083 \
    "ff12401b80100000 00000000ffffffff fe80000000000000 $(printf %016x "${guids[$1]}")
     00000000 00000000 8010 0000 00000000 01" >/dev/null
}

ask_everything() {
  local me=${hosts[0]} tenant=${hosts[1]} none='^$' record
  # Before there is an alias GUID, for which OpenSM would list paths too.
  ask PR "$me" "$none" --smkey $key PR
  ask tenant-PR "$tenant" "$none" PR --slid "${lids[1]}"
  ask small-mtu "$me" "$none" PR --slid "${lids[0]}" --mtu 0x44
  ask fast "$me" "$none" PR --slid "${lids[0]}" --rate 0x0c

  register "$tenant"
  join_red 1
  join_red 2
  await multicast_is_routed
  ask alias-PR "$me" "$none" PR --slid "${lids[2]}" --dgid fe80::a:11a5 --smkey $key
  for record in NR LR LFTR MFTR PKTR SL2VL VLAR GIR SR IIR MCMR; do
    ask "$record" "$me" "$none" --smkey $key $record
  done
  ask PIR "$me" 'LocalPhysErr|OverrunErr|LocalPort' --smkey $key PIR
  ask SWIR "$me" MulticastFDBTop SWIR
  ask SMIR "$me" ActCount SMIR
  ask CPI "$me" 'Capability mask|Response time' CPI
  ask managers "$me" "$none" -s
  ask groups "$me" "$none" -g
  for record in NR GIR SR IIR; do ask "tenant-$record" "$tenant" "$none" $record; done
}

multicast_is_routed() {
  on "${hosts[0]}" saquery --smkey $key MFTR >tables
  grep -q dump tables
}

start_fabric weft "$fabric"
prepare
start_weft -F ../opensm.conf --dump-dir dump
ask_everything

start_fabric opensm "$fabric"
prepare
OSM_CACHE_DIR=$PWD OSM_TMP_DIR=$PWD weft sim exec -- opensm -F ../opensm.conf -f stdout -d2 \
  -R file -U ../weft/dump/opensm-lfts.dump >sm.log 2>&1 &
await_text sm.log 'SUBNET UP'
ask_everything
{ kill -9 $! && wait $!; } 2>/dev/null || true

cd "$scratch"
# OpenSM sends the block number of a P_Key table in the wrong byte order.
sed -Ei 's/Block=256/Block=1/; s/Block=512/Block=2/; s/Block=768/Block=3/' weft/answers/PKTR
# OpenSM leaves out the cables of hosts that are full members of no partition.
sed -Ei "/LID=(${lids[3]}|${lids[6]})\\b/d" weft/answers/LR
# weft also lists the empty blocks of switches that are on no multicast tree.
sed -Ei '/Port Mask( 0xc0.. 0x0000)+ ?$/d' weft/answers/MFTR opensm/answers/MFTR
diff -r opensm/answers weft/answers >differences || die "the answers differ:"$'\n'"$(head -n 20 differences)"

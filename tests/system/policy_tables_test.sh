#!/usr/bin/env bash
# The same files must give the same tables under weft as under OpenSM, as smpquery reads them,
# on weft's simulator and on ibsim.
#
# To compare files of your own: policy_tables_test.sh OPENSM_CONF PARTITIONS_CONF
own_files=()
for file in "$@"; do own_files+=("$(realpath "$file")"); done
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

export IBSIM_SOCKNAME=weft-policy-$$ OSM_TMP_DIR=$scratch
export ASAN_OPTIONS=verify_asan_link_order=0:replace_intrin=0:detect_leaks=0
ibsim_shim=$(echo /usr/lib/*/umad2sim/libumad2sim.so)
[[ -f $ibsim_shim ]] || die "ibsim's library is not installed"

weft route fat-tree:radix=4,leaves=2 --out saved >/dev/null
mapfile -t host < <(sed -nE 's/^\[1\]\(([0-9a-f]+)\).*/0x\1/p' saved/fabric.net)
mkfifo console
exec 3<>console

start_simulator() {
  rm -rf simulator.log state
  mkdir state
  if [[ $1 == ibsim ]]; then
    ibsim -s saved/fabric.net <console >simulator.log 2>&1 &
    attach=(env "LD_PRELOAD=$ibsim_shim" "SIM_HOST=$(grep -m1 -oP '^Ca.*?"\K[^"]+' saved/fabric.net)")
  else
    weft sim serve saved/fabric.net --socket sim.sock >simulator.log 2>&1 &
    attach=(weft sim exec --socket sim.sock --)
  fi
  simulator=$!
  await_text simulator.log 'sim>|ready'
}

stop_simulator() {
  kill "$simulator"
  wait "$simulator" || true
}

# run_manager NAME OPTIONS PARTITIONS
run_manager() {
  if [[ $1 == weft ]]; then
    expect_status 0 "${attach[@]}" weft sm --once --state-dir state -Q -F "$2" -P "$3"
    # The switches of ibsim store P_Keys, but say that they cannot enforce them.
    [[ ${attach[0]} == weft || ${#own_files[@]} != 0 ]] || expect_text err '2 switches cannot enforce partitions'
    return
  fi
  # OpenSM folds its lane tables to the lanes that a link had before it set the link up, and puts
  # that right in its second sweep.
  for _ in first second; do
    OSM_CACHE_DIR=state expect_status 0 timeout 60 "${attach[@]}" \
      opensm -F "$2" --once -Q -P "$3" -f stdout --dump_files_dir "$scratch"
    expect_text out 'SUBNET UP'
  done
}

# For each cabled port and each port 0. A switch port that cannot enforce P_Keys gets none from weft.
read_tables() {
  # shellcheck disable=SC2016
  "${attach[@]}" bash -c '
    ibnetdiscover -p | awk "/ - / { print \$4, \$3, \$2, \$1; if (\$1 == \"SW\") print \$4, 0, \$2, \$1 }" |
      sort -u | while read -r guid port lid type; do
        for table in PKeys SL2VL VLArb PortInfo; do
          [[ $table$type == PKeysSW && $port != 0 && $1 == ibsim ]] && continue
          smpquery "$table" "$lid" "$port" 2>&1 |
            grep -E "^ *[0-9]+: 0x|^ports|^VL |^WEIGHT|^PartEnforce|^VLHighLimit|^OperVLs" |
            sed "s/^/$guid $port $table /"
        done
      done' - "$1" 2>/dev/null
}

# compare SIMULATOR OPTIONS PARTITIONS [takeover-only]
compare() {
  for manager in opensm weft; do
    start_simulator "$1"
    run_manager "$manager" "$2" "$3"
    read_tables "$1" >"$manager.tables"
    if [[ $manager == opensm ]]; then
      run_manager weft "$2" "$3"
      read_tables "$1" >takeover.tables
    fi
    stop_simulator
  done
  for table in PKeys SL2VL VLArb PartEnforceInb; do expect_text weft.tables "$table"; done
  [[ -n ${4:-} ]] || diff opensm.tables weft.tables || die "the tables for $2 and $3 differ on $1"
  diff opensm.tables takeover.tables || die "taking over from OpenSM changed tables on $1"
  echo "$1: $(wc -l <weft.tables) lines of tables agree"
}

if ((${#own_files[@]} == 2)); then
  compare weft "${own_files[@]}"
  compare ibsim "${own_files[@]}"
  exit
fi

cat >partitions.conf <<EOF
Default=0x7fff, ipoib : ALL, ALL_SWITCHES=full, SELF=full ;
storage=0x8010, ipoib, sl=1, defmember=full : ${host[1]}, ${host[2]}=limited ;
backup = 0x200 : ALL_CAS, ${host[3]}=both ;
compute=0x0003, indx0 :
  mgid=ff12::1, Q_Key=0x1234
  ${host[2]}=full, ${host[3]} ;
scratch : ${host[1]}=full, ALL_SWITCHES ;
EOF
cat >lanes.conf <<'EOF'
qos_sl2vl 0,1,2,3,4,5,6,7,15,15,0,1,2,3,9,14
qos_high_limit 4
qos_vlarb_high 0:32,1:8
qos_ca_vlarb_low 1:64,2:128,3:192,7:16
qos_ca_sl2vl 0,1,2,3,3,2,1,0,15
qos_swe_high_limit 255
EOF
cat >both.conf <<'EOF'
allow_both_pkeys TRUE
part_enforce in
max_op_vls 2
EOF

compare weft lanes.conf partitions.conf
expect_text weft.tables ' 0: 0x8003 0x0200 0x0010 0x7fff 0x0000'
# With both memberships, OpenSM leaves index 0 free on limited members of the default partition.
compare ibsim both.conf partitions.conf takeover-only
echo "Default : ALL=full ;" >>partitions.conf
compare ibsim both.conf partitions.conf

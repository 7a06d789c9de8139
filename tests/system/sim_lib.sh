# shellcheck shell=bash
# For tests that run programs on weft's simulator.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

export WEFT_SIM_SOCKET=$scratch/sim.sock OSM_CACHE_DIR=$scratch OSM_TMP_DIR=$scratch

# serve FABRIC [OPTION...]: sets $server.
serve() {
  rm -f serve.log
  weft sim serve "$@" --socket "$WEFT_SIM_SOCKET" >serve.log 2>&1 &
  server=$!
  await_text serve.log ready
}

# The server must end well, which under a sanitizer also means without leaks.
stop_server() {
  kill "$server"
  wait "$server" || die "the server failed:"$'\n'"$(tail -n 40 serve.log)"
  [[ ! -e $WEFT_SIM_SOCKET ]] || die "the server left its socket"
}

# on NODE COMMAND...
on() {
  timeout 120 weft sim exec --node "$1" -- "${@:2}"
}

# act ACTION...
act() {
  weft sim "do" "$@"
}

# start_opensm [OPTION...]: on the first host; sets $opensm.
start_opensm() {
  rm -f opensm.log
  : >>opensm.conf
  weft sim exec -- opensm -F opensm.conf -f opensm.log -d2 --dump_files_dir . "$@" >opensm.out 2>&1 &
  opensm=$!
  await_text opensm.log 'SUBNET UP'
}

stop_opensm() {
  kill -9 "$opensm"
  wait "$opensm" 2>/dev/null || true
}

# Two switches with a double trunk, four hosts, one of them on both switches, and a router.
write_small_fabric() {
  cat <<'END'
caguid=0x100
Ca 1 "H-0000000000000100" # "manager"
[1](101) "S-0000000000000a00"[1] # lid 1 lmc 0 "left" lid 10 4xHDR

caguid=0x200
Ca 2 "H-0000000000000200" # "alice"
[1](201) "S-0000000000000a00"[2] # lid 2 lmc 0 "left" lid 10 4xEDR
[2](2ff) "S-0000000000000b00"[2] # lid 3 lmc 0 "right" lid 11 2xHDR

caguid=0x300
Ca 1 "H-0000000000000300" # "bob"
[1](301) "S-0000000000000b00"[1] # lid 4 lmc 0 "right" lid 11 4xEDR

caguid=0x400
Ca 1 "H-0000000000000400" # "carol"
[1](401) "S-0000000000000b00"[3] # lid 5 lmc 0 "right" lid 11 4xQDR

rtguid=0x500
Rt 1 "R-0000000000000500" # "gateway"
[1](501) "S-0000000000000a00"[3] # lid 6 lmc 0 "left" lid 10 4xFDR

vendid=0x2c9
devid=0xd2f0
switchguid=0xa00(a00)
Switch 8 "S-0000000000000a00" # "left" enhanced port 0 lid 10 lmc 0
[1] "H-0000000000000100"[1](101) # "manager" lid 1 4xHDR
[2] "H-0000000000000200"[1](201) # "alice" lid 2 4xEDR
[3] "R-0000000000000500"[1](501) # "gateway" lid 6 4xFDR
[7] "S-0000000000000b00"[7] # "right" lid 11 4xHDR
[8] "S-0000000000000b00"[8] # "right" lid 11 4xFDR10

vendid=0x2c9
devid=0xd2f0
switchguid=0xb00(b00)
Switch 8 "S-0000000000000b00" # "right" base port 0 lid 11 lmc 0
[1] "H-0000000000000300"[1](301) # "bob" lid 4 4xEDR
[2] "H-0000000000000200"[2](2ff) # "alice" lid 3 2xHDR
[3] "H-0000000000000400"[1](401) # "carol" lid 5 4xQDR
[7] "S-0000000000000a00"[7] # "left" lid 10 4xHDR
[8] "S-0000000000000a00"[8] # "left" lid 10 4xFDR10
END
}

# A host with a subnet on each of its ports, and on each subnet one switch and one more host.
write_two_subnets() {
  cat <<'END'
caguid=0x100
Ca 2 "H-0000000000000100" # "both"
[1](101) "S-0000000000000a00"[1]
[2](102) "S-0000000000000b00"[1]

caguid=0x200
Ca 1 "H-0000000000000200" # "compute"
[1](201) "S-0000000000000a00"[2]

caguid=0x300
Ca 1 "H-0000000000000300" # "storage"
[1](301) "S-0000000000000b00"[2]

switchguid=0xa00
Switch 4 "S-0000000000000a00" # "first"
[1] "H-0000000000000100"[1](101)
[2] "H-0000000000000200"[1](201)

switchguid=0xb00
Switch 4 "S-0000000000000b00" # "second"
[1] "H-0000000000000100"[2](102)
[2] "H-0000000000000300"[1](301)
END
}

build_ask_manager() {
  cc -o ask_manager "$project/tests/system/ask_manager.c" -libumad
}

# has_lines FILE PATTERN COUNT: at least that many.
has_lines() { (($(grep -acE -- "$2" "$1") >= $3)); }

# has_follower STATE_DIR: that manager shows a standby that follows the journal.
has_follower() { [[ $(weft status --state-dir "$1" --json 2>/dev/null) == *'"following"'* ]]; }

#!/usr/bin/env bash
# A bring-up on ibsim, read back with the stock tools: none of the judges here is ours.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

export IBSIM_SOCKNAME=weft-test-$$
shim=$(echo /usr/lib/*/umad2sim/libumad2sim.so)
[[ -f $shim ]] || die "ibsim's library is not installed"
export ASAN_OPTIONS=verify_asan_link_order=0:replace_intrin=0:detect_leaks=0

on_ibsim() { LD_PRELOAD=$shim timeout 60 "$@" 2>/dev/null; }

# start_manager NAME: leaves its process in $manager.
start_manager() {
  LD_PRELOAD=$shim weft sm --state-dir state --dump-dir dump --json >"$1.out" 2>"$1.err" &
  manager=$!
  await_text "$1.out" 'SUBNET UP'
}

has_sweeps() { (($(wc -l <"$1.out") >= $2)); }

start_ibsim() {
  rm -f console ibsim.log
  mkfifo console
  exec 3<>console
  ibsim -s "$1" <console >ibsim.log 2>&1 &
  simulator=$!
  await_text ibsim.log 'sim>'
}

lids() { on_ibsim ibnetdiscover -p | awk '{ print $4, $2 }' | sort -u; }

weft route fat-tree:radix=8,pods=3,fail=5 --out saved >/dev/null
sed -E 's/lid [0-9]+/lid 0/g' saved/fabric.net >blank.net
start_ibsim blank.net
start_manager first

on_ibsim iblinkinfo -l >links
expect_equal "$(grep -c 'Active/ *LinkUp' links)" "$(grep -c '^\[' blank.net)" "Active ports"
expect_no_text links 'Initialize|Armed'
on_ibsim sminfo >sminfo.out
expect_text sminfo.out 'state 3 SMINFO_MASTER'

lids >before
expect_equal "$(cut -d' ' -f2 before | sort -u | grep -cvx 0)" "$(grep -cE '^(Ca|Switch)' blank.net)" "LIDs"
read -r near far < <(on_ibsim ibnetdiscover -p | awk '$1 == "CA" { print $2 }' | sort -n | sed -n '1p;$p' | xargs)
on_ibsim ibtracert "$near" "$far" >trace
expect_text trace "^To ca .* lid $far-$far"
on_ibsim smpquery PKeys "$far" >keys
expect_text keys '0: 0xffff 0x0000'

on_ibsim ibnetdiscover >found.net
on_ibsim dump_fts >found.fts
expect_status 0 weft check found.net found.fts
expect_status 0 weft check dump/fabric.net dump/opensm-lfts.dump

kill -HUP "$manager"
await has_sweeps first 2
expect_equal "$(tail -n 1 first.out | jq .smps.writes)" 0 "writes of a second sweep"

awk '/^Switch/ { name = $3 } name && /^\[.*"S-/ { print "Unlink " name $1; exit }' blank.net >&3
await has_sweeps first 3
expect_text first.err 'The link from .* went down'
expect_status 0 on_ibsim weft check

expect_status 2 env LD_PRELOAD="$shim" weft sm --state-dir state
expect_text err 'another manager is using the state folder'

# The manager is killed and the fabric loses power. It comes back without its last host, whose
# LID the others must not close up over.
kill -9 "$manager" "$simulator"
wait "$manager" "$simulator" 2>/dev/null || true
start_ibsim blank.net
last=$(awk '/^Ca/ { name = $3 } END { print name }' blank.net)
echo "Unlink $last" >&3
start_manager second
echo "ReLink $last" >&3
await has_sweeps second 2
lids >after
diff before after || die "LIDs changed over a power cycle"

kill -TERM "$manager"
wait "$manager" || die "SIGTERM gave exit status $?"

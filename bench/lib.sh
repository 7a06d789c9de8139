# shellcheck shell=bash
# Sourced by every section. A section takes fabric files as arguments, and prints JSON lines.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tests/system/sim_lib.sh"
shopt -s inherit_errexit
export LC_ALL=C IBSIM_SOCKNAME=weftbench$$ WEFT_TALLY=$scratch/tally
PATH=$build/bench:$PATH
counter=$build/bench/libsmp_counter.so

# sized FULL SMALL: the second under bench/run --small.
sized() {
  if ((${WEFT_BENCH_SMALL:-0})); then echo "$2"; else echo "$1"; fi
}

largest_tree() { sized fat-tree:radix=64,pods=44 fat-tree:radix=16,pods=8; }

progress() { echo "   $*" >&2; }

calculate() { jq -n "$1"; }

# record KEY=VALUE...: prints one result, with numbers as numbers.
record() {
  jq -nc '$ARGS.positional | map(capture("(?<key>[^=]+)=(?<text>.*)")
    | {(.key): (.text | if test("^([-+.e0-9]+|true|false|null)$") then fromjson else . end)})
    | add' --args "$@"
}

# label KEY=VALUE...: adds these to each result on standard input.
label() { jq -c --argjson labels "$(record "$@")" '$labels + .'; }

# describe FABRIC: prints the labels that the tables know it by.
describe() {
  { weft check "$1" --json || (($? == 1)); } |
    jq -c --arg fabric "${1##*/}" '{$fabric, hosts, switches}'
}

# about FABRIC: labels each result on standard input with the fabric.
about() { jq -c --argjson labels "$(describe "$1")" '$labels + .'; }

peak_mib() { awk '/^VmHWM/ { print $2 / 1024 }' "/proc/$1/status"; }

cpu_seconds() {
  awk -v ticks="$(getconf CLK_TCK)" '{ sub(/.*\) /, ""); print ($12 + $13) / ticks }' "/proc/$1/stat"
}

stamp_lines() {
  local line
  while IFS= read -r line; do
    local time=$EPOCHREALTIME
    # A manager goes on sending after this line, so its count is kept at once.
    [[ $line != *'SUBNET UP'* ]] || cp "$WEFT_TALLY" tally-when-up
    printf '%s %s\n' "$time" "$line"
  done
}

# launch LOG COMMAND...: sets $pid and $launched. Each line of the log starts with its time, so
# that waiting can be lazy and take no processor from what is measured.
launch() {
  rm -f "$1"
  launched=$EPOCHREALTIME
  "${@:2}" <&0 > >(stamp_lines >"$1") 2>&1 &
  pid=$!
}

stop() {
  kill -9 "$@" 2>/dev/null || true
  wait "$@" 2>/dev/null || true
}

# wait_until PID LOG COMMAND...: until the command succeeds, while that process lives.
wait_until() {
  local deadline=$((SECONDS + ${patience_s:-600}))
  until "${@:3}"; do
    if ! kill -0 "$1" 2>/dev/null || ((SECONDS > deadline)); then
      die "gave up waiting for: ${*:3}"$'\n'"$(tail -n 10 "$2")"
    fi
    sleep 0.2
  done
}

# seconds_until PID LOG PATTERN [SINCE]: waits for that line. The default is since the last launch.
seconds_until() {
  wait_until "$1" "$2" grep -saq -- "$3" "$2"
  calculate "$(grep -am 1 -- "$3" "$2" | cut -d ' ' -f 1) - ${4:-$launched}"
}

# start_manager weft|opensm ATTACH [OPTION...]: from no state, with its SMPs counted, on the
# simulator that ATTACH (on_ibsim or on_weft_sim) joins. It sets $manager and writes manager.log.
start_manager() {
  rm -rf state guid2lid guid2mkey neighbors
  head -c 32 /dev/zero >"$WEFT_TALLY"
  local command=(weft sm --state-dir state)
  [[ $1 == weft ]] || command=(opensm -f stdout -d2 --maxsmps 64 -A)
  LD_PRELOAD=$counter launch manager.log "$2" "${command[@]}" -F /dev/null "${@:3}" </dev/null
  # shellcheck disable=SC2034
  manager=$pid
}

# These two replace the shell, so call them in the background or in brackets.
on_weft_sim() { exec weft sim exec -- "$@"; }

on_ibsim() {
  local library=(/usr/lib/*/umad2sim/libumad2sim.so)
  # The loader only warns of a missing library, and the command would then see real ports.
  [[ -f ${library[0]} ]] || die "ibsim's library is missing. Run scripts/setup bench."
  LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}${library[0]} exec "$@"
}

# tally FIELD: see smp_counter.cpp.
tally() {
  od -An -v -t u8 -w32 "$WEFT_TALLY" | jq -s "{smps: .[0], table_writes: .[1],
    last_table_write: (.[2] / 1e6), longest_pause: (.[3] / 1e6)}.$1"
}

has_written_more_than() { (($(tally table_writes) > $1)); }

# start_ibsim FILE: sets $simulator and $load_s. Its console reads descriptor 3.
start_ibsim() {
  [[ -p console ]] || mkfifo console
  exec 3<>console
  launch ibsim.log ibsim -s -N 60000 -S 4096 -P 400000 -L 49152 "$1" <&3
  simulator=$pid
  # shellcheck disable=SC2034
  load_s=$(seconds_until "$simulator" ibsim.log 'simulator ready')
}

# save_shape SHAPE FILE: without LIDs, as a fabric is when it is first switched on.
save_shape() {
  weft route "$1" --out routes >route.log 2>&1 || die "$(cat route.log)"
  sed -E 's/ lid [0-9]+/ lid 0/g' routes/fabric.net >"$2"
  rm -r routes
}

# time_weft_routing FABRIC
time_weft_routing() {
  for _ in 1 2 3; do
    command time -f %M -o peak_kib weft route "$1" --json 2>route.log |
      jq -c '{manager: "weft", route_s: .route_seconds}' >route.json || die "$(cat route.log)"
    label peak_mib="$(calculate "$(<peak_kib) / 1024")" <route.json
  done | about "$1"
}

# time_opensm_routing SHAPE
time_opensm_routing() {
  serve "$1" --blank
  start_manager opensm on_weft_sim -R ftree,no_fallback
  patience_s=3600 wait_until "$manager" manager.log has_written_more_than 0
  local result
  result=$(record manager=opensm route_s="$(tally longest_pause)" peak_mib="$(peak_mib "$manager")")
  stop "$manager" "$server"
  about "$1" <<<"$result"
}

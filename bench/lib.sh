# shellcheck shell=bash
# Sourced by every section. bench/run starts a section, with fabric files as its arguments.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tests/system/sim_lib.sh"
shopt -s inherit_errexit
export LC_ALL=C IBSIM_SOCKNAME=weftbench$$ WEFT_TALLY=$scratch/tally
PATH=$build/bench:$PATH
counter=$build/bench/libsmp_counter.so

# sized FULL SMALL: the second under bench/run --small.
sized() {
  if ((WEFT_BENCH_SMALL)); then echo "$2"; else echo "$1"; fi
}

largest_tree() { sized fat-tree:radix=64,pods=44 fat-tree:radix=16,pods=8; }

# The fat trees on which the two managers are compared.
compared_trees() {
  sized 'fat-tree:radix=36,leaves=36 fat-tree:radix=36,pods=6 fat-tree:radix=64,pods=4
    fat-tree:radix=36,pods=36' 'fat-tree:radix=8,pods=4 fat-tree:radix=16,leaves=16'
}

calculate() { awk "BEGIN { printf \"%.6f\\n\", ($1) }"; }

# as_json KEY=VALUE...: one object, with numbers as numbers.
as_json() {
  jq -nc '$ARGS.positional | map(capture("(?<key>[^=]+)=(?<text>.*)")
    | {(.key): (.text | if test("^(-?[0-9][.0-9]*(e[-+]?[0-9]+)?|true|false)$") then fromjson
      else . end)}) | add' --args "$@"
}

# record KEY=VALUE...: prints one sample of the current run.
record() { as_json run="${run:-1}" "$@"; }

# Makes each object on standard input a sample of the current run.
record_each() { jq -c --argjson run "${run:-1}" '{$run} + .'; }

# label KEY=VALUE...: like record_each, and adds these.
label() { jq -c --argjson labels "$(record "$@")" '$labels + .'; }

# each_run COMMAND...: a command that compares two programs runs both, so that they alternate.
each_run() {
  local run
  for ((run = 1; run <= WEFT_BENCH_RUNS; ++run)); do "$@"; done
}

# sitting FABRIC COMMAND...: unless --hosts leaves the fabric out, calls COMMAND FABRIC and keeps
# the samples that it prints. They replace the earlier ones only when all are in, so that no ratio
# mixes two sittings. $variant sets apart a fabric that the command alters.
sitting() {
  local name=${1##*/} hosts switches
  weft check "$1" --json >census.json || (($? == 1)) || die "$1 is no fabric"
  hosts=$(jq .hosts census.json)
  switches=$(jq .switches census.json)
  ((hosts >= WEFT_BENCH_MIN_HOSTS && hosts <= ${WEFT_BENCH_MAX_HOSTS:-hosts})) || return 0
  echo "   $name${variant:+, $variant}" >&2

  local processor
  processor=$(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo)
  as_json fabric="$name" variant="${variant:-}" hosts="$hosts" switches="$switches" \
    date="$(date -uI)" processor="${processor:-$(uname -m)}" cores="$(nproc)" \
    load="$(cut -d ' ' -f 1 /proc/loadavg)" >sitting.jsonl
  "${@:2}" "$1" >>sitting.jsonl
  name+=${variant:+-$variant}
  mkdir -p "$WEFT_BENCH_RESULTS"
  mv sitting.jsonl "$WEFT_BENCH_RESULTS/${name//[^[:alnum:].=+]/-}.jsonl"
}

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
  head -c 40 /dev/zero >"$WEFT_TALLY"
  local command=(weft sm --state-dir state --json)
  [[ $1 == weft ]] || command=(opensm -f stdout -d2 --maxsmps 64 -A)
  LD_PRELOAD=$counter launch manager.log "$2" "${command[@]}" -F "${options_file:-/dev/null}" "${@:3}" </dev/null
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

# tally FIELD: see smp_counter.cpp. Times are in seconds.
tally() {
  local smps table_writes last_table_write_us longest_pause_us last_key_write_us
  read -r smps table_writes last_table_write_us longest_pause_us last_key_write_us \
    < <(od -An -v -t u8 -w40 "$WEFT_TALLY")
  case $1 in
    smps) echo "$smps" ;;
    table_writes) echo "$table_writes" ;;
    last_table_write) calculate "$last_table_write_us / 1e6" ;;
    last_key_write) calculate "$last_key_write_us / 1e6" ;;
    longest_pause) calculate "$longest_pause_us / 1e6" ;;
  esac
}

has_written_more_than() { (($(tally table_writes) > $1)); }

are_hosts_settled() {
  sleep 1
  act hosts >hosts.out
}

# tuning_for MANAGER FABRIC: OpenSM routes a generated fat tree best with ftree.
tuning_for() { [[ $1 != opensm || $2 != fat-tree:* ]] || echo -R ftree; }

# Each of weft's reports of a sweep, after the time at which it was printed.
summaries() { grep -a '^[0-9.]* {"status":"SUBNET UP"' manager.log; }

summary_count() { summaries | wc -l; }

has_more_summaries_than() { (($(summary_count) > $1)); }

# phases_since SUMMARY_COUNT TIME: the phases of weft's later sweeps, summed. The rest of the time
# until the last report went outside them, mostly on the way of the trap.
phases_since() {
  local reported
  summaries | tail -n "+$(($1 + 1))" >sweeps.log
  reported=$(tail -n 1 sweeps.log | cut -d ' ' -f 1)
  cut -d ' ' -f 2- sweeps.log | jq -sc --argjson elapsed "$(calculate "$reported - $2")" '
    def sum(f): map(f) | add;
    {discover_s: sum(.seconds.discover), route_s: sum(.seconds.route),
      program_s: sum(.seconds.program), outside_s: ($elapsed - sum(.seconds.total)),
      sweep_smps: sum(.smps | add), full_sweep: any(.full_sweep)}'
}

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
  command time -f %M -o peak_kib weft route "$1" --json >route.json 2>route.log ||
    die "$(<route.log)"
  record manager=weft route_s="$(jq .route_seconds route.json)" \
    peak_mib="$(calculate "$(<peak_kib) / 1024")"
}

# compare_routing SHAPE
compare_routing() {
  serve "$1" --blank
  start_manager opensm on_weft_sim -R ftree,no_fallback
  patience_s=3600 wait_until "$manager" manager.log has_written_more_than 0
  record manager=opensm route_s="$(tally longest_pause)" peak_mib="$(peak_mib "$manager")"
  stop "$manager" "$server"
  time_weft_routing "$1"
}

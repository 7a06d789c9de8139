#!/usr/bin/env bash
# weft's simulator against ibsim: the time and memory to load FABRIC, and SMPs per second.
#
#   cmake -B build -DWEFT_BENCHMARKS=ON && cmake --build build
#   bench/sim_bench.sh FABRIC [IN_FLIGHT...]
#
# FABRIC is a file that both can read, whose first node is a host with port 1 on a switch.
fabric=$(realpath "${1:?usage: sim_bench.sh FABRIC [IN_FLIGHT...]}")
shift
(($# > 0)) || set -- 4 64
# shellcheck source=tests/system/lib.sh
source "$(dirname "$0")/../tests/system/lib.sh"
export IBSIM_SOCKNAME=weftbench$$

# load NAME PATTERN COMMAND...: leaves the server running, and the seconds in ./NAME.seconds.
load() {
  local name=$1 pattern=$2 start=$EPOCHREALTIME
  shift 2
  "$@" >"$name.log" 2>&1 <console &
  until grep -saq "$pattern" "$name.log"; do
    kill -0 $! || die "$(tail -n 5 "$name.log")"
    sleep 0.01
  done
  awk "BEGIN { print $EPOCHREALTIME - $start }" >"$name.seconds"
  awk -v name="$name" -v seconds="$(<"$name.seconds")" \
    '/VmHWM/ { printf "%s loads in %.2f s and %.0f MiB\n", name, seconds, $2 / 1024 }' /proc/$!/status
}

ratio() { awk "BEGIN { printf \"%.1f\", $1 / $2 }"; }

mkfifo console
exec 3<>console
load weft ready weft sim serve "$fabric" --socket sim.sock
load ibsim 'sim>' ibsim -s -N 60000 -S 4096 -P 400000 -L 49152 "$fabric"
echo "weft loads $(ratio "$(<ibsim.seconds)" "$(<weft.seconds)") times as fast"

for in_flight in "$@"; do
  for _ in 1 2 3; do
    theirs=$(ibsim-run "$build/bench/sim_smp_bench" ibsim0 "$in_flight" 2>ibsim-run.log)
    ours=$(weft sim exec --socket sim.sock -- "$build/bench/sim_smp_bench" weftsim0 "$in_flight")
    echo "$in_flight in flight: ibsim $theirs SMPs/s, weft $ours, ratio $(ratio "$ours" "$theirs")"
  done
done

#!/usr/bin/env bash
# The preloaded library and the server, as programs and people meet them.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

descriptors() { find "/proc/$server/fd" -mindepth 1 | wc -l; }
has_descriptors() { (($(descriptors) == $1)); }

write_small_fabric >small.net
expect_status 2 weft sim exec -- true
expect_text err 'no simulator is listening on .*weft sim serve'
touch plain
expect_status 2 weft sim serve small.net --socket plain
expect_text err 'plain exists and is not a socket'
echo '1s unlink lett' >faults.txt
expect_status 2 weft sim serve small.net --socket other --scenario faults.txt
expect_text err 'faults.txt:1: .*Did you mean "left"'

# A killed server's socket is replaced; a live one's is not.
serve small.net
kill -9 "$server"
wait "$server" 2>/dev/null || true
serve small.net
idle=$(descriptors)
expect_status 2 weft sim serve small.net --socket "$WEFT_SIM_SOCKET"
expect_text err 'already listening'
expect_equal "$(stat -c %a "$WEFT_SIM_SOCKET")" 600 "the socket's mode"

expect_status 2 on carl true
expect_text err 'Did you mean "carol"'
expect_status 127 on bob no-such-program
expect_status 7 on bob sh -c 'exit 7'
for name in bob 0x300 0x301 H-0000000000000300; do
  expect_equal "$(on $name cat /sys/class/infiniband/weftsim0/node_desc)" bob "the node called $name"
done

# The tree is the simulator's by any spelling, and holds nothing else.
expect_equal "$(on alice ls /dev/infiniband | xargs)" "issm0 issm1 umad0 umad1" "alice's devices"
expect_equal "$(on alice sh -c 'cd /sys; cat class/./infiniband_mad//umad0/../umad1/port')" 2 "a relative path"
expect_equal "$(on bob sh -c 'cd /sys/class/infiniband/*/ports && cat 1/lid')" 0x4 "a path from within"
expect_equal "$(on bob realpath -e /dev/infiniband/./umad0)" /dev/infiniband/umad0 "a resolved path"
expect_status 1 on bob test -e /dev/infiniband/uverbs0
expect_status 1 on bob test -e /dev/infiniband/umad1

echo 'Default=0x7fff : ALL=full; Other=0x0005 : ALL=full;' >partitions.conf
start_opensm -P partitions.conf
stop_opensm
on bob "$build/tests/shim_client" >client.log 2>&1 || die "$(cat client.log)"
await has_descriptors "$idle"
expect_status 0 act stats
expect_text out '^agents: 0'
expect_text out '^transactions: 0'
expect_no_text "/proc/$server/maps" weft-send-ring

printf '0 unlink bob\n+10ms rename carol "carol two"\n' >faults.txt
act --scenario faults.txt
await_text serve.log 'At 0.01 s: rename carol'
expect_equal "$(on bob cat /sys/class/infiniband/weftsim0/ports/1/state)" "1: DOWN" "bob's port"

# Installed, and below a folder whose name the loader would split.
cmake --install "$build" --component program --prefix "$scratch/my prefix" >install.log
expect_status 0 "$scratch/my prefix/bin/weft" sim exec -- ls /sys/class/infiniband
expect_text out weftsim0
find "my prefix" -name libweft-shim.so -delete
expect_status 2 "$scratch/my prefix/bin/weft" sim exec -- true
expect_text err 'library is missing'
stop_server

# One step.
mkdir tmp
unset WEFT_SIM_SOCKET
export TMPDIR=$scratch/tmp
expect_status 0 weft sim run small.net --node bob -- sh -c 'ibstat; sminfo; weft sim do probe bob alice'
expect_text err 'SUBNET UP'
expect_text out 'State: Active'
expect_text out SMINFO_MASTER
expect_text out 'Delivered to alice'
SHELL=/bin/sh expect_status 5 weft sim run fat-tree:radix=4,leaves=2 <<<'exit 5'
expect_text err 'This shell is on node0'
expect_equal "$(ls tmp)" "" "what was left behind"

#!/usr/bin/env bash
# On hardware, a port's sysfs files are calls to its firmware. A manager must not depend on them.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

reads() { act stats | sed -n 's/^  on manager: //p'; }
is_calm() {
  local before
  before=$(reads)
  sleep 4
  (($(reads) == before))
}

build_ask_manager
write_small_fabric >small.net
echo 'Default=0x7fff : ALL=full;' >partitions.conf
# Reading a port's tables then takes over three seconds.
serve small.net --sysfs-time 20000
weft sim exec -- weft sm --state-dir state -P partitions.conf --counter-interval 1 -s 1 \
  --capture sm.pcap >sm.log 2>&1 &
await_text sm.log 'SUBNET UP'
await is_calm

before=$(reads)
((before > 128)) || die "only $before reads were counted"
expect_status 0 on bob ./ask_manager sa 1 12 0
expect_equal "$(reads)" "$before" "sysfs reads under a steady load, with counters and light sweeps"

# A new P_Key of its own has to be read, but SMInfo is answered meanwhile, and so is the first
# request in that partition.
on carol ./ask_manager sm 1 8 0 >waits 2>asking &
asker=$!
await_text asking answered
echo 'Default=0x7fff : ALL=full; New=0x5 : ALL=full;' >partitions.conf
weft reload --state-dir state >/dev/null
expect_status 0 on bob ./ask_manager sa 1 0 1
wait $asker || die "SMInfo went unanswered"
read -r _ longest <waits
((longest < 2000)) || die "SMInfo took $longest ms"
(($(reads) > before + 128)) || die "the manager did not read its new P_Key"

# Nor does another key in the same place go unnoticed.
await is_calm
before=$(reads)
echo 'Default=0x7fff : ALL=full; Other=0x6 : ALL=full;' >partitions.conf
weft reload --state-dir state >/dev/null
await is_calm
(($(reads) > before + 128)) || die "the manager did not read its changed P_Key"

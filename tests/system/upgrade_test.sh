#!/usr/bin/env bash
# A state folder of format 1 opens whole.
# shellcheck source=tests/system/sa_lib.sh
source "$(dirname "$0")/sa_lib.sh"

start_fabric fabric fat-tree:radix=4
echo 'Default=0x7fff, ipoib : ALL=full ; red=0x10, ipoib : ALL=full ;' >partitions.conf

# The ports get the older of the two M_Keys that the folder knows, and answer to no other.
printf 'm_key 0x1111\nm_key_protection_level 2\n' >opensm.conf
weft sim exec -- weft sm --once --state-dir other -F opensm.conf -P partitions.conf >first.log
echo 'm_key 0' >opensm.conf

mkdir -m 700 state
sqlite3 state/state.db <"$project/tests/system/format_1.sql"
lids() { sqlite3 state/state.db 'SELECT port_guid, lid FROM lids ORDER BY lid'; }
lids >before
stored=$(cksum <state/state.db)
weft sim exec -- weft sm --dry-run --state-dir state -F opensm.conf -P partitions.conf >dry.log
expect_equal "$(cksum <state/state.db)" "$stored" "the state after a dry run"

if weft sim exec -- weft sm --once --state-dir state -F opensm.conf >refused.log 2>&1; then
  die "the partition file that was in use is forgotten"
fi
expect_text refused.log 'partitions.conf was in use before'
expect_equal "$(sqlite3 state/state.db 'PRAGMA user_version')" 2 "the format"

start_weft -F opensm.conf -P partitions.conf
expect_text sm.log 'SUBNET UP: 6 switches, 8 adapters'
expect_no_text sm.log 'cannot be read'
lids | diff before - || die "the LIDs have changed"
weft status --state-dir state >shown
expect_text shown 'Drained: the switch spine1'
weft groups --state-dir state >listed
expect_text listed '0xc002 +ff12:401b:8010::1 +ipv4 .* 8 +"red"'
expect_text listed '0xc003 +ff12:401b:ffff::1 +ipv4 .* 8 +"Default"'
for record in SR IIR GIR; do
  on 'node3 mlx5_0' saquery -K --smkey "$(<state/sa_key)" $record
done >registered </dev/null
expect_text registered 'ServiceKey\.+0x0102030405060708'
expect_text registered 'trap_num\.+129'
expect_text registered '0x00000000000a11a5'

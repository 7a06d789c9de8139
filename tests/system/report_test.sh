#!/usr/bin/env bash
# A report made beside a manager on rough devices: what it hides, and that it loads back.
# shellcheck source=tests/system/ops_lib.sh
source "$(dirname "$0")/ops_lib.sh"

key=0x1122334455667788
echo $key >key
printf 'm_key %s\nm_key_protection_level 2\n' $key >opensm.conf
printf 'sm_key 0x7e11\nalice sent %s\n' $key >other.log

write_small_fabric >small.net
serve small.net --rough
act habit left refuses-lifetime ignores-unknown
manage weft sim exec -- weft sm -F opensm.conf
await_text sm.log 'refuses its LifeTimeValue'
cat sm.log other.log >all.log
report() { on manager weft report --key-file key --state-dir "$state" --log all.log "$@"; }

expect_status 0 report
expect_text out '^broken +A Get of an unknown attribute'
expect_equal "$(stat -c %a weft-report.tar.gz)" 600 "the archive's mode"
expect_status 2 report
expect_text err 'exists already'
expect_status 0 report --keep-names --out named.tar.gz
stop_manager
stop_server

tar -xzOf named.tar.gz >named
expect_text named 'alice sent \[key\]'
expect_no_text named "${key#0x}|7e11"
tar -xzf weft-report.tar.gz
cat weft-report/{status.txt,events.log,manager.log,fabric.net,tables.lfts,*.json*} >everything
expect_no_text everything "${key#0x}|7e11|alice|carol|gateway|0000000000000a00"
expect_text weft-report/manager.log 'switch-1 refuses its LifeTimeValue'
expect_equal "$(jq -r '.refusals[] | select(.setting == "switch_lifetime").first' weft-report/report.json)" \
  switch-1 "the switch that refused"
weft check weft-report/fabric.net weft-report/tables.lfts >checked || (($? == 1)) # slow links

# The same cabling, LIDs and routes come up, and the same switch refuses.
expect_status 0 weft sim run weft-report.tar.gz -- weft report --keep-names --out again.tar.gz
for file in fabric.net tables.lfts; do
  tar -xzOf again.tar.gz weft-report/$file | diff - weft-report/$file || die "$file differs"
done
expect_status 0 weft sm --sim weft-report.tar.gz --once
cat out err >both
expect_text both 'switch-1 refuses its LifeTimeValue'

# Names that only the manager knows: of a partition with no port here, and of a host that has left.
echo 'Default=0x7fff : ALL=full ; bankofx=0x6 : 0x999 ;' >partitions.conf
echo '0x300 "renamed"' >names.map
serve small.net
state=$scratch/other-state
manage weft sim exec -- weft sm -P partitions.conf --node-name-map names.map
act unlink bob
await_text sm.log 'bob.* went down'
expect_status 0 on manager weft report --state-dir "$state" --log sm.log --out absent.tar.gz
on manager weft status --state-dir "$state" >status.txt || (($? == 1))
expect_text status.txt bankofx
stop_manager
stop_server
tar -xzOf absent.tar.gz >everything
expect_no_text everything 'bankofx|bob|renamed'

# Damaged and oversized archives.
refused() {
  expect_status 2 weft sim serve bad.tar.gz --socket bad.sock
  expect_text err "^weft: bad.tar.gz: .*$1"
}
head -c 300 weft-report.tar.gz >bad.tar.gz
refused '[Tt]runcated'
tar -czf bad.tar.gz small.net
refused "not from 'weft report'"
touch empty{1..70}
tar -czf bad.tar.gz empty*
refused 'more than 64 entries'
truncate -s 300M weft-report/fabric.net
tar -czSf bad.tar.gz weft-report
refused 'fabric.net is larger than 256 MiB'

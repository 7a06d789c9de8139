#!/usr/bin/env bash
# Two tenants under a running manager: what a reload changes, and what a bad file must not.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

weft route fat-tree:radix=4,leaves=2 --out saved >/dev/null
mapfile -t host < <(sed -nE 's/^\[1\]\(([0-9a-f]+)\).*/0x\1/p' saved/fabric.net)
weft sim serve saved/fabric.net --socket sim.sock >sim.log 2>&1 &
await_text sim.log ready

manager=(weft sim exec --socket sim.sock -- weft sm --state-dir state)
talks() { weft sim "do" --socket sim.sock probe "${host[$1]}" "${host[$2]}" "pkey=$3" >fate; }
expect_barred() { expect_status 1 talks "$@"; }
writes() { weft sim "do" --socket sim.sock stats | grep -i 'sets'; }
has_lines() { (($(grep -c "$1" sm.log) >= $2)); }

echo "red=1 ${host[1]}=full, ${host[2]};" >partitions.conf
before=$(writes)
expect_status 2 "${manager[@]}" -P partitions.conf
expect_text err "partitions.conf:1: expected ':' before the members of \"red\""
expect_equal "$(writes)" "$before" "writes with a broken file"

echo "red=1: ${host[1]}=full, ${host[2]}; blue=2: ${host[3]}=full;" >partitions.conf
"${manager[@]}" -P partitions.conf >sm.log 2>&1 &
running=$!
await_text sm.log 'SUBNET UP'
talks 1 2 1 || die "red cannot talk: $(cat fate)"
for key in 1 2 0x7fff; do expect_barred 2 3 "$key"; done

# An edit waits for the reload, whatever else happens.
echo "red=1: ${host[1]}=full; blue=2: ${host[2]}, ${host[3]}=full;" >partitions.conf
weft sim "do" --socket sim.sock reboot "${host[2]}" >/dev/null
await talks 1 2 1
expect_barred 2 3 2
kill -HUP "$running"
await talks 2 3 2
expect_barred 1 2 1

failures=0
for spoil in "echo 'blue=2 ALL=full;' >partitions.conf" ": >partitions.conf" "rm partitions.conf"; do
  eval "$spoil"
  kill -HUP "$running"
  await has_lines 'partitions.conf.*The previous policy stays in force' $((++failures))
  talks 2 3 2 || die "blue was cut off after: $spoil"
  for key in 1 2 0x7fff; do expect_barred 1 2 "$key"; done
done

# A sanitizer reserves more address space than any such limit allows.
if [[ -z ${WEFT_SANITIZED:-} ]]; then
  { echo 'big=0x30 :' && seq -f '%.0f,' 1000000 7000000 && echo '1 ;'; } >partitions.conf
  prlimit --pid "$running" --as=$((($(awk '/VmSize/ { print $2 }' "/proc/$running/status") + 150000) * 1024))
  expect_status 2 weft reload --state-dir state
  expect_text err 'memory.*The previous policy stays in force'
  talks 2 3 2 || die "blue was cut off by a reload that ran out of memory"
fi
kill "$running"
wait "$running"

# A dry run refuses what a real start does: here, to open the fabric for want of a file.
expect_status 2 weft sim exec --socket sim.sock -- weft sm --state-dir other --dry-run
expect_text err 'it has had partitions'

# A remark is made once, however often the file is read.
echo 'routing_engine updn' >opensm.conf
echo "blue=2: ${host[2]}, ${host[3]}=full;" >partitions.conf
"${manager[@]}" -F opensm.conf -P partitions.conf >sm.log 2>&1 &
running=$!
await_text sm.log 'SUBNET UP'
sed -i '1i # This moves it down a line.' opensm.conf
expect_status 0 weft reload --state-dir state
expect_equal "$(grep -c routing_engine sm.log)" 1 "remarks"
kill "$running"
wait "$running"

# Nor does a restart that has lost its flag open the fabric.
expect_status 2 "${manager[@]}" --once -F opensm.conf
expect_text err 'partitions.conf was in use before'
expect_barred 1 2 0x7fff
echo 'Default=0x7fff, ipoib : ALL=full;' >open.conf
expect_status 0 "${manager[@]}" --once -F opensm.conf -P open.conf
talks 1 2 0x7fff || die "the open policy does not let hosts talk"

#!/usr/bin/env bash
# A key for each port, as the stock tools see it, and a takeover from the files that list the keys.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

write_small_fabric >small.net
printf 'm_key 0x5f0c9a7e31d2b648\nm_key_per_port TRUE\n' >first.conf
printf 'm_key 1\nkey_mgr_seed 0x77e1b04c9d2a6f13\nm_key_per_port TRUE\n' >second.conf
printf 'm_key 1\nm_key_per_port TRUE\n' >weak.conf
mkdir empty

# key_of FOLDER GUID
key_of() {
  awk -v guid="$(printf '0x%016x' "$2")" '$1 == guid { print $2 }' "$1/guid2mkey"
}

expect_status 2 weft config check weak.conf
expect_text err 'm_key_per_port needs a secret'

serve small.net
OSM_CACHE_DIR=empty expect_status 0 on manager weft sm --once --state-dir first -F first.conf
cat out err >first.log
expect_equal "$(stat -c %a first/keys/guid2mkey)" 600 "the mode of guid2mkey"
expect_equal "$(awk 'NF { print $2 }' first/keys/guid2mkey | sort -u | wc -l)" 8 "different keys"
old_key=$(key_of first/keys 0x401)
expect_no_text first.log "${old_key#0x}|5f0c9a7e31d2b648"

on bob smpquery -y "$old_key" -K PortInfo 5 >carol
expect_text carol "^Mkey:\.+$old_key"
expect_text carol '^ProtectBits:\.+2'
for wrong in 0 0x5f0c9a7e31d2b648 "$(key_of first/keys 0x301)"; do
  ! on bob smpquery -t 20 -y "$wrong" NodeInfo 5 >out 2>&1 || die "carol took another's key"
done

# The folder lets check and report survey the fabric from any host.
on bob weft check >out 2>&1 && die "the fabric is read without a key"
expect_status 0 on bob weft check --key-file first/keys
printf 'carol has %u\n' "$old_key" >keyed.log
expect_status 0 on bob weft report --key-file first/keys --keep-names --log keyed.log --out all.tgz
tar -xzOf all.tgz >report
expect_text report 'carol has \[key\]'
expect_no_text report "$(awk 'NF { print substr($2, 3) }' first/keys/guid2mkey | paste -sd '|')"
cp -r first/keys stale
sed -i "s/$old_key/0x1234/" stale/guid2mkey
expect_status 1 on bob weft check --key-file stale
expect_text out 'does not answer'
rm stale/neighbors
expect_status 2 on bob weft check --key-file stale
expect_text err 'stale/neighbors'
expect_status 2 on bob weft report --key-file empty --out none.tgz
expect_text err 'empty/guid2mkey'

# With the secret, a manager that has no state needs only the cabling.
mkdir cabling
cp first/keys/neighbors cabling
OSM_CACHE_DIR=empty expect_status 1 on bob weft sm --once --state-dir lost -F first.conf
OSM_CACHE_DIR=cabling expect_status 0 on bob weft sm --once --state-dir lost -F first.conf

# Without it, the keys too.
OSM_CACHE_DIR=first/keys expect_status 0 on bob weft sm --dry-run --state-dir second -F second.conf
expect_text out 'm_key'
OSM_CACHE_DIR=first/keys expect_status 0 on bob weft sm --once --state-dir second -F second.conf
new_key=$(key_of second/keys 0x401)
[[ $new_key != "$old_key" ]] || die "carol has kept her key"
on bob smpquery -y "$new_key" NodeDesc 5 >carol
expect_text carol carol
OSM_CACHE_DIR=empty expect_status 0 on bob weft sm --once --state-dir second -F second.conf
stop_server

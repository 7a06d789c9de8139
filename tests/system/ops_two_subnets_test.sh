#!/usr/bin/env bash
# A host with a subnet on each port, managed as weft@.service does it.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

# start_unit GUID: runs the unit's own command line, with the simulator's folder for /var/lib/weft.
start_unit() {
  local command
  read -ra command < <(sed -n "s|/var/lib/weft|$WEFT_SIM_SOCKET.state|; s|%i|$1|g
    s|^ExecStart=\(.*\) .WEFT_OPTIONS|\1|p" "$project/packaging/weft@.service")
  rm -f "$1.log"
  weft sim exec --node both -- "${command[@]}" "${@:2}" >"$1.log" 2>&1 &
  await_text "$1.log" 'SUBNET UP'
}

write_two_subnets >fabric.net
serve fabric.net
start_unit 0x101 --http 0
first=$!
url=$(sed -n 's|.*The map is at ||p' 0x101.log)
has_warning_metric() { curl --silent --noproxy '*' "${url}metrics" | grep 'kind="unmanaged_port"' >/dev/null; }
await has_warning_metric
expect_status 1 on both weft status
expect_text out '^NOT HEALTHY: 1 warning'
expect_text out 'weftsim0 port 2 of this machine waits in Init: its subnet has no manager'
expect_text out 'systemctl enable --now weft@0x0000000000000102'

start_unit 0x102
second=$!
expect_status 0 on both weft status
expect_equal "$(grep -c '^HEALTHY' out)" 2 "healthy subnets"
expect_text out '^The manager with --guid 0x0000000000000102'
expect_status 2 on both weft drain second
expect_text err 'has 2 managers. Choose one with --guid 0x0000000000000101 or --guid 0x0000000000000102'
expect_status 0 on both weft slurm --guid 0x102
expect_text out storage
expect_no_text out compute
expect_status 2 on both weft status --guid 0x103
expect_text err 'no manager is running on port 0x0000000000000103'

# A manager that has crashed is not passed over. One that was stopped is, and so is a copy.
kill -9 $second
wait $second 2>/dev/null || true
expect_status 2 on both weft status
expect_text out '^NO ANSWER'
cp -a "$WEFT_SIM_SOCKET.state-0x102" "$WEFT_SIM_SOCKET.state-20260302"
start_unit 0x102
kill $first
wait $first
expect_status 1 on both weft status --json
expect_equal "$(jq -r '.managers[0].guid' out)" 0x0000000000000102 "the only manager"

# The first subnet has stayed Active without its manager.
expect_equal "$(jq '.findings | length' out)" 1 "findings"
expect_text out 'port 1 of this machine ran a master that has stopped'
on both weft sm --dry-run --guid 0x101 >out 2>err
expect_text err 'port 2 of this machine runs a manager for another subnet, which needs weft@0x0*102'

#!/usr/bin/env bash
# The HTTP server on ibsim, whose library takes over high descriptors: its guards and limits, its
# counters beside perfquery's, and its metrics and alert rules before Prometheus's own checker.
# shellcheck source=tests/system/ops_lib.sh
source "$(dirname "$0")/ops_lib.sh"

promtool=$project/build/peers/usr/bin/promtool

export IBSIM_SOCKNAME=weft-test-$$
export ASAN_OPTIONS=verify_asan_link_order=0:replace_intrin=0:detect_leaks=0
on_ibsim=(env "LD_PRELOAD=$(echo /usr/lib/*/umad2sim/libumad2sim.so)")
weft route fat-tree:radix=8,pods=3 --out saved >/dev/null
sed -e 's/node9 mlx5_0/<i>{a=b},\\n x/' -e 's/4xHDR/4xQDR/' saved/fabric.net >fabric.net
mkfifo console
exec 3<>console
ibsim -s fabric.net <console >ibsim.log 2>&1 &
await_text ibsim.log 'sim>'
manage "${on_ibsim[@]}" weft sm --http-host map.test

code() { get "$@" --output body --write-out '%{http_code}' || true; }
expect_equal "$(code / --dump-header headers)" 200 "the page"
expect_text headers "Content-Security-Policy: default-src 'none'"
expect_equal "$(code /api/v1/status --head)" 200 "HEAD"
expect_equal "$(code /api/v1/status --header 'Host: map.test:80')" 200 "an allowed name"
for path in / /metrics /api/v1/topology; do
  expect_equal "$(code $path --header 'Host: other.test')" 421 "another site's name"
done
expect_equal "$(code /api/v1/status --http1.0 --header 'Host:')" 421 "no name"
expect_equal "$(code '/api/v1/drain?node=spine0' --request POST)" 405 "a command"
expect_equal "$(code '/api/v1/drain?node=spine0')" 404 "a command by GET"
expect_equal "$(code /../state/sa_key --path-as-is)" 404 "a file"
expect_equal "$(code '/api/v1/ports?node=%00%ff%22')" 400 "a bad name"
jq -e .error body >/dev/null
expect_equal "$(code / --header "Filler: $(printf 'x%.0s' {1..40000})")" 431 "a huge header"
expect_equal "$(code / --request PUT --header 'Content-Length: 99999999999' --data x)" 405 "a huge body"

expect_status 2 weft sm --sim fat-tree:radix=4 --http "$port"
expect_text err 'Address already in use'
expect_status 2 weft sm --sim fat-tree:radix=4 --http 127.0.0.1:99999
expect_text err 'take a port'

# Clients that never finish their request keep out neither others nor a repair.
for _ in {1..400}; do
  exec {dawdler}<>"/dev/tcp/127.0.0.1/$port"
  echo -n 'GET /metrics HTT' >&"$dawdler"
done
echo 'Unlink "S-0200000200000000"[8]' >&3
shows_link_down() { get /api/v1/topology | jq -e '.links | any(.[6] == "down")' >/dev/null; }
await shows_link_down
descriptors=("/proc/$manager/fd/"*)
((${#descriptors[@]} < 200)) || die "the manager holds ${#descriptors[@]} descriptors"

await_poll
echo 'PerformanceSet "S-0200000200000010"[2] PortCounters.SymbolErrorCounter=77' >&3
echo 'PerformanceSet "S-0200000200000010"[2] PortCounters.PortXmitDiscards=9' >&3
echo 'PerformanceSet "S-0200000200000010"[3] PortCounters.PortRcvErrors=65535' >&3
await_poll
lid=$(ask ports leaf1 --json | jq '.nodes[0].ports[0].lid')
expect_counters_of_perfquery leaf1 2 "$lid" "${on_ibsim[@]}" perfquery
"${on_ibsim[@]}" perfquery "$lid" 3 >cleared
expect_text cleared '^PortRcvErrors:\.+0$'
expect_status 1 ask status
expect_text out '77 symbol errors'
expect_text out '65,535 receive errors'

get /metrics >scraped
expect_text scraped '^weft_port_errors_total.*node="leaf1",port="2",peer=.*,counter="SymbolErrorCounter"} 77$'
expect_text scraped '^weft_port_receive_bytes_total.*node="<i>\{a=b\}'
"$promtool" check metrics <scraped
"$promtool" check rules "$project/packaging/alerts.yml" >/dev/null
while read -r name; do
  expect_text scraped "^$name"
done < <(grep -oE 'weft_[a-z_]+' "$project/packaging/alerts.yml")
stop_manager

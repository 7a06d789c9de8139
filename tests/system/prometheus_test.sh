#!/usr/bin/env bash
# A real Prometheus scrapes a manager and a monitor of a troubled fabric, evaluates the alert rules,
# and runs every query of the Grafana dashboard.
# shellcheck source=tests/system/ops_lib.sh
source "$(dirname "$0")/ops_lib.sh"

PATH=$project/build/peers/usr/bin:$PATH
[[ -x $project/build/peers/usr/bin/prometheus ]] || die "run scripts/setup test"
dashboard=$project/packaging/grafana.json

cp "$project/packaging/alerts.yml" "$project/tests/system/prometheus_alerts.yml" .
expect_status 0 promtool check rules --lint-fatal alerts.yml
expect_status 0 promtool test rules prometheus_alerts.yml

serve fat-tree:radix=4,leaves=4
manage weft sim exec -- weft sm
weft sim exec --node 'node7 mlx5_0' -- \
  weft monitor --state-dir watched --http 0 --counter-interval 1 >monitor.log 2>&1 &
await_text monitor.log 'The map is at'
monitor_url=$(grep -oE 'http://127\.0\.0\.1:[0-9]+' monitor.log)

# The rules are for the job "weft", so there they must do with the monitor alone.
cat >prometheus.yml <<END
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [alerts.yml]
scrape_configs:
  - {job_name: both, static_configs: [{targets: ["${url#*//}", "${monitor_url#*//}"]}]}
  - {job_name: weft, static_configs: [{targets: ["${monitor_url#*//}"]}]}
END
prometheus --config.file prometheus.yml --storage.tsdb.path data \
  --web.listen-address 127.0.0.1:0 >prometheus.log 2>&1 &
await_text prometheus.log 'Server is ready'
await_text prometheus.log 'Listening on'
api=http://$(sed -n 's/.*msg="Listening on" address=//p' prometheus.log)/api/v1

# query EXPRESSION [CURL OPTION...]: leaves the series in ./series, and fails if there are none.
query() {
  url=$api get "/${endpoint:-query}" --data-urlencode "query=$1" "${@:2}" >answer
  jq -c 'if .status != "success" or .warnings then error else .data.result[] end |
    select((.values // [.value]) | any(.[1] != "NaN"))' answer >series ||
    die "Prometheus refuses $1: $(cat answer)"
  [[ -s series ]]
}

# rate() sees only what happens after the first sample.
await query 'count(weft_port_errors_total{node="leaf1",port="1",counter="SymbolErrorCounter"} == 0) == 3'
act traffic 'node2 mlx5_0' 'node4 mlx5_0' 1500GB
act errors leaf1 1 SymbolErrorCounter 500
act errors leaf2 1 PortXmitWait 1875000000
act unlink leaf3 3
on 'node1 mlx5_0' saquery NR >/dev/null
for sign in 'weft_port_errors_total{node="leaf1",port="1",counter="SymbolErrorCounter"} == 500' \
  'weft_port_transmit_wait_ticks_total > 0' 'weft_links{state="down"} == 1' \
  'count by (job, instance) (weft_port_transmit_bytes_total > 1.4e12) == 4' \
  'weft_finding{kind="link_down"}'; do
  await query "count(count by (job, instance) ($sign)) == 3"
done
await query 'increase(weft_sweep_duration_seconds_count{kind="repair"}[10m]) > 0'
await query 'increase(weft_sa_requests_total[10m]) > 0'

for address in "$url" "$monitor_url"; do
  for options in '' '?zeros=0' '?ports=0'; do
    url=$address get "/metrics$options" --fail >scraped
    expect_status 0 promtool check metrics <scraped
  done
done

await query 'ALERTS{alertname="WeftFabricWarning",job="weft",kind="link_down"}'
await query 'absent(ALERTS{alertname="WeftNoMaster"})'
url=$api get /rules | jq -e '[.data.groups[].rules[].health] | unique == ["ok"]' >/dev/null ||
  die "a rule cannot be evaluated"

# run_target JOB TARGET: as Grafana would, over the last minute. The span of 10m holds the whole test.
run_target() {
  local expression now
  expression=$(jq -r .expr <<<"$2" |
    sed -E "s/[$]job/$1/g; s/[$]node/.*/g; s/[$]__(rate_interval|range)/10m/g")
  if [[ $2 == *'"instant":true'* ]]; then
    query "$expression"
  else
    now=$(($(date +%s) + 1))
    endpoint=query_range query "$expression" --data "start=$((now - 60))&end=$now&step=1"
  fi
}

# Each target, with its panel's title and the labels that its legend or its table's columns need.
jq -c '.. | objects | select(.targets) | . as $panel | .targets[] | . + {title: $panel.title, labels: (
  [.legendFormat // "" | scan("{{(\\w+)}}")[]] +
  [$panel.transformations[]?.options.renameByName | keys[]] - ["Value"])}' "$dashboard" >targets
expect_equal "$(wc -l <targets)" "$(grep -o '"expr"' "$dashboard" | wc -l)" "queries found"
while read -r target; do
  run_target both "$target" || die "no data for $target"
  jq -es --argjson target "$target" '$target.labels - [.[].metric | keys[]] == []' series >/dev/null ||
    die "labels are missing for $target: $(cat series)"
  # A site that only watches lacks the panels of a master.
  [[ $target != *@(weft_sa_|weft_sweep_duration_)* ]] || continue
  run_target weft "$target" || die "no data from a monitor for $target"
done <targets

while read -r metric label; do
  url=$api get "/label/$label/values?match%5B%5D=$metric" >answer
  expect_equal "$(jq -c .data answer)" '["both","weft"]' "the choices of a variable"
done < <(jq -r '.templating.list[] | select(.type == "query").query' "$dashboard" |
  sed -E 's/label_values\((.*), (.*)\)/\1 \2/')

# shows TITLE LABEL...: those labels of a table's top row, or with "value" its number.
shows() {
  run_target both "$(jq -c --arg title "$1" 'select(.title == $title)' targets)"
  jq -rs 'max_by(.value[1] | tonumber) | .metric + {value: .value[1]} |
    [.[$ARGS.positional[]]] | join(" ")' series --args "${@:2}"
}
expect_equal "$(shows Fabric value)" 0 "the health"
expect_equal "$(shows Switches value)" 6 "switches, which two wefts report"
expect_equal "$(shows 'Links down' value)" 1 "links down"
expect_equal "$(shows 'Most congested ports' node port peer peer_port)" 'leaf2 1 node4 mlx5_0 1' "congestion"
expect_equal "$(shows 'Ports with errors' node port peer counter)" \
  'leaf1 1 node2 mlx5_0 SymbolErrorCounter' "errors"
expect_equal "$(shows 'Subnet managers' name state version)" \
  "node0 mlx5_0 master $(weft --version | cut -d' ' -f2)" "the master"
expect_equal "$(wc -l <series)" 1 "rows for one manager, whose version the monitor does not know"

# expect_share TITLE SHARE PORTS: Prometheus extrapolates a little beyond the samples that it has.
expect_share() {
  shows "$1" >/dev/null
  expect_equal "$(jq -s "map(.value[1] | tonumber / $2 | select(. > 0.9 and . < 2)) | length" series)" \
    "$3" "ports near $2 in $(cat series)"
}
# Ten minutes of 200 Gb/s are 15 TB, or 1,875,000,000,000 ticks.
expect_share 'Busiest ports' 0.1 4
expect_share 'Most congested ports' 0.001 1
stop_manager

#!/usr/bin/env bash
# Tenants at run time, by command and over HTTPS, with two real managers and a kill -9.
# shellcheck source=tests/system/sim_lib.sh
source "$(dirname "$0")/sim_lib.sh"

# start NAME HOST OPTION...: sets $pid and $api.
start() {
  weft sim exec --node "node$2 mlx5_0" -- weft sm --state-dir "$1" -F opensm.conf -P partitions.conf \
    --api 0 --api-users users "${@:3}" >"$1.log" 2>&1 &
  pid=$!
  await_text "$1.log" 'SUBNET UP|^STANDBY'
  api=$(sed -n 's/.*The tenant API is at //p' "$1.log")
}
# send URL CURL_OPTION...: prints the status, and leaves the answer in ./body.
send() { curl -s --noproxy '*' --cacert ca.pem -o body -w '%{http_code}' "$@" || true; }
talks() { act probe "node$1 mlx5_0" "node$2 mlx5_0" "pkey=$3" >/dev/null; }
# certify NAME EXTENSION: with the authority ca.pem.
certify() {
  openssl req -x509 -newkey rsa:2048 -nodes -subj "/CN=$1" -keyout "$1.key" -out "$1.pem" \
    -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext "$2" 2>/dev/null
}
# snapshot NAME: all that a failover must keep. Probes that failed have caused key violations.
snapshot() {
  weft partition list --state-dir "$1" --json
  weft groups --state-dir "$1" --json
  { weft status --state-dir "$1" --json || true; } |
    jq '.findings | map(select(.kind != "no_standby" and .kind != "key_violation"))'
}

for name in ca stranger; do
  openssl req -x509 -newkey rsa:2048 -nodes -subj "/CN=$name" -keyout $name.key -out $name.pem 2>/dev/null
done
certify server subjectAltName=IP:127.0.0.1
certify ironic extendedKeyUsage=clientAuth
echo 'open sesame' | weft api-user ada >users
weft api-user robot --token >>users 2>shown
token=$(awk '{ print $NF }' shown)
expect_no_text users "sesame|$token"
echo 'Default=0x7fff, ipoib : ALL=limited, SELF=full ;' >partitions.conf
echo 'sm_key 0x7e11' >opensm.conf

expect_status 2 weft sm --sim fat-tree:radix=4 --api 0
expect_text err 'needs --api-users'
expect_status 2 weft sim run fat-tree:radix=4 -- weft sm --dry-run --state-dir dry --api 0.0.0.0:0 --api-users users
expect_text err 'off loopback, --api needs TLS'
expect_status 2 weft sm --sim fat-tree:radix=4 --api 0 --api-users users --api-cert server.pem --api-key ca.key
expect_text err 'not a certificate and its key'

serve fat-tree:radix=16,leaves=16 --blank --hosts
start first 0 -p 5 --api-cert server.pem --api-key server.key --api-client-ca ca.pem
first=$pid
master=$api
start second 127
await has_follower first

# The default key moves about in the tables of both managers.
for host in node0 node127; do
  for change in "add 0x60 $host --index0" "add 0x70 $host" "remove 0x60 $host" "remove 0x70 $host"; do
    read -ra words <<<"$change"
    expect_status 0 weft partition "${words[@]}" --state-dir first
  done
done

expect_status 0 weft partition create 0x10 --name red --state-dir first
expect_status 0 weft partition add red 'node[1-3]' --index0 --state-dir first
talks 1 3 0x10 || die "the members cannot talk"
expect_status 0 weft partition remove red node3 --state-dir first
! talks 1 3 0x10 || die "a member has stayed"
expect_status 2 weft partition add red node4 nobody --state-dir first
expect_status 2 weft partition add red node4 --state-dir second
expect_text err 'node0 mlx5_0'
expect_status 0 weft partition audit node1 --state-dir first
expect_text out 'node2 mlx5_0'

add=("$master/resources/pkeys" -d '{"pkey": "0x10", "guids": ["0200000100000041"]}')
expect_equal "$(send "${add[@]}")" 401 "no credentials"
expect_equal "$(send "${add[@]}" --cert stranger.pem --key stranger.key)" 401 "another's certificate"
expect_equal "$(send "${add[@]}" -u 'ada:open sesame' -H 'Origin: http://page.test')" 403 "a browser"
expect_equal "$(send "${add[@]}" -u ada:guess)" 401 "a wrong password"
head -c 5000000 /dev/zero >huge
expect_equal "$(send "$master/resources/pkeys" -u 'ada:open sesame' --data-binary @huge)" 413 "a huge body"
expect_equal "$(cat huge huge | send "$master/resources/pkeys" -u 'ada:open sesame' -X POST -T -)" 413 "in chunks"
expect_equal "$(send "$master/resources/pkeys" -u 'ada:open sesame' -d '{"pkey"')" 400 "half a body"
expect_equal "$(send "$api/resources/pkeys" -u 'ada:open sesame' "${add[@]:1}")" 503 "a standby"
expect_text body 'node0 mlx5_0'
! talks 1 4 0x10 || die "a refused request has added a member"
expect_equal "$(send "${add[@]}" -u 'ada:open sesame')" 200 "a password"
talks 1 4 0x10 || die "the new member cannot talk"
expect_equal "$(send "${add[@]}" --cert ironic.pem --key ironic.key)" 200 "a certificate"
expect_equal "$(send "${master}V3/app/smconf" -H "Authorization: Basic $token")" 200 "a token"
expect_no_text body "$(sed 's/^0x0*//' first/sa_key)"
weft events --state-dir first >told
expect_text told 'Asked by ada at 127.0.0.1 to add node4'
expect_text told 'Asked by ironic at 127.0.0.1'

clients=()
for host in {20..119}; do
  send "$master/resources/pkeys" -f -H "Authorization: Basic $token" \
    -d "$(printf '{"pkey": "0x20", "guids": ["02000001%08x"]}' $((host * 16 + 1)))" >"status.$host" &
  clients+=($!)
done
wait "${clients[@]}"
expect_equal "$(cat status.* | fold -w 3 | sort | uniq -c | xargs)" "100 200" "100 clients at once"
for host in {21..119}; do talks 20 "$host" 0x20 || die "the change for node$host is lost"; done

sed -i /robot/d users
expect_equal "$(send "$master/app/ufm_version" -H "Authorization: Basic $token")" 401 "a deleted token"
echo 'bob in clear' >>users
expect_equal "$(send "$master/app/ufm_version" -u 'ada:open sesame')" 503 "a broken file"
await_text first.log 'users:2: '
sed -i /bob/d users

expect_status 0 weft partition add 0x30 node0 node127 --state-dir first
expect_status 0 weft drain spine1 --state-dir first
act unlink leaf15 9 >/dev/null
await_text first.log 'leaf15.*went down'
await act hosts >/dev/null
expect_status 0 weft acknowledge leaf15 --for 1h --reason 'cable ordered' --state-dir first
snapshot first >before
weft events --state-dir first >told
kill -9 $first
await_text second.log 'SUBNET UP'
snapshot second | diff before - || die "the failover has changed something"
weft events --state-dir second | sed -n "1,$(wc -l <told)p" | diff told - || die "events are lost"

start first 0 -p 5
await_text first.log 'SUBNET UP'
await has_follower first
expect_status 0 weft step-down --state-dir first
await has_lines second.log 'SUBNET UP' 2
expect_status 0 weft partition delete red --state-dir second
! talks 1 2 0x10 || die "a deleted partition works"

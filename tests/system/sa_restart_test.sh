#!/usr/bin/env bash
# The generated SA key, and what hosts have registered, across restarts of the real daemon.
# shellcheck disable=SC2119
# shellcheck source=tests/system/sa_lib.sh
source "$(dirname "$0")/sa_lib.sh"
build_sa_send

start_fabric fabric fat-tree:radix=4
start_weft
key=$(<state/sa_key)
expect_equal "$(stat -c %a state/sa_key)" 600 "the mode of the key file"
host='node3 mlx5_0'

registered() {
  local record
  for record in SR IIR GIR; do on "$host" saquery -K --smkey "$key" $record; done
}

stop() {
  kill "-$1" "$manager"
  wait "$manager" 2>/dev/null || true
  expect_no_text sm.log "${key#0x}"
}

register "$host"
registered >before
expect_text before 'ServiceKey\.+0x0102030405060708'
expect_text before 'trap_num\.+129'
expect_text before '0x00000000000a11a5'
stop TERM
start_weft
registered | diff before - || die "registrations changed in a clean restart"
stop KILL
start_weft
registered | diff before - || die "registrations changed in a crash"

# The well-known key is answered, and shows no secret.
on "$host" saquery -K --smkey 1 SR >untrusted
expect_text untrusted 'ServiceName\.+nfs'
expect_no_text untrusted 0102030405060708

# A key that others could read is replaced.
stop TERM
chmod 644 state/sa_key
start_weft
expect_text sm.log 'sa_key was open to other users'
[[ $(<state/sa_key) != "$key" ]] || die "an exposed key was kept"
expect_equal "$(stat -c %a state/sa_key)" 600 "the mode of the new key file"

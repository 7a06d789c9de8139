#!/usr/bin/env bash
# weft sm on the built-in simulator, as a person at the terminal meets it.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

shape=fat-tree:radix=8,pods=2

expect_status 0 weft sm --sim $shape --once --dump-dir dump --state-dir state -R ftree
expect_text out '^SUBNET UP: 20 switches, 32 adapters, 96 links$'
expect_text out 'verified: every route arrives, no credit loop'
expect_text err 'in place of "ftree"'
expect_no_text err 'SUBNET UP'
expect_status 0 weft check dump/fabric.net dump/opensm-lfts.dump
expect_equal "$(sqlite3 state/state.db 'SELECT count(*) FROM lids')" 52 "stored LIDs"

expect_status 0 weft sm --sim $shape --once --loss 0.1 --json -f log
jq -e '.status == "SUBNET UP" and .switches == 20 and .smps.retries > 0' out >/dev/null || die "$(cat out)"
expect_text log 'SUBNET UP'

expect_status 1 weft sm --sim $shape --once --loss 1
expect_no_text out 'SUBNET UP'

echo 'not a database' >state/state.db
expect_status 2 weft sm --sim $shape --once --state-dir state
expect_text err 'state.db is damaged'
expect_text state/state.db 'not a database'

expect_status 2 weft sm --sim $shape --once --dump-dir log/below
expect_status 2 weft sm --sim missing.net --once
expect_status 2 weft sm --sim $shape --priority 16

weft sm --sim $shape >daemon.out 2>&1 &
await_text daemon.out 'SUBNET UP'
kill -TERM $!
wait $! || die "a signal gave exit status $?"

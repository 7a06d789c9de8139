# shellcheck shell=bash
# Sourced by every system test: a scratch folder, clean-up, and a few assertions.
set -euo pipefail

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=${WEFT_BUILD:-$project/build}
# The built program, then OpenSM as scripts/setup unpacks it, then the stock diagnostics.
PATH=$build:$project/build/peers/usr/sbin:$PATH:/usr/sbin

scratch=$(mktemp -d)
cd "$scratch"

clean_up() {
  local pid
  for pid in $(jobs -p); do kill -9 "$pid" 2>/dev/null || true; done
  wait 2>/dev/null
  rm -rf "$scratch"
}
trap clean_up EXIT

die() {
  echo "FAILED: $*" >&2
  exit 1
}

# expect_text FILE PATTERN
expect_text() {
  grep -aqE -- "$2" "$1" || die "no '$2' in $1:"$'\n'"$(tail -n 40 "$1")"
}

# expect_no_text FILE PATTERN
expect_no_text() {
  ! grep -aE -- "$2" "$1" || die "'$2' in $1"
}

# expect_status STATUS COMMAND...: leaves what it printed in ./out and ./err.
expect_status() {
  local wanted=$1 status=0
  shift
  "$@" >out 2>err || status=$?
  ((status == wanted)) || die "$* exited $status, not $wanted:"$'\n'"$(tail -n 20 out err)"
}

# expect_equal ACTUAL WANTED WHAT
expect_equal() {
  [[ $1 == "$2" ]] || die "$3: got '$1', wanted '$2'"
}

# await COMMAND...: until it succeeds, for two minutes at most.
await() {
  local deadline=$((SECONDS + 120))
  until "$@"; do
    ((SECONDS < deadline)) || die "gave up waiting for: $*"
    sleep 0.05
  done
}

# await_text FILE PATTERN
await_text() {
  await grep -saqE -- "$2" "$1"
}

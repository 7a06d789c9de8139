#!/usr/bin/env bash
# The page in headless Chromium, served by a manager that runs a simulated fabric.
source "$(dirname "$0")/lib.sh"
source "$project/tests/web/tools.sh"
install_web_tools "$project"

export WEFT_SIM_SOCKET=$scratch/sim.sock
weft sim serve fat-tree:radix=8,pods=3 --socket "$WEFT_SIM_SOCKET" >sim.out 2>&1 &
await_text sim.out ready
weft sim exec -- weft sm --state-dir state --http 0 --counter-interval 1 >sm.out 2>&1 &
manager=$!
await_text sm.out 'SUBNET UP'

WEFT_PAGE=$(grep -aoE -m 1 'http://[0-9.:]+/' sm.out)
export WEFT_PAGE
if [[ ${WEFT_SANITIZED:-} == 1 ]]; then
  node --test-name-pattern='^loads' "$project/tests/web/page_test.js"
else
  node "$project/tests/web/layout_test.js"
  node "$project/tests/web/page_test.js"
fi

kill "$manager"
wait "$manager" || die "the manager exited with $?:"$'\n'"$(tail -n 40 sm.out)"

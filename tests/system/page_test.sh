#!/usr/bin/env bash
# The page in headless Chromium. Each test starts its own simulated fabric and manager.
source "$(dirname "$0")/lib.sh"
source "$project/tests/web/tools.sh"
install_web_tools "$project"

export TMPDIR=$scratch
if [[ ${WEFT_SANITIZED:-} == 1 ]]; then
  node --test-name-pattern='^loads' "$project/tests/web/page_test.js"
else
  for file in "$project"/tests/web/*_test.js; do node "$file"; done
fi

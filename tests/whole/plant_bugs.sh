#!/usr/bin/env bash
# Plants one bug after another in a copy of the sources. The whole-system test must catch each.
set -euo pipefail
project=$(cd "$(dirname "$0")/../.." && pwd)
copy=$project/build/planted

mkdir -p "$copy"
git -C "$project" ls-files -z | (cd "$project" && xargs -0 cp --parents --update --target-directory="$copy")
cd "$copy"
cmake -S . -B build -G Ninja --log-level=WARNING >/dev/null

# plant NAME FILE SED_SCRIPT
plant() {
  sed --in-place "$3" "$2"
  if cmp --quiet "$2" "$project/$2"; then
    echo "$1: $2 has changed, and this script must follow it" >&2
    exit 2
  fi
  cmake --build build --parallel "$(nproc)" --target whole_tests >/dev/null
  cp "$project/$2" "$2"
  if build/tests/whole_tests --gtest_filter='WholeSystem.*' >verdict; then
    echo "$1: NOT caught" >&2
    exit 1
  fi
  echo "$1: caught by $(grep -c '^Replay' verdict) seeds"
}

plant 'an unordered write' src/weft/sm/manager_programming.cpp '/transition.schedule.steps) add/d'
plant 'a skipped retry' src/weft/sm/manager_sweep.cpp 's/else if (must_retry)/else if (false)/'
plant 'a forgotten member' src/weft/sm/multicast_plan.cpp \
  's/if (found == attachments.end())/if (found == attachments.end() || \&member == \&group->members[2])/'

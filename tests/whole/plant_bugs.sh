#!/usr/bin/env bash
# Plants one bug after another in a copy of the sources. The whole-system test must catch each.
set -euo pipefail
project=$(cd "$(dirname "$0")/../.." && pwd)
copy=$project/build/planted

mkdir -p "$copy"
git -C "$project" ls-files -z | (cd "$project" && xargs -0 cp --parents --update --target-directory="$copy")
cd "$copy"
# Sources are found by pattern, so one that the project has dropped would still be built.
find src tests -type f | while read -r file; do [[ -e $project/$file ]] || rm "$file"; done
cmake -S . -B build -G Ninja --log-level=WARNING >/dev/null

# plant NAME COMPLAINT FILE SED_SCRIPT: some seed must end in a complaint that starts so.
plant() {
  sed --in-place "$4" "$3"
  if cmp --quiet "$3" "$project/$3"; then
    echo "$1: $3 has changed, and this script must follow it" >&2
    exit 2
  fi
  cmake --build build --parallel "$(nproc)" --target whole_tests >/dev/null
  cp "$project/$3" "$3"
  WEFT_SEEDS=300 build/tests/whole_tests --gtest_filter='WholeSystem.*' >verdict || true
  if ! grep --quiet "^$2" verdict; then
    echo "$1: NOT caught" >&2
    exit 1
  fi
  echo "$1: caught by $(grep -c "^$2" verdict) seeds, as \"$2\""
}

sm=src/weft/sm
plant 'an unordered write' 'a loop' $sm/apply/applier.cpp '/step : steps.subspan/d'
plant 'a skipped retry' 'no convergence' $sm/sweep/agenda.cpp 's/^  if (must_retry)/  if (false)/'
plant 'a forgotten member' 'no convergence: multicast' $sm/multicast/plan.cpp \
  's/if (found == attachments.end())/if (found == attachments.end() || \&member == \&group->members[2])/'
plant 'hidden hosts dropped' 'harm: packets' $sm/plan/hidden_lids.cpp 's/if (!sure) continue;/if (sure) continue;\n    sure.emplace();/'
# A standby that follows the journal is never stale.
WEFT_JOURNAL=0 plant 'a stale standby obeyed' 'widening: .* has gained' $sm/tenancy/tenancy.cpp 's/if (!known.empty() || !virtual_ports.empty())/if (false)/'
plant 'a stray manager trusted' 'widening: a stray' $sm/election/peers.cpp '/^std::optional<Election::Objection> Election::objection_to/a return {};'
plant 'a lost cable hushed up' 'untruth, called healthy' src/weft/diag/cabling_findings.cpp \
  's/if (facts.link != Condition::down) return;/return;/'
plant 'a fault never cleared' 'untruth, called unhealthy' $sm/sweep/link_health.cpp '/^void LinkHealth::expire/a return;'
plant 'a bad repair' 'the verifier has rejected' $sm/plan/routes.cpp \
  '/plan.reordered = repair.order_changed/a repair.routes.tables.set_output_port(0, Lid(1), fabric::kNoRoute);'
plant 'a drained cable forgotten' 'a rebuild disagrees' $sm/plan/follow.cpp '/plan.unplanned_links.insert(/d'
plant "a standby's news dropped" 'lost' src/weft/orders/merge.cpp '/masters.adopt(topic, theirs);/d'

#include "weft/orders/merge.hpp"

#include <algorithm>

namespace weft::orders {
namespace {

using Value = std::optional<std::string_view>;

/// How much a decision lets a port do. With none, the file decides.
unsigned access_by(Value value) {
  const auto membership = membership_in(value);
  if (!membership) return 1;
  if (membership->level == policy::Membership::none) return 0;
  return membership->level == policy::Membership::limited ? 2 : 3;
}

std::string_view verb_for(Topic topic, Value value) {
  if (topic == Topic::member) return access_by(value) > 1 ? "added" : "removed";
  if (topic == Topic::drain) return value ? "drained" : "restored";
  if (topic == Topic::policy) return "reloaded";
  return value ? "set" : "withdrew";
}

/// Whether the master has decided something that bears on `theirs`, and that its author had not
/// seen.
bool is_contested(const Decisions& own, const Decisions& news, Topic topic,
                  const Decision& theirs) {
  return std::ranges::any_of(
      own.records_about(topic, theirs.subject[0]), [&](const state::Record& record) {
        const Decision ours = Decisions::decision_in(record);
        const bool bears =
            ours.subject == theirs.subject || (topic == Topic::member && access_by(ours.value) > 1);
        return bears && !news.has_seen(ours.stamp);
      });
}

bool prevails(Topic topic, Value theirs, Value ours) {
  switch (topic) {
    case Topic::member: return access_by(theirs) < access_by(ours);
    case Topic::drain: return theirs.has_value();
    case Topic::policy:
      return theirs && (!ours || PolicyInForce::unpack(*theirs)->edited >
                                     PolicyInForce::unpack(*ours)->edited);
    default: return false;
  }
}

bool have_same_effect(Topic topic, Value a, Value b) {
  if (topic == Topic::policy && a && b)
    return PolicyInForce::unpack(*a)->checksum == PolicyInForce::unpack(*b)->checksum;
  return topic == Topic::term || a == b ||
         (topic == Topic::member && access_by(a) <= 1 && access_by(b) <= 1);
}

}  // namespace

std::vector<Loss> merge(Draft& masters, const Orders& news) {
  const Decisions& own = masters.base();
  std::vector<Loss> losses;
  masters.note_seen(news.decisions);
  for (const Topic topic : kTopics) {
    for (const state::Record& record : news.decisions.records(topic)) {
      const Decision theirs = Decisions::decision_in(record);
      if (!own.is_news(topic, theirs)) continue;
      if (!is_contested(own, news.decisions, topic, theirs)) {
        masters.adopt(topic, theirs);
        continue;
      }
      const Decision ours = own.find(topic, theirs.subject).value_or(Decision{theirs.subject});
      const bool is_overruled = prevails(topic, theirs.value, ours.value);
      // It is decided anew, so that every manager takes it to be later than both.
      masters.decide(topic, theirs.subject, is_overruled ? theirs.value : ours.value);
      const Decision& lost = is_overruled ? ours : theirs;
      const bool was_replaced_knowingly = is_overruled && news.decisions.has_seen(ours.stamp);
      if (!was_replaced_knowingly && !have_same_effect(topic, ours.value, theirs.value))
        losses.push_back({topic, lost.subject, lost.stamp, verb_for(topic, lost.value)});
    }
  }
  return losses;
}

}  // namespace weft::orders

#include "weft/orders/merge.hpp"

#include <algorithm>

#include "weft/orders/edits.hpp"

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
  if (topic == Topic::partition) return value ? "made or changed" : "deleted";
  return value ? "set" : "withdrew";
}

/// Whether `side` has made or deleted a partition without `other` knowing. What the other has added
/// to that P_Key meanwhile was then meant for another tenant.
bool has_refounded(const Decisions& side, const Decisions& other, std::uint64_t partition) {
  const auto decision = side.find(Topic::partition, {partition});
  return decision && !other.has_seen(decision->value ? partition_in(decision->value)->founded
                                                     : decision->stamp);
}

bool has_alone_refounded(const Decisions& side, const Decisions& other, std::uint64_t partition) {
  return has_refounded(side, other, partition) && !has_refounded(other, side, partition);
}

/// Whether the master has decided something that bears on `theirs`, and that its author had not
/// seen.
bool is_contested(const Decisions& own, const Decisions& news, Topic topic,
                  const Decision& theirs) {
  if (topic == Topic::member && access_by(theirs.value) > 1 &&
      has_refounded(own, news, theirs.subject[1]))
    return true;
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

void drop_members_of_former_tenants(Draft& masters, const Decisions& news,
                                    std::vector<Loss>& losses) {
  const Decisions& own = masters.base();
  for (const state::Record& record : own.records(Topic::member)) {
    const Decision ours = Decisions::decision_in(record);
    if (access_by(ours.value) <= 1 || news.has_seen(ours.stamp) ||
        !has_alone_refounded(news, own, ours.subject[1]) || news.find(Topic::member, ours.subject))
      continue;
    masters.decide(Topic::member, ours.subject, std::nullopt);
    losses.push_back(
        {Topic::member, ours.subject, ours.stamp, verb_for(Topic::member, ours.value)});
  }
}

/// The files that stay may give a port which the other side has removed without having seen them.
void uphold_unseen_removals(Draft& masters, const Decisions& news) {
  const Value kept = masters.value_of(Topic::policy, {});
  std::vector<state::Key> unseen;
  for (const auto& [reloader, remover] :
       {std::pair(&masters.base(), &news), {&news, &masters.base()}}) {
    const auto reload = reloader->find(Topic::policy, {});
    if (!kept || !reload || reload->value != kept || remover->has_seen(reload->stamp)) continue;
    for (const state::Record& record : remover->records(Topic::member)) {
      const Decision decision = Decisions::decision_in(record);
      if (!decision.value && !reloader->has_seen(decision.stamp))
        unseen.push_back(decision.subject);
    }
  }
  if (!unseen.empty())
    uphold_removals(masters, unseen, PolicyInForce::unpack(*kept)->policy->partitions);
}

}  // namespace

std::vector<Loss> merge(Draft& masters, const Orders& news) {
  const Decisions& own = masters.base();
  std::vector<Loss> losses;
  masters.note_seen(news.decisions);
  drop_members_of_former_tenants(masters, news.decisions, losses);
  for (const Topic topic : kTopics) {
    for (const state::Record& record : news.decisions.records(topic)) {
      const Decision theirs = Decisions::decision_in(record);
      if (!own.is_news(topic, theirs)) continue;
      if (!is_contested(own, news.decisions, topic, theirs)) {
        masters.adopt(topic, theirs);
        continue;
      }
      const Decision ours = own.find(topic, theirs.subject).value_or(Decision{theirs.subject});
      const bool is_overruled = topic == Topic::partition
                                    ? has_alone_refounded(news.decisions, own, theirs.subject[0])
                                    : prevails(topic, theirs.value, ours.value);
      // It is decided anew, so that every manager takes it to be later than both.
      masters.decide(topic, theirs.subject, is_overruled ? theirs.value : ours.value);
      const Decision& lost = is_overruled ? ours : theirs;
      const bool was_replaced_knowingly = is_overruled && news.decisions.has_seen(ours.stamp);
      if (!was_replaced_knowingly && !have_same_effect(topic, ours.value, theirs.value))
        losses.push_back({topic, lost.subject, lost.stamp, verb_for(topic, lost.value)});
    }
  }
  uphold_unseen_removals(masters, news.decisions);
  return losses;
}

}  // namespace weft::orders

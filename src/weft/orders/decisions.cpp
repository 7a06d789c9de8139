#include "weft/orders/decisions.hpp"

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::orders {
namespace {

// Its key is an author, and its value the time up to which that has been heard. Key 0 has the
// horizon.
constexpr std::string_view kSeenKind = "decisions seen";
// A withdrawal is needed until every manager has had it. Beyond this many, the older half goes.
constexpr std::size_t kMostWithdrawals = 100'000;
constexpr std::size_t kMostAuthors = 10'000;
// Far beyond any calendar, and far enough from overflow.
constexpr std::uint64_t kLatestTime = std::uint64_t{1} << 62U;

using StoredDecision = std::pair<Stamp, std::optional<std::string_view>>;

std::uint64_t time_in(const state::Record* seen) {
  return seen != nullptr ? state::unpack<std::uint64_t>(seen->value).value_or(0) : 0;
}

bool is_sound(std::string_view kind, const state::Record& record) {
  if (kind == kSeenKind)
    return state::unpack<std::uint64_t>(record.value).value_or(kLatestTime) < kLatestTime;
  return record.value.empty() || state::unpack<StoredDecision>(record.value);
}

std::vector<std::string_view> all_kinds() {
  std::vector<std::string_view> kinds{kSeenKind};
  std::ranges::transform(kTopics, std::back_inserter(kinds), kind_of);
  return kinds;
}

}  // namespace

std::string_view kind_of(Topic topic) {
  constexpr std::array<std::string_view, kTopics.size()> kKinds{
      "drained", "partition", "partition member", "policy in force", "acknowledgement", "term"};
  return kKinds.at(static_cast<std::size_t>(topic));
}

Result<Decisions> Decisions::read(state::Journal& journal) {
  for (const std::string_view kind : all_kinds()) {
    const auto read = journal.read_shared(kind, std::bind_front(is_sound, kind));
    if (!read) return fail(read);
  }
  return *among(journal.shared());
}

std::optional<Decisions> Decisions::among(const state::Shelves& shelves) {
  Decisions decisions;
  for (const std::string_view kind : all_kinds()) {
    const auto shelf = shelves.find(kind);
    if (shelf == shelves.end() ||
        !std::ranges::all_of(*shelf->second, std::bind_front(is_sound, kind)))
      return std::nullopt;
    decisions.shelves_.insert(*shelf);
  }
  return decisions;
}

// The migration of format 1 leaves a drain with an empty value.
Decision Decisions::decision_in(const state::Record& record) {
  const auto [stamp, value] =
      state::unpack<StoredDecision>(record.value).value_or(StoredDecision({}, std::string_view()));
  return {record.key, stamp, value};
}

std::optional<Decision> Decisions::find(Topic topic, const state::Key& subject) const {
  const state::Record* record = find_record(records(topic), subject);
  return record != nullptr ? std::optional(decision_in(*record)) : std::nullopt;
}

std::span<const state::Record> Decisions::records_about(Topic topic, std::uint64_t first) const {
  const auto found = std::ranges::equal_range(
      records(topic), first, {}, [](const state::Record& record) { return record.key[0]; });
  return {found.begin(), found.end()};
}

std::uint64_t Decisions::clock() const {
  std::uint64_t latest = 0;
  for (const state::Record& seen : records_of(shelves_, kSeenKind))
    latest = std::max(latest, time_in(&seen));
  return latest;
}

bool Decisions::has_seen(const Stamp& stamp) const {
  const state::Record* seen = find_record(records_of(shelves_, kSeenKind), {stamp.author.value});
  return stamp.time <= (seen != nullptr ? time_in(seen) : horizon());
}

std::uint64_t Decisions::horizon() const {
  return time_in(find_record(records_of(shelves_, kSeenKind), {}));
}

// A drain from format 1 has no stamp. It is news if it is missing, unless its withdrawal may have
// been forgotten.
bool Decisions::is_news(Topic topic, const Decision& decision) const {
  return !has_seen(decision.stamp) ||
         (decision.value && decision.stamp.time >= horizon() && !find(topic, decision.subject));
}

std::optional<Decisions> Decisions::news_for(const Decisions& masters) const {
  Decisions news = *this;
  bool has_any = false;
  for (const Topic topic : kTopics) {
    const std::string kind(kind_of(topic));
    state::Records unheard;
    for (const state::Change& change :
         list_changes(masters.shelves_, {{kind, shelves_.at(kind)}})) {
      if (!change.value) continue;
      state::Record record{change.key, std::string(*change.value)};
      if (masters.is_news(topic, decision_in(record))) unheard.push_back(std::move(record));
    }
    has_any = has_any || !unheard.empty();
    news.shelves_[kind] = state::make_shelf(std::move(unheard));
  }
  return has_any ? std::optional(std::move(news)) : std::nullopt;
}

Draft::Draft(Decisions base, Author author, std::uint64_t now)
    : base_(std::move(base)),
      author_(author),
      now_(std::max(now, base_.clock())),
      horizon_(base_.horizon()) {}

Stamp Draft::next_stamp() { return {seen_[author_] = ++now_, author_}; }

std::optional<std::string_view> Draft::value_of(Topic topic, const state::Key& subject) const {
  if (const auto edits = edits_.find(topic); edits != edits_.end()) {
    if (const auto edit = edits->second.find(subject); edit != edits->second.end())
      return state::unpack<StoredDecision>(*edit->second)->second;
  }
  const std::optional<Decision> decision = base_.find(topic, subject);
  return decision ? decision->value : std::nullopt;
}

std::vector<state::Key> Draft::subjects(Topic topic) const {
  std::vector<state::Key> keys;
  for (const state::Record& record : base_.records(topic)) keys.push_back(record.key);
  if (const auto edits = edits_.find(topic); edits != edits_.end()) {
    for (const auto& [subject, value] : edits->second) {
      if (!base_.find(topic, subject)) keys.push_back(subject);
    }
  }
  std::erase_if(keys, [&](const state::Key& subject) { return !value_of(topic, subject); });
  return keys;
}

void Draft::decide(Topic topic, const state::Key& subject, std::optional<std::string_view> value) {
  adopt(topic, {subject, next_stamp(), value});
}

void Draft::adopt(Topic topic, const Decision& decision) {
  std::string stored = state::pack(decision.stamp, decision.value);
  edits_[topic][decision.subject] = std::move(stored);
}

void Draft::note_seen(const Decisions& other) {
  for (const state::Record& each : records_of(other.shelves_, kSeenKind)) {
    std::uint64_t& time = each.key[0] != 0 ? seen_[Author(each.key[0])] : horizon_;
    time = std::max(time, time_in(&each));
    now_ = std::max(now_, time);
  }
}

void Draft::forget_old_withdrawals(Topic topic, state::Shelves& shelves) {
  state::Shelf& shelf = shelves.find(kind_of(topic))->second;
  if (shelf->size() <= kMostWithdrawals) return;
  std::vector<std::uint64_t> times;
  for (const state::Record& record : *shelf) {
    const Decision decision = Decisions::decision_in(record);
    if (!decision.value) times.push_back(decision.stamp.time);
  }
  if (times.size() <= kMostWithdrawals) return;
  const auto middle = times.begin() + std::ssize(times) / 2;
  std::ranges::nth_element(times, middle);
  horizon_ = std::max(horizon_, *middle);
  state::Records kept;
  std::ranges::copy_if(*shelf, std::back_inserter(kept), [&](const state::Record& record) {
    const Decision decision = Decisions::decision_in(record);
    return decision.value || decision.stamp.time >= *middle;
  });
  shelf = state::make_shelf(std::move(kept));
}

std::map<state::Key, std::optional<std::string>> Draft::list_seen_changes() {
  std::map<state::Key, std::optional<std::string>> changes;
  for (const auto& [author, time] : seen_) {
    if (!base_.has_seen({time, author})) changes[{author.value}] = state::pack(time);
  }
  const state::Records& authors = records_of(base_.shelves_, kSeenKind);
  if (authors.size() > kMostAuthors) {
    const auto oldest = std::ranges::min_element(authors.begin() + 1, authors.end(), {},
                                                 [](const auto& each) { return time_in(&each); });
    horizon_ = std::max(horizon_, time_in(&*oldest));
    changes.try_emplace(oldest->key);
  }
  if (horizon_ != base_.horizon()) changes[{}] = state::pack(horizon_);
  return changes;
}

Decisions Draft::finish() && {
  Decisions next = base_;
  const auto edit = [&](std::string_view kind, const auto& values) {
    std::vector<state::Change> changes;
    changes.reserve(values.size());
    for (const auto& [key, value] : values) changes.push_back({kind, key, value});
    if (!changes.empty())
      next.shelves_[std::string(kind)] = with_changes(records_of(next.shelves_, kind), changes);
  };
  for (const auto& [topic, values] : edits_) {
    edit(kind_of(topic), values);
    forget_old_withdrawals(topic, next.shelves_);
  }
  edit(kSeenKind, list_seen_changes());
  return next;
}

}  // namespace weft::orders

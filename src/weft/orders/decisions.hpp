#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "weft/state/journal.hpp"
#include "weft/state/packing.hpp"

namespace weft::orders {

/// Each is a kind of record in the journal.
enum class Topic : std::uint8_t { drain, partition, member, policy, acknowledgement, term };

inline constexpr auto kTopics =
    std::to_array<Topic>({Topic::drain, Topic::partition, Topic::member, Topic::policy,
                          Topic::acknowledgement, Topic::term});

std::string_view kind_of(Topic topic);

/// One run of one manager, chosen at random. A manager whose state folder was lost or restored must
/// not seem to know what it decided before.
using Author = Id<struct AuthorTag, std::uint64_t>;

struct Stamp {
  std::uint64_t time = 0;  // microseconds since 1970, but later than all that its author had seen
  Author author;
};

/// The last word on one subject. It points into a record.
struct Decision {
  state::Key subject{};
  Stamp stamp;
  std::optional<std::string_view> value;  // none if an earlier decision has been withdrawn
};

inline auto fields_of(Stamp& x) { return std::tie(x.time, x.author); }

/// All that masters have decided, as far as one manager knows. Unlike the rest of the journal it
/// must not be lost when two managers that were apart meet again, so it also says up to when each
/// author has been heard, and remembers what was withdrawn. It is immutable, and cheap to copy.
class Decisions {
 public:
  /// Shares its kinds of record.
  static Result<Decisions> read(state::Journal& journal);
  /// Takes its own kinds from among `shelves`. Nothing if a record is not sound.
  static std::optional<Decisions> among(const state::Shelves& shelves);

  const state::Shelves& shelves() const { return shelves_; }
  const state::Records& records(Topic topic) const { return records_of(shelves_, kind_of(topic)); }
  static Decision decision_in(const state::Record& record);
  std::optional<Decision> find(Topic topic, const state::Key& subject) const;
  /// Those whose subjects begin with this number.
  std::span<const state::Record> records_about(Topic topic, std::uint64_t first) const;

  /// The time of the latest decision.
  std::uint64_t clock() const;
  bool has_seen(const Stamp& stamp) const;
  /// Withdrawals and authors from before this time may have been forgotten.
  std::uint64_t horizon() const;

  /// The decisions that `masters` has neither got nor overruled, and what their holder has seen.
  /// Nothing if there are none.
  std::optional<Decisions> news_for(const Decisions& masters) const;
  bool is_news(Topic topic, const Decision& decision) const;

 private:
  state::Shelves shelves_;

  friend class Draft;
};

/// Makes the next Decisions.
class Draft {
 public:
  /// `now` is in microseconds since 1970.
  Draft(Decisions base, Author author, std::uint64_t now);

  const Decisions& base() const { return base_; }
  /// Each call gives a later one.
  Stamp next_stamp();

  std::optional<std::string_view> value_of(Topic topic, const state::Key& subject) const;
  /// Those that have a value.
  std::vector<state::Key> subjects(Topic topic) const;

  /// Without a value it withdraws.
  void decide(Topic topic, const state::Key& subject, std::optional<std::string_view> value);
  /// Takes over another's decision as it is.
  void adopt(Topic topic, const Decision& decision);
  void note_seen(const Decisions& other);

  Decisions finish() &&;

 private:
  void forget_old_withdrawals(Topic topic, state::Shelves& shelves);
  std::map<state::Key, std::optional<std::string>> list_seen_changes();

  Decisions base_;
  Author author_;
  std::uint64_t now_;
  std::uint64_t horizon_;
  std::map<Author, std::uint64_t> seen_;
  std::map<Topic, std::map<state::Key, std::optional<std::string>>> edits_;
};

}  // namespace weft::orders

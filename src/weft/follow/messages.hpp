#pragma once

// What managers say to each other about the journal; docs/standbys.md describes it. Each request
// fits one MAD, so that nobody can make a manager hold more.

#include <optional>

#include "weft/follow/party.hpp"
#include "weft/mad/client.hpp"
#include "weft/state/packing.hpp"

namespace weft::follow {

inline constexpr wire::MgmtClass kJournalClass{0x47};
inline constexpr std::uint32_t kOpenFabricsOui = 0x001405;

inline constexpr wire::AttributeId kHello = 0xFF10;  // standby to master; Welcome answers
inline constexpr wire::AttributeId kPoll = 0xFF11;   // standby to master; Update answers
inline constexpr wire::AttributeId kPull = 0xFF12;   // master to standby; its news answer

inline constexpr std::size_t kLargestAnswer = std::size_t{256} << 20U;
inline constexpr std::size_t kNonceBytes = 16;
inline constexpr std::size_t kMostTags = 8;

/// The master answers a poll when it has something to tell, or else after this long.
inline constexpr Duration kHeartbeat = std::chrono::seconds(1);
inline constexpr mad::RequestOptions kAskOnce{
    mad::Patience{.timeout = std::chrono::milliseconds(1500), .retries = 0}, kLargestAnswer};
/// Either end is out of touch after this long without a word.
inline constexpr Duration kLongestSilence = std::chrono::seconds(3);

struct Hello {
  Guid from;
  std::string nonce;
  std::vector<std::string> tags;  // one for each root that the sender has
};

struct Welcome {
  std::string nonce;
  std::string sealed;  // nothing, under the session's key
};

/// Any later request. Its answer is just a sealed string.
struct Envelope {
  Guid from;
  std::uint64_t count = 0;  // it rises with each request of a session
  std::string sealed;
};

struct Poll {
  std::uint64_t edition = 0;  // that the standby has; 0 for none
  bool is_stored = false;
  bool has_news = false;
  Badge badge;
};

struct Update {
  std::uint64_t edition = 0;
  Enforcement enforcement{};
  std::vector<Fellow> fellows;  // the master first
  std::string changes;          // from the edition that the poll named
};

inline auto fields_of(Badge& x) { return std::tie(x.version, x.generation, x.checksum); }
inline auto fields_of(Fellow& x) {
  return std::tie(x.port, x.badge, x.progress, x.lag_ms, x.has_proved_policy);
}
inline auto fields_of(Hello& x) { return std::tie(x.from, x.nonce, x.tags); }
inline auto fields_of(Welcome& x) { return std::tie(x.nonce, x.sealed); }
inline auto fields_of(Envelope& x) { return std::tie(x.from, x.count, x.sealed); }
inline auto fields_of(Poll& x) { return std::tie(x.edition, x.is_stored, x.has_news, x.badge); }
inline auto fields_of(Update& x) {
  return std::tie(x.edition, x.enforcement, x.fellows, x.changes);
}

/// Without a censor, values go as they are.
std::string pack_changes(const state::Shelves& before, const state::Shelves& after,
                         const Censor& censor = {});
/// Nothing unless all of `changes` is sound.
std::optional<state::Shelves> apply_changes(state::Shelves before, std::string_view changes);

/// These make their text inert.
std::optional<Poll> read_poll(std::string_view bytes);
std::optional<Update> read_update(std::string_view bytes);

mad::Message make_request(const Peer& to, wire::AttributeId attribute, std::string_view data);
void respond(mad::Client& client, const mad::Message& request, std::string_view data);

inline std::string_view data_of(const mad::Message& message) {
  return {reinterpret_cast<const char*>(message.data.data()), message.data.size()};
}

}  // namespace weft::follow

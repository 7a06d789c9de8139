#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weft/base/ids.hpp"
#include "weft/state/shelves.hpp"

namespace weft::follow {

/// What a manager shows of itself in the status of the others.
struct Badge {
  std::string version;
  std::uint64_t generation = 0;  // of its policy in force
  std::uint32_t checksum = 0;    // of the same

  friend bool operator==(const Badge&, const Badge&) = default;
};

enum class Progress : std::uint8_t { catching_up, following, cannot_store };

constexpr std::string_view name_of(Progress progress) {
  if (progress == Progress::catching_up) return "catching up";
  return progress == Progress::following ? "following" : "cannot store";
}

/// A manager that leads or follows.
struct Fellow {
  Guid port;
  Badge badge;
  Progress progress = Progress::following;
  std::uint32_t lag_ms = 0;  // the age of the oldest change that it lacks
  bool has_proved_policy = false;

  friend bool operator==(const Fellow&, const Fellow&) = default;
};

/// How the fabric stands to the policy in the master's journal.
enum class Enforcement : std::uint8_t {
  in_doubt,  // the master programs something else, or nothing yet
  under_way,
  complete,
};

/// A key that both ends may have.
struct Root {
  std::string key;
  bool is_secret = false;      // no host can work it out, so secrets may travel under it
  bool proves_policy = false;  // only a manager that has had this fabric's policy has it
};

/// Another manager that offers to lead or follow.
struct Peer {
  Guid port;
  Lid lid;
  bool is_master = false;
  std::uint8_t sl = 0;  // on which to reach it
};

/// What a standby makes of the master's records.
struct Receipt {
  bool is_stored = false;
  /// What it has and the master lacks. It cannot follow until the master has taken that in.
  state::Shelves news;
};

/// The manager on whose behalf the journal is led or followed.
class Party {
 public:
  virtual std::vector<Peer> peers() const = 0;
  /// Best first. None if the election does not accept that manager.
  virtual std::vector<Root> roots_for(Guid peer) const = 0;
  virtual Badge badge() const = 0;
  /// Who follows, or how far, has changed.
  virtual void on_fellows_changed() = 0;

  // As master.
  virtual state::Shelves shelves() const = 0;
  virtual Enforcement enforcement() const = 0;
  virtual void take_news(state::Shelves news) = 0;

  // As standby.
  virtual void take(const state::Shelves& masters, std::function<void(Receipt)> done) = 0;

 protected:
  ~Party() = default;
};

/// Takes the secrets out of a value. Any thread may call it.
using Censor = std::function<void(std::string_view kind, std::string& value)>;

}  // namespace weft::follow

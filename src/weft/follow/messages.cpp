#include "weft/follow/messages.hpp"

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::follow {
namespace {

constexpr std::size_t kMostKinds = 256;
constexpr std::size_t kLongestName = 64;
constexpr std::size_t kMostFellows = 256;

/// Each is followed by its changes: a key, and a value unless the record is deleted.
struct KindHeader {
  std::string_view kind;
  std::size_t changes = 0;
};

auto fields_of(KindHeader& x) { return std::tie(x.kind, x.changes); }

void make_inert(Badge& badge) { badge.version = printable(badge.version.substr(0, kLongestName)); }

}  // namespace

std::string pack_changes(const state::Shelves& before, const state::Shelves& after,
                         const Censor& censor) {
  state::Packer packer;
  packer.put(after.size());
  for (const auto& [kind, shelf] : after) {
    const state::Shelves one{{kind, shelf}};
    const std::vector<state::Change> changes = state::list_changes(before, one);
    packer.put(KindHeader{kind, changes.size()});
    for (const state::Change& change : changes) {
      std::optional<std::string> value(change.value);
      if (value && censor) censor(kind, *value);
      packer.put(std::tie(change.key, value));
    }
  }
  return std::move(packer.bytes);
}

std::optional<state::Shelves> apply_changes(state::Shelves before, std::string_view changes) {
  state::Unpacker unpacker(changes);
  std::size_t kinds = 0;
  if (!unpacker.take(kinds) || kinds > kMostKinds) return std::nullopt;
  for (; kinds != 0; --kinds) {
    KindHeader header;
    if (!unpacker.take(header) || header.kind.size() > kLongestName) return std::nullopt;
    std::vector<state::Change> listed;
    while (listed.size() < header.changes) {
      state::Change change;
      if (!unpacker.take(change.key) || !unpacker.take(change.value) ||
          (!listed.empty() && change.key <= listed.back().key))
        return std::nullopt;
      listed.push_back(change);
    }
    if (listed.empty() && before.contains(header.kind)) continue;
    before.insert_or_assign(std::string(header.kind),
                            state::with_changes(state::records_of(before, header.kind), listed));
  }
  return before.size() <= kMostKinds ? std::optional(std::move(before)) : std::nullopt;
}

std::optional<Poll> read_poll(std::string_view bytes) {
  auto poll = state::unpack<Poll>(bytes);
  if (poll) make_inert(poll->badge);
  return poll;
}

std::optional<Update> read_update(std::string_view bytes) {
  auto update = state::unpack<Update>(bytes);
  if (!update || update->enforcement > Enforcement::complete ||
      update->fellows.size() > kMostFellows)
    return std::nullopt;
  for (Fellow& fellow : update->fellows) {
    if (fellow.progress > Progress::cannot_store) return std::nullopt;
    make_inert(fellow.badge);
  }
  return update;
}

mad::Message make_request(const Peer& to, wire::AttributeId attribute, std::string_view data) {
  mad::Message request =
      mad::make_request({.remote_lid = to.lid, .sl = to.sl}, wire::Method::get, attribute);
  request.data.assign(data.begin(), data.end());
  return request;
}

// The other end asks again if this is lost.
void respond(mad::Client& client, const mad::Message& request, std::string_view data) {
  std::ignore = client.respond(request, wire::Status::ok,
                               {reinterpret_cast<const std::uint8_t*>(data.data()), data.size()});
}

}  // namespace weft::follow

#include "weft/follow/exchange.hpp"

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::follow {

Result<std::unique_ptr<Exchange>> Exchange::open(mad::Port& port, mad::Scheduler& scheduler,
                                                 Party& party, Censor censor) {
  std::unique_ptr<Exchange> self(
      new Exchange(scheduler, party, port.last_status().gid.guid, std::move(censor)));
  const mad::ClientOptions options{
      .mgmt_class = kJournalClass,
      .oui = kOpenFabricsOui,
      .methods = {wire::Method::get},
      .patience = {.timeout = std::chrono::milliseconds(200), .retries = 5},
      .segmentation = mad::Segmentation::library,
      .max_message_size = kLargestAnswer,
      .per_peer = {.transfers = 8192, .bytes = kLargestAnswer},
      .takes_segmented_requests = false};
  auto client =
      mad::Client::open(port, scheduler, options, std::bind_front(&Exchange::serve, self.get()));
  if (!client) return fail(client);
  self->client_ = std::move(*client);
  return self;
}

void Exchange::review(Role role) {
  if (role == Role::master) {
    if (leader() == nullptr) end_.emplace<Leader>(*client_, scheduler_, party_, own_port_, censor_);
    return leader()->review();
  }
  const std::vector<Peer> peers = role == Role::standby ? party_.peers() : std::vector<Peer>();
  const auto is_followed = [this](const Peer& peer) {
    return peer.is_master && peer.port == follower()->master().port &&
           peer.lid == follower()->master().lid;
  };
  if (follower() != nullptr && !follower()->has_ended() && std::ranges::any_of(peers, is_followed))
    return;
  end_.emplace<std::monostate>();
  const auto master = std::ranges::find_if(peers, [this](const Peer& peer) {
    return peer.is_master && peer.lid && !party_.roots_for(peer.port).empty();
  });
  if (master != peers.end())
    end_.emplace<Follower>(*client_, scheduler_, party_, own_port_, *master);
}

std::vector<Fellow> Exchange::fellows() const {
  if (const auto* leading = std::get_if<Leader>(&end_)) return leading->fellows();
  return follower() != nullptr ? follower()->fellows() : std::vector<Fellow>();
}

void Exchange::serve(const mad::Message& request) {
  if (auto* leading = std::get_if<Leader>(&end_)) leading->serve(request);
  if (auto* following = std::get_if<Follower>(&end_)) following->serve(request);
}

}  // namespace weft::follow

#include "weft/sm/keys/neighbor_exchange.hpp"

#include <sodium.h>

#include <algorithm>

#include "weft/sm/election/way_back.hpp"

namespace weft::sm {
namespace {

enum class NoteKind : std::uint32_t {
  offer = 0x7765'6631,  // "wef1"
  request,
  page,
};

// In the data of Get(SMInfo), after the attribute. `position` is in the sender's history for an
// offer, where it is the end, and in the receiver's for a request.
#define WEFT_NEIGHBOR_NOTE(F)         \
  F(kind, std::uint32_t, 192, 32)     \
  F(run, std::uint32_t, 224, 32)      \
  F(sender, Guid, 256, 64)            \
  F(position, std::uint32_t, 320, 32) \
  F(is_master, bool, 352, 1)

struct NeighborNote : wire::Layout<64> {
  WEFT_NEIGHBOR_NOTE(WEFT_FIELD_ACCESSORS)

  bool is(NoteKind wanted) const { return kind() == static_cast<std::uint32_t>(wanted); }
};

#define WEFT_NEIGHBOR_PAGE(F)   \
  F(kind, std::uint32_t, 0, 32) \
  F(run, std::uint32_t, 32, 32) \
  F(count, std::uint8_t, 64, 8)

/// The answer to a request, in place of SMInfo. From byte 10 each end has a GUID and a port number.
struct NeighborPage : wire::Layout<64> {
  static constexpr std::size_t kMostCables = 3;
  WEFT_NEIGHBOR_PAGE(WEFT_FIELD_ACCESSORS)

  static constexpr std::size_t bit_of(std::size_t end) { return 8 * (10 + 9 * end); }
  CableEnd end(std::size_t index) const {
    return {wire::read_field<Guid>(bytes.data(), bit_of(index), 64),
            wire::read_field<PortNumber>(bytes.data(), bit_of(index) + 64, 8)};
  }
  void set_end(std::size_t index, const CableEnd& end) {
    wire::write_field<Guid>(bytes.data(), bit_of(index), 64, end.port_guid);
    wire::write_field<PortNumber>(bytes.data(), bit_of(index) + 64, 8, end.number);
  }
};

NeighborNote make_note(NoteKind kind, std::size_t position) {
  NeighborNote note;
  note.set_kind(static_cast<std::uint32_t>(kind));
  note.set_position(static_cast<std::uint32_t>(position));
  return note;
}

}  // namespace

NeighborExchange::NeighborExchange(mad::SmpClient& client, const KeyRing& ring,
                                   NeighborLedger& ledger, Guid own_port, mad::Task on_news)
    : client_(client),
      ring_(ring),
      ledger_(ledger),
      own_port_(own_port),
      on_news_(std::move(on_news)),
      run_(ring.needs_guids() ? randombytes_random() : 0),
      courier_(client) {}

LongSmInfo NeighborExchange::offer(bool is_master) const {
  if (!ring_.needs_guids()) return {};
  NeighborNote note = make_note(NoteKind::offer, ledger_.history().size());
  note.set_run(run_);
  note.set_sender(own_port_);
  note.set_is_master(is_master);
  return wire::decode<LongSmInfo>(note.bytes);
}

bool NeighborExchange::serve(const mad::SmpRequest& request) {
  const auto note = request.attribute<NeighborNote>();
  if (request.smp.method() != wire::Method::get ||
      !(note.is(NoteKind::offer) || note.is(NoteKind::request)))
    return false;
  const auto rank = ring_.rank_of(own_port_, request.smp.m_key());
  if (!rank || *rank == ring_.schemes().size() || !ring_.is_per_port(*rank)) return false;
  if (note.is(NoteKind::request)) {
    send_page(request, note.position());
    return true;
  }
  const wire::DirectedPath path = way_back(request.smp);
  Source& source = sources_[note.sender()];
  if (source.is_fetching || path.hops() == 0) return false;
  if (source.run != note.run()) source = {.run = note.run()};
  source.end = note.position();
  source.is_master = note.is_master();
  if (source.next < source.end) fetch(source, {path, ring_.schemes()[*rank].key_of(note.sender())});
  return false;
}

bool NeighborExchange::is_fetching() const {
  return std::ranges::any_of(sources_, [](const auto& each) { return each.second.is_fetching; });
}

void NeighborExchange::send_page(const mad::SmpRequest& request, std::size_t first) {
  const auto rest = ledger_.history().subspan(std::min(first, ledger_.history().size()));
  NeighborPage page;
  page.set_kind(static_cast<std::uint32_t>(NoteKind::page));
  page.set_run(run_);
  page.set_count(static_cast<std::uint8_t>(std::min(rest.size(), NeighborPage::kMostCables)));
  for (std::size_t i = 0; i < page.count(); ++i) {
    page.set_end(2 * i, rest[i].first);
    page.set_end(2 * i + 1, rest[i].second);
  }
  client_.respond(request, page);
}

void NeighborExchange::fetch(Source& source, const mad::SmpTarget& target) {
  source.is_fetching = true;
  const auto request = wire::decode<LongSmInfo>(make_note(NoteKind::request, source.next).bytes);
  courier_.ask(target, request, [this, &source, target](const mad::Reply<LongSmInfo>& reply) {
    const auto page = reply ? wire::decode<NeighborPage>(reply->bytes) : NeighborPage();
    if (page.kind() != static_cast<std::uint32_t>(NoteKind::page) || page.run() != source.run)
      return take_fetched(source);
    const std::size_t count = std::min<std::size_t>(page.count(), NeighborPage::kMostCables);
    for (std::size_t i = 0; i < count; ++i) {
      const Cable cable(page.end(2 * i), page.end(2 * i + 1));
      if (std::max(cable.first.number, cable.second.number) <= wire::kMaxPorts)
        source.fetched.push_back(cable);
    }
    source.next += count;
    count != 0 && source.next < source.end ? fetch(source, target) : take_fetched(source);
  });
}

// A history begins with cables that may have been replaced since. Part of it must not overwrite
// what is known, as the master may never send the rest.
void NeighborExchange::take_fetched(Source& source) {
  source.is_fetching = false;
  const bool is_whole = source.next >= source.end;
  const std::span<const Cable> cables = source.fetched;
  const bool has_news = is_whole && source.is_master ? ledger_.learn(cables)
                                                     : ledger_.hear(cables.subspan(source.heard));
  if (is_whole) source.fetched = std::vector<Cable>();
  source.heard = source.fetched.size();
  if (has_news) on_news_();
}

}  // namespace weft::sm

#include "weft/sa/registry/alias_guids.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "weft/sa/core/selection.hpp"
#include "weft/wire/sa_records.hpp"

namespace weft::sa {
namespace {

using wire::GuidInfo;
using wire::GuidInfoRecord;

constexpr std::size_t kGuidTablesPerStep = 16;
constexpr std::size_t kMostDeparted = 1U << 20U;
/// The OpenFabrics OUI, from which OpenSM assigns too.
constexpr std::uint64_t kAssignedPrefix = std::uint64_t{0x001405} << 40U;

std::size_t guid_capacity(const SubnetView& view, PortRef port) {
  return view.inventory().port(port).info.guid_cap();
}

GuidInfo guid_block(Guid port, const Registered& entry, std::size_t block) {
  GuidInfo guids;
  if (block == 0) guids.set_entry(0, port);
  for (const auto& [index, alias] : entry.aliases) {
    if (index / GuidInfo::kEntries == block) guids.set_entry(index % GuidInfo::kEntries, alias);
  }
  return guids;
}

GuidInfoRecord guid_record(const SubnetView& view, PortRef port, const Registered& entry,
                           std::size_t block) {
  GuidInfoRecord record;
  record.set_lid(view.lid_of(port));
  record.set_block(static_cast<std::uint8_t>(block));
  record.set_guids(guid_block(view.guid_of(port), entry, block));
  return record;
}

}  // namespace

AliasGuids::AliasGuids(Dispatcher& dispatcher, Registry& registry, Reporter& reporter,
                       Devices& devices, Log& log)
    : registry_(registry), reporter_(reporter), devices_(devices), log_(log) {
  dispatcher.serve_queries(GuidInfoRecord::kId, std::bind_front(&AliasGuids::list, this));
  dispatcher.serve(GuidInfoRecord::kId, {wire::Method::set, wire::Method::remove},
                   std::bind_front(&AliasGuids::change, this));
}

Answer AliasGuids::list(const Request& request) const {
  auto query = request.query<GuidInfoRecord>();
  Selection selection(request);
  selection.by_lid(query, GuidInfoRecord::Fields::lid);
  const auto describe = [all = registry_.all()](const Viewer& viewer, PortRef port,
                                                const Sieve<GuidInfoRecord>& sieve) {
    const Registered nothing;
    const Guid guid = viewer.view->guid_of(port);
    const auto found = std::ranges::lower_bound(*all, guid, {}, &Registered::port);
    const Registered& entry = found != all->end() && (*found)->port == guid ? **found : nothing;
    const std::size_t capacity = guid_capacity(*viewer.view, port);
    for (std::size_t block = 0; block * GuidInfo::kEntries < capacity; ++block) {
      sieve.offer(guid_record(*viewer.view, port, entry, block));
    }
  };
  return endport_table<GuidInfoRecord>(selection, wire::RecordMatcher(query), kGuidTablesPerStep,
                                       describe);
}

// A GUID of 0 asks for one to be assigned. In the answer, it says that the GUID was refused.
Answer AliasGuids::change(const Request& request) {
  using Fields = GuidInfoRecord::Fields;
  const auto query = request.query<GuidInfoRecord>();
  if (!query.has(Fields::lid) || !query.has(Fields::block)) {
    return Answer::refuse(wire::sa_status::kInsufficientComponents);
  }
  const PortRef port = request.viewer().find(query.record.lid());
  const std::size_t first = query.record.block() * GuidInfo::kEntries;
  if (!port || first >= guid_capacity(*view_, port)) {
    return Answer::refuse(wire::sa_status::kNoRecords);
  }
  if (port != request.requester && !request.trusted)
    return Answer::refuse(wire::sa_status::kDenied);
  const std::uint64_t named =
      (query.mask & Fields::guids.mask) >> std::countr_zero(Fields::guids.mask);
  if (first == 0 && (named & 1U) != 0) return Answer::refuse(wire::sa_status::kInvalidRequest);

  const Guid own = view_->guid_of(port);
  std::vector<std::size_t> refused;
  Blocks changed;
  for (std::size_t i = 0; i < GuidInfo::kEntries && first + i < guid_capacity(*view_, port); ++i) {
    if ((named >> i & 1U) == 0) continue;
    const auto index = static_cast<std::uint8_t>(first + i);
    Guid alias;
    if (request.method() == wire::Method::set) {
      alias = query.record.guids().entry(i);
      if (!alias) alias = choose_alias(own, index);
    }
    if (!set_alias(port, index, alias, changed)) refused.push_back(i);
  }
  announce_changed_blocks(changed);
  GuidInfoRecord record = guid_record(*view_, port, registry_.of(own), query.record.block());
  GuidInfo guids = record.guids();
  for (const std::size_t i : refused) guids.set_entry(i, {});
  record.set_guids(guids);
  return Answer::of(record);
}

/// An alias of 0 clears the entry. False if the alias is in use elsewhere.
bool AliasGuids::set_alias(PortRef port, std::uint8_t index, Guid alias, Blocks& changed) {
  Registered entry = registry_.copy_of(view_->guid_of(port));
  const auto found = entry.aliases.find(index);
  const Guid before = found == entry.aliases.end() ? Guid() : found->second;
  if (alias == before) return true;
  if (alias && is_taken(alias)) return false;
  entry.aliases.erase(index);
  if (alias) entry.aliases.emplace(index, alias);
  registry_.put(std::move(entry));
  changed.emplace(port, index / GuidInfo::kEntries);
  // An alias that yields to a real port leaves a GID that is still in service.
  if (before && !view_->own_party(before)) {
    reporter_.announce_guid(wire::TrapNumber::gid_out_of_service, *view_, port, before);
  }
  if (alias) reporter_.announce_guid(wire::TrapNumber::gid_in_service, *view_, port, alias);
  return true;
}

// The same port and index get the same GUID again, from any manager.
Guid AliasGuids::choose_alias(Guid port, std::uint8_t index) const {
  const auto& aliases = registry_.of(port).aliases;
  if (const auto found = aliases.find(index); found != aliases.end()) return found->second;
  for (std::uint64_t seed = mix_bits(port.value) + index;; seed += 256) {
    const Guid guid(kAssignedPrefix | mix_bits(seed) >> 24U);
    if (!is_taken(guid)) return guid;
  }
}

bool AliasGuids::is_taken(Guid guid) const {
  return view_->find_own(guid) || view_->virtual_ports().find(guid) || departed_.count(guid) != 0 ||
         registry_.alias_owners()->count(guid) != 0;
}

void AliasGuids::note_departures(const SubnetView& before) {
  for (const PortRef port : before.endports()) {
    const Guid guid = before.guid_of(port);
    if (!view_->find_own(guid) && departed_.size() < kMostDeparted) departed_.insert(guid);
  }
}

void AliasGuids::set_view(const std::shared_ptr<const SubnetView>& view) {
  const auto before = std::exchange(view_, view);
  if (!view || view->follows()) return;
  if (before) note_departures(*before);
  const auto all = registry_.all();
  Blocks changed;
  for (const auto& entry : *all) {
    if (entry->aliases.empty() && entry->forgotten_aliases.empty()) continue;
    const PortRef port = view->find_own(entry->port);
    if (!port) continue;
    if (!entry->forgotten_aliases.empty()) {
      Registered cleared = *entry;
      for (const std::uint8_t index : std::exchange(cleared.forgotten_aliases, {}))
        changed.emplace(port, index / GuidInfo::kEntries);
      registry_.put(std::move(cleared));
    }
    // A port that has been down may have lost its table.
    const bool is_fresh =
        !before || !before->find_own(entry->port) || !view->inventory().port(port).is_active();
    for (const auto& [index, alias] : entry->aliases) {
      if (is_fresh) changed.emplace(port, index / GuidInfo::kEntries);
      yield_alias(port, index, alias, changed);
    }
  }
  announce_changed_blocks(changed);
}

void AliasGuids::yield_alias(PortRef port, std::uint8_t index, Guid alias, Blocks& changed) {
  const Party rightful = view_->own_party(alias);
  if (!rightful) return;
  log_.warning("{} loses its alias GUID {}, which is the GUID of {}. Give it another.",
               view_->name(port), alias, view_->name(rightful));
  set_alias(port, index, {}, changed);
}

void AliasGuids::yield_to(Guid virtual_port) {
  const auto owner = registry_.alias_owners()->find(virtual_port);
  const PortRef port =
      owner != registry_.alias_owners()->end() ? view_->find_own(owner->second) : PortRef();
  if (!port) return;
  Blocks changed;
  for (const auto& [index, alias] : registry_.copy_of(owner->second).aliases)
    yield_alias(port, index, alias, changed);
  announce_changed_blocks(changed);
}

void AliasGuids::announce_changed_blocks(const Blocks& changed) {
  for (const auto& [port, block] : changed) {
    const Guid own = view_->guid_of(port);
    devices_.want_guids(fabric::place_of(view_->topology(), port), block,
                        guid_block(own, registry_.of(own), block));
  }
}

}  // namespace weft::sa

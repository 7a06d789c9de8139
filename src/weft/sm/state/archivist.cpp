#include "weft/sm/state/archivist.hpp"

#include "weft/sm/state/stored_numbers.hpp"

namespace weft::sm {
namespace {

constexpr std::string_view kDrainedItem = "drained";

Result<std::set<fabric::Place>> load_drained(Store& store) {
  return load_numbers(store, kDrainedItem).map([](const std::vector<std::uint64_t>& numbers) {
    std::set<fabric::Place> drained;
    for (std::size_t i = 0; i + 1 < numbers.size(); i += 2) {
      drained.emplace(Guid(numbers[i]), static_cast<PortNumber>(numbers[i + 1]));
    }
    return drained;
  });
}

Result<void> save_drained(Store& store, const std::set<fabric::Place>& drained) {
  std::vector<std::uint64_t> numbers;
  for (const auto& [guid, port] : drained) numbers.insert(numbers.end(), {guid.value, port});
  return save_numbers(store, kDrainedItem, numbers);
}

}  // namespace

Result<std::unique_ptr<Archivist>> Archivist::open(Store& store) {
  auto lids = store.load_lids();
  if (!lids) return fail(lids);
  auto drained = load_drained(store);
  if (!drained) return fail(drained);
  auto tenancy = load_tenancy(store);
  if (!tenancy) return fail(tenancy);
  auto cables = CableLedger::load(store);
  if (!cables) return fail(cables);
  return std::unique_ptr<Archivist>(new Archivist(store, std::move(*lids), std::move(*cables),
                                                  {std::move(*drained), std::move(*tenancy)}));
}

Result<void> Archivist::save(const State& state) {
  Result<void> saved = lids_.save();
  if (saved && state.drained != stored_.drained) {
    saved = save_drained(store_, state.drained).map([&] { stored_.drained = state.drained; });
  }
  if (saved && state.tenancy != stored_.tenancy) {
    saved = save_tenancy(store_, state.tenancy).map([&] { stored_.tenancy = state.tenancy; });
  }
  return saved.and_then([this] { return cables_.save(store_); });
}

}  // namespace weft::sm

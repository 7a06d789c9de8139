#pragma once

#include <map>
#include <string>

#include "weft/sm/state/store.hpp"

namespace weft::test {

class MemoryStore : public sm::Store {
 public:
  Result<fabric::KnownLids> load_lids() override {
    fabric::KnownLids known;
    for (const auto& [lid, guid] : holders) known.emplace(guid, lid);
    return known;
  }

  Result<void> save_lids(const fabric::KnownLids& changed) override {
    if (full) return tl::unexpected(Error{"the disk is full"});
    std::erase_if(holders, [&](const auto& entry) { return changed.count(entry.second) != 0; });
    for (const auto& [guid, lid] : changed) holders[lid] = guid;
    return {};
  }

  Result<std::optional<std::string>> load(std::string_view name) override {
    const auto found = items.find(std::string(name));
    return found == items.end() ? std::nullopt : std::optional(found->second);
  }

  Result<void> save(std::string_view name, std::string_view value) override {
    if (full) return tl::unexpected(Error{"the disk is full"});
    items[std::string(name)] = value;
    return {};
  }

  std::map<Lid, Guid> holders;
  std::map<std::string, std::string> items;
  bool full = false;
};

}  // namespace weft::test

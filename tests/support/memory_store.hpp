#pragma once

#include <map>

#include "weft/state/store.hpp"

namespace weft::test {

class MemoryStore : public state::Store {
 public:
  Result<state::Records> load(std::string_view kind) override {
    state::Records records;
    for (const auto& [key, value] : kinds[std::string(kind)]) records.push_back({key, value});
    return records;
  }

  Result<std::vector<std::string>> list_kinds() override {
    std::vector<std::string> names;
    for (const auto& [name, records] : kinds) {
      if (!records.empty()) names.push_back(name);
    }
    return names;
  }

  Result<void> commit(std::span<const state::Change> changes) override {
    ++commits;
    if (full) return tl::unexpected(Error{"the disk is full"});
    for (const auto& [kind, key, value] : changes) {
      kinds[std::string(kind)].erase(key);
      if (value) kinds[std::string(kind)].emplace(key, *value);
    }
    records_written += changes.size();
    return {};
  }

  std::map<Lid, Guid> holders() {
    std::map<Lid, Guid> ports;
    for (const auto& [key, value] : kinds["lid"]) ports.emplace(key[1], key[0]);
    return ports;
  }

  void set_holder(Lid lid, Guid port) {
    std::erase_if(kinds["lid"], [&](const auto& record) { return record.first[1] == lid.value; });
    kinds["lid"][{port.value, lid.value}];
  }

  std::map<std::string, std::map<state::Key, std::string>> kinds;
  std::size_t commits = 0;  // failed ones too
  std::size_t records_written = 0;
  bool full = false;
};

}  // namespace weft::test

#pragma once

#include <tsl/robin_map.h>

#include "weft/discover/key_source.hpp"

namespace weft::discover {

/// The M_Keys that a manager has listed for other tools. Nothing is guessed, so a port that was
/// moved after the list was written stays silent.
class ListedKeys final : public KeySource {
 public:
  ListedKeys(tsl::robin_map<Guid, Secret> keys, fabric::Neighbors neighbors, Guid own_port)
      : keys_(std::move(keys)), neighbors_(std::move(neighbors)), own_port_(own_port) {}

  Keys own_keys() const override { return keys_of(own_port_); }
  Keys keys_of(Guid port) const override;
  Keys keys_beyond(const Inventory& inventory, PortRef near, PortRef expected,
                   bool is_sure) const override;
  const fabric::Neighbors* neighbors() const override { return &neighbors_; }

 private:
  tsl::robin_map<Guid, Secret> keys_;
  fabric::Neighbors neighbors_;
  Guid own_port_;
};

}  // namespace weft::discover

#include "weft/discover/listed_keys.hpp"

namespace weft::discover {

Keys ListedKeys::keys_of(Guid port) const {
  const auto listed = keys_.find(port);
  return {listed != keys_.end() ? listed->second : Secret()};
}

Keys ListedKeys::keys_beyond(const Inventory& inventory, PortRef near, PortRef /*expected*/,
                             bool /*is_sure*/) const {
  const auto far = far_end(neighbors_, cable_end(inventory, near));
  Keys keys = far ? keys_of(far->port_guid) : Keys{Secret()};
  // A link in Init may lead to a new node, which answers without its predecessor's key.
  if (inventory.port(near).info.state() == wire::PortState::init) try_first(keys, Secret());
  return keys;
}

}  // namespace weft::discover

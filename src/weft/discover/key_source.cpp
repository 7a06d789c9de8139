#include "weft/discover/key_source.hpp"

#include <algorithm>

namespace weft::discover {

fabric::CableEnd cable_end(const Inventory& inventory, PortRef ref) {
  return {inventory.port(inventory.endport_of(ref)).guid, ref.number};
}

std::optional<fabric::CableEnd> far_end(const fabric::Neighbors& neighbors,
                                        const fabric::CableEnd& near) {
  const auto far = neighbors.find(near);
  const auto back = far == neighbors.end() ? far : neighbors.find(far->second);
  if (back == neighbors.end() || back->second != near) return std::nullopt;
  return far->second;
}

void identify(Courier& courier, const wire::DirectedPath& path, Keys keys, bool is_hasty,
              OnIdentity done) {
  const Secret key = keys.front();
  keys.erase(keys.begin());
  mad::SmpTarget target(path, key);
  // A port without a key takes any, so the next one makes up for a loss here.
  target.is_hasty = is_hasty || (!key && !keys.empty());
  courier.get<wire::NodeInfo>(
      target, 0,
      [&courier, path, key, is_hasty, rest = std::move(keys),
       done = std::move(done)](const auto& reply) {
        if (reply || reply.error().kind != mad::Failure::Kind::timeout || rest.empty())
          return done(reply, key);
        identify(courier, path, rest, is_hasty, done);
      });
}

void try_first(Keys& keys, Secret key) {
  std::erase(keys, key);
  keys.insert(keys.begin(), key);
}

void try_last(Keys& keys, const Keys& more) {
  for (const Secret key : more) {
    if (std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
}

}  // namespace weft::discover

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "weft/discover/courier.hpp"
#include "weft/fabric/neighbors.hpp"

namespace weft::discover {

/// M_Keys in the order in which to try them.
using Keys = std::vector<Secret>;

/// Tells a survey which M_Keys to try. At protection level 2 a port ignores a wrong key, even for
/// NodeInfo, and whoever receives an SMP can read the key in it.
class KeySource {
 public:
  virtual ~KeySource() = default;

  /// Neither this list nor the next two are empty.
  virtual Keys own_keys() const = 0;
  virtual Keys keys_of(Guid /*port*/) const { return own_keys(); }
  /// For the node at the far end of `near`. `expected` is the port last seen there, or none;
  /// `is_sure` if that port has just been found to lead to `near`.
  virtual Keys keys_beyond(const Inventory& /*inventory*/, PortRef /*near*/, PortRef /*expected*/,
                           bool /*is_sure*/) const {
    return own_keys();
  }
  /// For the links that are silent to those: keys of nodes that may have been moved there.
  virtual std::map<PortRef, Keys> guess(const Inventory& /*inventory*/) const { return {}; }

  /// Where each port was last seen, if keys depend on GUIDs.
  virtual const fabric::Neighbors* neighbors() const { return nullptr; }
  /// Whether `key` is one that only `port` has.
  virtual bool is_own_key(Guid /*port*/, Secret /*key*/) const { return false; }

  /// `was_first` if no other key had been tried.
  virtual void note_answer(Guid /*port*/, Secret /*key*/, bool /*was_first*/) {}
};

class OneKey final : public KeySource {
 public:
  explicit OneKey(Secret key) : key_(key) {}
  Keys own_keys() const override { return {key_}; }

 private:
  Secret key_;
};

fabric::CableEnd cable_end(const Inventory& inventory, PortRef ref);
/// The other end, if the two name each other.
std::optional<fabric::CableEnd> far_end(const fabric::Neighbors& neighbors,
                                        const fabric::CableEnd& near);

using OnIdentity = std::function<void(const mad::Reply<wire::NodeInfo>&, Secret m_key)>;

/// Asks for NodeInfo with one key after another, until there is a reply. `keys` must not be empty.
void identify(Courier& courier, const wire::DirectedPath& path, Keys keys, bool is_hasty,
              OnIdentity done);

/// Moves `key` to the front, or adds it there.
void try_first(Keys& keys, Secret key);
/// Appends those of `more` that `keys` lacks.
void try_last(Keys& keys, const Keys& more);

}  // namespace weft::discover

#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/sm/virtual/scene.hpp"

namespace weft::sm {

/// What is wrong with virtual ports, host by host. Each kind is one fault, however many ports have
/// it.
class VirtualTroubles {
 public:
  /// Replaces what was noted of the adapter. `failure` follows its name in a sentence, or is empty.
  /// Returns whether anything has changed.
  bool note(const VirtualScene& scene, const fabric::VirtualDirectory& directory,
            const VirtualAdapter& adapter, const std::string& failure);
  bool clear(Guid host) { return by_host_.erase(host) != 0; }

  /// Those of one topic: `virtual_keys` has the ports that lack their keys or keep others.
  std::vector<Fault> faults(Fault::Topic topic) const;

 private:
  enum class Kind : std::uint8_t {
    waiting,
    misread,
    unserved,
    failing,
    too_many,
    reserved,
    duplicate,
    no_lid,
    no_route,
    no_room,
    small_table,
    stale
  };

  struct Trouble {
    Kind kind;
    Place place;
    std::string text;

    friend bool operator==(const Trouble&, const Trouble&) = default;
  };

  static std::string_view remedy_for(Kind kind);

  std::map<Guid, std::vector<Trouble>> by_host_;
};

}  // namespace weft::sm

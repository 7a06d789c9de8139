#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "weft/fabric/topology.hpp"

namespace weft::report {

/// Takes keys out of text, and gives each name and GUID one stand-in for the whole of a report.
///
/// Stand-ins are counted, not derived, so they cannot be turned back. Those of the fabric's GUIDs
/// keep their order, on which LIDs and routes depend.
class Censor {
 public:
  Censor(const Topology& topology, std::set<Secret> m_keys, bool keeps_names);

  /// The same nodes and ports, under their stand-ins.
  const Topology& topology() const { return censored_; }

  /// Another name that text may hold: of a node, perhaps one that has left, or with GUID 0 of
  /// anything else.
  void learn_name(std::string_view name, Guid node);

  /// Any bytes; the result is printable ASCII.
  std::string text(std::string_view untrusted);

 private:
  /// The start of some text, and what to write in its place.
  struct Swap {
    std::size_t length = 0;
    std::string text;
  };

  Guid stand_in(Guid guid);
  std::string stand_in(std::string_view name, std::string_view kind);
  void add_name(std::string_view name, std::string_view replacement);
  void add_parts_of(std::string_view name, std::string_view replacement);
  Topology censor(const Topology& topology);

  std::optional<Swap> swap_name(std::string_view text) const;
  std::optional<Swap> swap_address(std::string_view text);
  std::string swap_word(std::string_view word, bool may_be_key);

  std::set<Secret> m_keys_;
  bool keeps_names_;
  std::map<Guid, Guid> guids_;
  std::set<Guid> fabric_guids_;
  std::map<std::string, std::string, std::less<>> names_;
  std::set<std::size_t, std::greater<>> name_lengths_;
  std::map<std::string_view, std::size_t> stand_ins_of_kind_;
  Topology censored_;
};

}  // namespace weft::report

#pragma once

#include <cstdint>
#include <memory>

#include "weft/mad/message.hpp"
#include "weft/sa/core/multicast_source.hpp"
#include "weft/sa/core/subnet_view.hpp"
#include "weft/wire/sa_match.hpp"

namespace weft::sa {

/// Names a request that is answered later. It is never used twice.
using RequestId = Id<struct RequestTag, std::uint64_t>;

/// Who asked, and about which subnet: what a table keeps of its request.
struct Viewer {
  std::shared_ptr<const SubnetView> view;
  Party port;
  bool trusted = false;

  bool may_see(const Party& other) const { return trusted || view->policy().may_see(port, other); }
  bool is_in(PKey partition) const { return trusted || view->policy().p_key_in(port, partition); }

  /// The endport with this LID, GUID or GID. One that is hidden looks just like one that is absent.
  template <class Name>
  PortRef find(const Name& name) const {
    const PortRef found = view->find(name);
    return found && may_see(found) ? found : PortRef{};
  }
  /// The same, or a virtual port.
  template <class Name>
  Party find_party(const Name& name) const {
    Party found = view->party(name);
    return found && may_see(found) ? found : Party();
  }

  /// Visits those of an adapter's virtual ports that it may see.
  void for_each_guest(const VirtualAdapter& adapter, const auto& visit) const {
    for (const VirtualHandle& each : adapter.ports) {
      if (const Party guest = view->party(each); guest && may_see(guest)) visit(guest);
    }
  }
};

/// A request from a port of the subnet. It is valid only while its handler runs, and all of
/// `message` is untrusted.
struct Request {
  const mad::Message& message;
  const std::shared_ptr<const SubnetView>& view;
  Party requester;
  bool trusted = false;  // it carries the SA key
  RequestId id;
  const MulticastSource* multicast = nullptr;  // null if nothing keeps groups

  wire::Method method() const { return message.header.method(); }
  std::uint32_t modifier() const { return message.header.attribute_modifier(); }
  std::uint64_t mask() const { return message.class_header_as<wire::SaHeader>().component_mask(); }
  Secret key() const { return message.class_header_as<wire::SaHeader>().sm_key(); }

  Viewer viewer() const { return {view, requester, trusted}; }

  template <class Record>
  wire::Query<Record> query() const {
    return {message.data_as<Record>(), mask()};
  }
};

}  // namespace weft::sa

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
  PortRef port;
  bool trusted = false;

  bool may_see(PortRef endport) const { return trusted || view->policy().may_see(port, endport); }
  bool is_in(PKey partition) const { return trusted || view->policy().p_key_in(port, partition); }

  /// The endport with this LID, GUID or GID. One that is hidden looks just like one that is absent.
  template <class Name>
  PortRef find(const Name& name) const {
    const PortRef found = view->find(name);
    return found && may_see(found) ? found : PortRef{};
  }
};

/// A request from a port of the subnet. It is valid only while its handler runs, and all of
/// `message` is untrusted.
struct Request {
  const mad::Message& message;
  const std::shared_ptr<const SubnetView>& view;
  PortRef requester;     // the endport that it came from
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

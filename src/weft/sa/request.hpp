#pragma once

#include <cstdint>
#include <memory>

#include "weft/mad/message.hpp"
#include "weft/sa/subnet_view.hpp"
#include "weft/wire/sa_match.hpp"

namespace weft::sa {

/// Names a request that is answered later. It is never used twice.
using RequestId = Id<struct RequestTag, std::uint64_t>;

/// A request from a port of the subnet. It is valid only while its handler runs, and all of
/// `message` is untrusted.
struct Request {
  const mad::Message& message;
  const std::shared_ptr<const SubnetView>& view;
  PortRef requester;     // the endport that it came from
  bool trusted = false;  // it carries the SA key
  RequestId id;

  wire::Method method() const { return message.header.method(); }
  std::uint32_t modifier() const { return message.header.attribute_modifier(); }
  std::uint64_t mask() const { return message.class_header_as<wire::SaHeader>().component_mask(); }

  template <class Record>
  wire::Query<Record> query() const {
    return {message.data_as<Record>(), mask()};
  }

  /// Whether the requester may learn about an endport.
  bool may_see(PortRef endport) const {
    return trusted || view->policy().may_see(requester, endport);
  }
};

}  // namespace weft::sa

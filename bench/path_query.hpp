#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "weft/base/random.hpp"
#include "weft/fabric/topology.hpp"
#include "weft/mad/message.hpp"
#include "weft/wire/sa_match.hpp"
#include "weft/wire/sa_paths.hpp"

namespace weft::bench {

/// The path queries of IPoIB, between random hosts. A query's transaction ID is its index.
class PathQueries {
 public:
  struct Host {
    Guid guid;
    Lid lid;
  };

  struct Question {
    Host from;
    Host to;
  };

  PathQueries(const fabric::Topology& topology, std::size_t count) : questions_(count) {
    std::vector<Host> hosts;
    for (const fabric::PortRef port : topology.endports()) {
      if (!topology.node(port.node).is_host()) continue;
      hosts.push_back({topology.port(port).guid, topology.port(port).lid});
    }
    Random random(1);
    for (Question& question : questions_) {
      question = {hosts[random.below(hosts.size())], hosts[random.below(hosts.size())]};
    }
    write_template();
  }

  const Question& operator[](std::size_t index) const { return questions_[index]; }

  /// Valid until the next call.
  const auto& request(std::size_t index) {
    std::uint8_t* record = &request_[kDataOffset];
    wire::write_field<Guid>(record, Fields::sgid.offset + 64, 64, questions_[index].from.guid);
    wire::write_field<Guid>(record, Fields::dgid.offset + 64, 64, questions_[index].to.guid);
    wire::write_bits(request_.data(), wire::MadHeader::Fields::transaction_id.offset, 64, index);
    return request_;
  }

  /// The question that `response` answers rightly, if any.
  const Question* answered_by(wire::ByteSpan response) const {
    const auto header = wire::decode<wire::MadHeader>(response);
    const auto path = wire::decode<wire::PathRecord>(response.subspan(kDataOffset));
    // The top half of the ID is the kernel's.
    const auto index = static_cast<std::uint32_t>(header.transaction_id());
    if (header.status() != wire::Status::ok || index >= questions_.size()) return nullptr;
    const Question& question = questions_[index];
    return path.slid() == question.from.lid && path.dlid() == question.to.lid ? &question : nullptr;
  }

 private:
  using Fields = wire::PathRecord::Fields;

  static constexpr std::size_t kDataOffset = wire::layout_of(wire::MgmtClass::sa).data_offset;

  void write_template() {
    const auto query = wire::Query<wire::PathRecord>()
                           .with(Fields::sgid, {kDefaultSubnetPrefix})
                           .with(Fields::dgid, {kDefaultSubnetPrefix})
                           .with(Fields::traffic_class, 0)
                           .with(Fields::path_count, 1)
                           .with(Fields::p_key, PKey(0xFFFF));
    mad::Message message = mad::make_request({}, wire::Method::get, wire::PathRecord::kId);
    message.header.set_base_version(wire::kBaseVersion);
    message.header.set_mgmt_class(wire::MgmtClass::sa);
    message.header.set_class_version(wire::kSaClassVersion);
    wire::SaHeader header;
    header.set_component_mask(query.mask);
    message.set_class_header(header);
    mad::encode_headers(message, request_);
    std::ranges::copy(query.record.bytes, &request_[kDataOffset]);
  }

  std::vector<Question> questions_;
  std::array<std::uint8_t, wire::kMadSize> request_{};
};

}  // namespace weft::bench

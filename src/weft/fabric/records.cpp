#include "weft/fabric/records.hpp"

#include <tsl/robin_map.h>

#include <string_view>
#include <tuple>

#include "weft/base/text.hpp"

namespace weft::fabric {
namespace {

/// The two ends can differ: only some devices tell FDR10 from QDR. The slower known rate holds.
wire::LinkRate agreed_rate(const Records::CableEnd& a, const Records::CableEnd& b) {
  const auto doubt = [](const Records::CableEnd& end) {
    return std::tuple(end.is_rate_assumed, end.port.rate.data_gbps() == 0,
                      end.port.rate.data_gbps());
  };
  return doubt(a) <= doubt(b) ? a.port.rate : b.port.rate;
}

class Assembler {
 public:
  Assembler(const Records& records, const LineReader& file) : records_(records), file_(file) {}

  Result<Topology> run() && {
    for (const Records::NodeRecord& record : records_.nodes) {
      if (const auto added = add_node(record); !added) return fail(added);
      if (draft().port_count() <= kMaxPortsInFile) continue;
      return file_.fail_at(record.line, "the file holds more than the limit of {}",
                           count_of(kMaxPortsInFile, "port"));
    }
    end_at_.resize(draft().port_count());
    for (const Records::CableEnd& end : records_.cable_ends) {
      if (const auto placed = place(end); !placed) return fail(placed);
    }
    for (const Records::CableEnd& end : records_.cable_ends) {
      if (const auto joined = join(end); !joined) return fail(joined);
    }
    if (records_.cable_ends.empty() && draft().switches().empty()) {
      return file_.fail_at(records_.nodes.back().line,
                           "no cable follows this node. Is the file cut short?");
    }
    return std::move(builder_).build();
  }

 private:
  const Topology& draft() const { return builder_.draft(); }

  std::string label(NodeIndex index) const {
    const Records::NodeRecord& record = records_.nodes[index];
    const std::string& description = draft().node(index).description;
    if (description.empty() || description == record.name) return printable(record.name);
    return fmt::format("{} ({})", printable(record.name), description);
  }
  std::string label(PortRef ref) const {
    return fmt::format("port {} of {}", ref.number, label(ref.node));
  }

  Result<void> add_node(const Records::NodeRecord& record) {
    const auto [same_name, is_new] = by_name_.emplace(record.name, draft().nodes().size());
    if (!is_new) {
      return file_.fail_at(record.line, "{} is already described on line {}",
                           label(same_name->second), records_.nodes[same_name->second].line);
    }
    if (const auto twin = draft().find(record.node.guid)) {
      return file_.fail_at(record.line, "GUID {} already belongs to {} on line {}",
                           record.node.guid, label(*twin), records_.nodes[*twin].line);
    }
    Node node = record.node;
    // Some formats, such as that of ibnetdiscover -p, have no device IDs.
    if (node.device_id == 0 && node.description.find("Aggregation Node") != std::string::npos) {
      node.device_id = kAggregationNodeDevice;
    }
    const NodeIndex index = builder_.add_node(std::move(node));
    if (!record.node.is_switch()) return {};
    return set_endport({index, 0}, record.port0, record.line);
  }

  Result<void> set_endport(PortRef ref, const Port& stated, std::size_t line) {
    Port& port = builder_.port(ref);
    port.guid = stated.guid ? stated.guid : Guid(draft().node(ref.node).guid.value + ref.number);
    port.lid = stated.lid;
    port.lmc = stated.lmc;
    if (port.lid.value + (1U << port.lmc) - 1 > kLastUnicastLid.value) {
      return file_.fail_at(line, "LID {} with LMC {} runs past the last unicast LID, {}", port.lid,
                           port.lmc, kLastUnicastLid);
    }
    const auto [owner, is_new] = by_port_guid_.emplace(port.guid, ref);
    if (is_new) return {};
    return file_.fail_at(line, "port GUID {} already belongs to {}", port.guid,
                         label(owner->second));
  }

  Result<void> place(const Records::CableEnd& end) {
    const Node& node = draft().node(end.near.node);
    if (end.near.number > node.port_count) {
      return file_.fail_at(end.line, "there is no {}, which has {}", label(end.near),
                           count_of(node.port_count, "port"));
    }
    const Records::CableEnd*& slot = end_at_[draft().index_of(end.near)];
    if (slot != nullptr) {
      return file_.fail_at(end.line, "{} is already cabled on line {}", label(end.near),
                           slot->line);
    }
    slot = &end;
    return node.is_switch() ? Result<void>() : set_endport(end.near, end.port, end.line);
  }

  Result<PortRef> far_port(const Records::CableEnd& end) const {
    const auto found = by_name_.find(end.far_name);
    if (found == by_name_.end()) {
      return file_.fail_at(
          end.line, "{} is cabled to {}, which the file never describes. Is the file cut short?",
          label(end.near), printable(end.far_name));
    }
    const PortRef far{found->second, end.far_number};
    const PortNumber port_count = draft().node(far.node).port_count;
    if (far.number <= port_count) return far;
    return file_.fail_at(end.line, "{} is cabled to {}, which has only {} (line {})",
                         label(end.near), label(far), count_of(port_count, "port"),
                         records_.nodes[far.node].line);
  }

  Result<void> join(const Records::CableEnd& end) {
    const Result<PortRef> far = far_port(end);
    if (!far) return fail(far);
    const Records::CableEnd* other = end_at_[draft().index_of(*far)];
    if (other == nullptr) {
      return file_.fail_at(
          end.line, "{} is cabled to {}, but line {} lists no cable there. Is the file cut short?",
          label(end.near), label(*far), records_.nodes[far->node].line);
    }
    const Result<PortRef> back = far_port(*other);
    if (!back) return fail(back);
    if (*back != end.near) {
      return file_.fail_at(end.line, "{} is cabled to {}, but line {} cables that to {}",
                           label(end.near), label(*far), other->line, label(*back));
    }
    if (auto same = compare_addresses(end, *other); !same) return same;
    // A loopback plug joins a port to itself, and carries no traffic.
    if (end.near < *far) builder_.connect(end.near, *far, agreed_rate(end, *other));
    return {};
  }

  Result<void> compare_addresses(const Records::CableEnd& end,
                                 const Records::CableEnd& other) const {
    const NodeIndex far = other.near.node;
    const bool is_switch = draft().node(far).is_switch();
    const Port& endport = draft().port(is_switch ? PortRef{far, 0} : other.near);
    const std::size_t line = is_switch ? records_.nodes[far].line : other.line;
    if (end.far_guid && end.far_guid != endport.guid) {
      return file_.fail_at(end.line, "{} has port GUID {} here, but {} on line {}", label(far),
                           end.far_guid, endport.guid, line);
    }
    if (end.far_lid && end.far_lid != endport.lid) {
      return file_.fail_at(end.line, "{} has LID {} here, but {} on line {}", label(far),
                           end.far_lid, endport.lid, line);
    }
    return {};
  }

  const Records& records_;
  const LineReader& file_;
  TopologyBuilder builder_;
  tsl::robin_map<std::string_view, NodeIndex> by_name_;
  tsl::robin_map<Guid, PortRef> by_port_guid_;
  std::vector<const Records::CableEnd*> end_at_;  // by PortIndex
};

}  // namespace

Result<Topology> assemble(const Records& records, const LineReader& file) {
  return Assembler(records, file).run();
}

}  // namespace weft::fabric

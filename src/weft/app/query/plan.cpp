#include "weft/app/query/plan.hpp"

#include <sstream>

#include "weft/app/config/key_files.hpp"
#include "weft/base/text.hpp"
#include "weft/wire/field_text.hpp"
#include "weft/wire/sa_paths.hpp"
#include "weft/wire/sa_services.hpp"
#include "weft/wire/tables.hpp"
#include "weft/wire/virtual_ports.hpp"

namespace weft::app {
namespace {

using wire::MgmtClass;

Result<wire::DirectedPath> parse_directed_path(const std::string& text) {
  const auto wrong = [&] {
    return fail("\"{}\" is no directed path: give 0, then up to 63 output ports, as in 0,1,19",
                printable(text));
  };
  std::istringstream hops(text);
  std::string hop;
  if (!std::getline(hops, hop, ',') || parse_number(printable(hop)) != 0) return wrong();
  wire::DirectedPath path;
  while (std::getline(hops, hop, ',')) {
    const std::uint64_t port = parse_number(printable(hop)).value_or(0);
    if (port == 0 || port > wire::kMaxPorts || path.hops() == path.kMaxHops) return wrong();
    path = path.then(static_cast<PortNumber>(port));
  }
  return path;
}

Result<void> plan_target(const QueryOptions& options, QueryPlan& plan) {
  const MgmtClass mgmt_class = plan.asked->mgmt_class;
  if (mgmt_class == MgmtClass::sa && !(options.lid.empty() && options.path.empty())) {
    return fail("{} comes from the SA: drop --lid and --path, and select with FIELD=VALUE",
                plan.asked->name);
  }
  if (mgmt_class == MgmtClass::performance && options.lid.empty()) {
    return fail("{} needs --lid", plan.asked->name);
  }
  if (!options.lid.empty()) {
    const std::uint64_t lid = parse_number(options.lid).value_or(0);
    if (lid == 0 || lid > kLastUnicastLid.value) {
      return fail("\"{}\" is no unicast LID: give 1 to {}", printable(options.lid),
                  kLastUnicastLid);
    }
    plan.lid = Lid(lid);
  }
  if (!options.path.empty()) {
    const auto path = parse_directed_path(options.path);
    if (!path) return fail(path);
    plan.path = *path;
  }
  return {};
}

/// The record's own field wins over a nested one of the same name, which "port_info.lid" reaches.
std::optional<wire::Field> field_named(std::span<const wire::Field> fields, std::string_view name) {
  for (const wire::Field& field : fields) {
    if (wire::same_name(field.name, name)) {
      if (field.members().size() != 1 || field.members()[0].count != 1) return field;
      return field_named(fields, fmt::format("{}.{}", field.name, field.members()[0].name));
    }
  }
  for (const wire::Field& field : fields) {
    const std::size_t dot = name.find('.');
    if (dot != name.npos && !wire::same_name(field.name, name.substr(0, dot))) continue;
    if (auto member = field_named(field.members(), name.substr(dot + 1))) {
      member->offset += field.offset;
      return member;
    }
  }
  return std::nullopt;
}

/// The GIDs of a MultiPathRecord follow it, the sources first.
Result<void> add_multi_path_gid(bool is_source, std::string_view text, QueryPlan& plan) {
  using Fields = wire::MultiPathRecord::Fields;
  const wire::Field counter = is_source ? Fields::sgid_count : Fields::dgid_count;
  const std::uint64_t count = wire::read_bits(plan.data.data(), counter.offset, counter.width);
  if (count == UINT8_MAX) return fail("at most 255 GIDs of each kind fit a MultiPathRecord");
  std::array<std::uint8_t, 16> gid{};
  const wire::Field as_gid{is_source ? "sgid" : "dgid", 0, 128, wire::Format::gid};
  if (auto parsed = wire::parse_field(as_gid, text, gid); !parsed) return parsed;
  const std::size_t place =
      is_source ? wire::MultiPathRecord::kSize + count * gid.size() : plan.data.size();
  plan.data.insert(plan.data.begin() + static_cast<std::ptrdiff_t>(place), gid.begin(), gid.end());
  wire::write_bits(plan.data.data(), counter.offset, counter.width, count + 1);
  plan.mask |= counter.mask;
  return {};
}

Result<void> add_condition(std::string_view condition, QueryPlan& plan) {
  const std::size_t equals = condition.find('=');
  if (equals == condition.npos || plan.asked->mgmt_class == MgmtClass::smp) {
    return fail(
        "unexpected \"{}\": choose a node with --lid or --path, a port or block with "
        "--modifier, and the SA's records with FIELD=VALUE",
        printable(condition));
  }
  const std::string_view name = condition.substr(0, equals);
  const std::string_view value = condition.substr(equals + 1);
  const bool is_source = wire::same_name(name, "sgid");
  if (plan.method == wire::Method::get_multi && (is_source || wire::same_name(name, "dgid"))) {
    return add_multi_path_gid(is_source, value, plan);
  }
  const auto field = field_named(plan.asked->fields, name);
  if (!field) {
    return fail("{} has no field \"{}\"; 'weft query --list {}' names them", plan.asked->name,
                printable(name), plan.asked->name);
  }
  if (plan.asked->mgmt_class == MgmtClass::sa && field->mask == 0) {
    return fail("the SA cannot select by {}", field->name);
  }
  plan.mask |= field->mask;
  // Without its selector the SA may ignore an MTU, rate or lifetime.
  const bool selected =
      field->match == wire::Match::selected || field->match == wire::Match::selected_rate;
  if (selected && (plan.mask & field->mask >> 1U) == 0) {
    wire::write_field(plan.data.data(), field->offset - 2, 2, wire::Selector::exactly);
    plan.mask |= field->mask >> 1U;
  }
  return wire::parse_field(*field, value, plan.data);
}

void choose_method(QueryPlan& plan) {
  if (plan.asked->mgmt_class != MgmtClass::sa || plan.asked->name == "ClassPortInfo") return;
  const auto* path = wire::find_attribute(MgmtClass::sa, wire::PathRecord::kId);
  plan.method = wire::Method::get_table;
  if (plan.asked->id == wire::MultiPathRecord::kId) {
    plan.method = wire::Method::get_multi;
    plan.answer = path;
  } else if (plan.asked->id == wire::TraceRecord::kId) {
    plan.method = wire::Method::get_trace_table;
    plan.asked = path;
  }
}

Result<void> select_vport(const std::string& text, QueryPlan& plan) {
  constexpr std::array kOfOnePort{wire::VPortInfo::kId, wire::VNodeInfo::kId,
                                  wire::VNodeDescription::kId, wire::VPortGuidInfo::kId,
                                  wire::VPortPKeyTable::kId};
  if (text.empty()) return {};
  if (plan.asked->mgmt_class != MgmtClass::smp ||
      std::ranges::count(kOfOnePort, plan.asked->id) == 0)
    return fail("{} is not of one virtual port: drop --vport", plan.asked->name);
  const auto index = parse_number(text);
  if (!index || *index > UINT16_MAX || plan.modifier > UINT16_MAX)
    return fail("the virtual port and its block must be numbers of 16 bits");
  plan.modifier = wire::vport_modifier(*index, plan.modifier);
  return {};
}

/// Forwarding tables are numbered by LID.
std::size_t first_entry_of(const QueryPlan& plan) {
  using Multicast = wire::MulticastForwardingTable;
  const std::size_t block = plan.modifier & 0xFFFFU;
  if (plan.asked->mgmt_class != MgmtClass::smp) return 0;
  switch (plan.asked->id) {
    case wire::VPortState::kId: return block * wire::VPortState::kEntries;
    case wire::VPortGuidInfo::kId:
    case wire::GuidInfo::kId: return block * wire::GuidInfo::kEntries;
    case wire::VPortPKeyTable::kId:
    case wire::PKeyTable::kId: return block * wire::PKeyTable::kEntries;
    case wire::LinearForwardingTable::kId: return block * wire::LinearForwardingTable::kEntries;
    case Multicast::kId:
      return kLastUnicastLid.value + 1 + Multicast::block_of(plan.modifier) * Multicast::kEntries;
    // Blocks 2 and 4 are the upper halves of the two tables.
    case wire::VlArbitrationTable::kId:
      return plan.modifier >> 16U & 1U ? 0 : wire::VlArbitrationTable::kEntries;
    default: return 0;
  }
}

}  // namespace

std::vector<const wire::AttributeType*> fetchable_attributes() {
  std::vector<const wire::AttributeType*> types;
  for (const wire::AttributeType& type : wire::known_attributes()) {
    const bool only_sent = type.mgmt_class == MgmtClass::sa &&
                           (type.id == wire::Notice::kId || type.id == wire::InformInfo::kId);
    if (!only_sent) types.push_back(&type);
  }
  return types;
}

Result<const wire::AttributeType*> attribute_named(const std::string& name, bool by_lid) {
  const wire::AttributeType* found = nullptr;
  for (const wire::AttributeType* type : fetchable_attributes()) {
    if (wire::same_name(type->name, name) && (found == nullptr || !by_lid)) found = type;
  }
  if (found != nullptr) return found;
  return fail("no attribute is called \"{}\"; 'weft query --list' names them", printable(name));
}

Result<QueryPlan> plan_query(const QueryOptions& options) {
  if (options.attribute.empty()) return fail("name an attribute; 'weft query --list' shows them");
  const auto type = attribute_named(options.attribute, !options.lid.empty());
  if (!type) return fail(type);
  QueryPlan plan{.asked = *type, .answer = *type};
  if (const auto targeted = plan_target(options, plan); !targeted) return fail(targeted);
  choose_method(plan);

  const auto modifier = parse_number(options.modifier);
  if (!modifier || *modifier > UINT32_MAX) {
    return fail("the modifier must be a number of 32 bits, not \"{}\"",
                printable(options.modifier));
  }
  plan.modifier = static_cast<std::uint32_t>(*modifier);
  if (const auto selected = select_vport(options.vport, plan); !selected) return fail(selected);
  const auto key = read_key_file(options.key_file);
  if (!key) return fail(key);
  plan.key = *key;
  if (options.timeout_seconds > 0) {
    plan.timeout =
        std::chrono::ceil<Duration>(std::chrono::duration<double>(options.timeout_seconds));
  }
  plan.data.resize(plan.asked->size);
  plan.first_entry = first_entry_of(plan);
  // Counters have their port in the attribute, and devices ignore the modifier.
  if (plan.asked->mgmt_class == MgmtClass::performance && plan.modifier != 0) {
    if (!options.conditions.empty())
      return fail("give the port with -m or as port_select=N, not both");
    const auto added =
        add_condition(fmt::format("port_select={}", std::exchange(plan.modifier, 0)), plan);
    if (!added) return fail(added);
  }
  for (const std::string& condition : options.conditions) {
    if (const auto added = add_condition(condition, plan); !added) return fail(added);
  }
  return plan;
}

}  // namespace weft::app

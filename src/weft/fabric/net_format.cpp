#include "weft/fabric/net_format.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

namespace weft::fabric {
namespace {

using wire::NodeType;

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Takes the keyword of `Switch 36 "name"`, but not of a banner such as "Switch 3 is down".
std::optional<NodeType> take_node_keyword(Scanner& line) {
  constexpr std::array<std::pair<std::string_view, NodeType>, 4> kKeywords{
      {{"Switch", NodeType::switch_node},
       {"Ca", NodeType::adapter},
       {"Hca", NodeType::adapter},
       {"Rt", NodeType::router}}};
  for (const auto& [keyword, type] : kKeywords) {
    Scanner rest = line;
    if (!rest.take(keyword)) continue;
    Scanner ahead = rest;
    if (!ahead.decimal() && !ahead.sees("\"")) ahead.word();
    const bool is_whole_word = rest.rest().size() + keyword.size() < line.rest().size();
    if (!ahead.sees("\"") || !(is_whole_word || Scanner(rest).decimal())) continue;
    line = rest;
    return type;
  }
  return std::nullopt;
}

/// `[12] "name"[3]`, but not a prompt such as "[root@host ~]#".
bool is_cable_line(Scanner line) {
  if (!line.take("[")) return false;
  if (contains(line.rest(), "\"[")) return true;
  return line.decimal() && line.take("]") && (line.sees("\"") || line.sees("(") || line.sees("["));
}

/// Takes a statement of ibsim's that makes the fabric differ from what the file lists.
bool take_ibsim_macro(Scanner& line) {
  if (line.take("include")) return line.sees("\"");
  if (line.take("netprefix")) return line.sees("=");
  if (!line.take("do ")) return line.sees("@[");
  const std::array<std::string_view, 6> commands{"link",  "relink", "unlink",
                                                 "clear", "guid",   "baselid"};
  return std::ranges::any_of(commands, [&](auto command) { return line.take(command); }) &&
         line.sees("\"");
}

std::optional<Guid> guid_in_name(std::string_view name) {
  Scanner text(name);
  if (name.size() != 18 || !(text.take("S-") || text.take("H-") || text.take("R-"))) return {};
  const auto number = text.hexadecimal();
  return number && text.at_end() ? std::optional(Guid(*number)) : std::nullopt;
}

/// One spelling for the names that hold a GUID.
std::string spelled_alike(std::string_view name) {
  std::string key(name);
  if (guid_in_name(name)) std::ranges::transform(key, key.begin(), to_lower);
  if (key != name) key[0] = static_cast<char>(key[0] - 'a' + 'A');
  return key;
}

/// A comment: `before "description" after`. Descriptions can hold quotes of their own.
struct Comment {
  std::string_view before;
  std::string_view description;
  std::string_view after;
  bool is_quoted = false;
  bool is_cut = false;

  explicit Comment(std::string_view text) : after(text) {
    const std::size_t open = text.find('"');
    const std::size_t close = text.rfind('"');
    if (open == std::string_view::npos) return;
    is_quoted = true;
    is_cut = open == close;
    before = text.substr(0, open);
    description = text.substr(open + 1, close - open - 1);
    after = text.substr(close + 1);
  }
};

/// Old versions of ibnetdiscover put no quotes around a description.
Comment node_comment(std::string_view text) {
  Comment comment(text);
  if (comment.is_quoted) return comment;
  const std::size_t end = std::min(
      {text.find("enhanced port "), text.find("base port "), text.find(" lid "), text.size()});
  comment.description = text.substr(0, text.starts_with("lid ") ? 0 : end);
  comment.after = text.substr(comment.description.size());
  return comment;
}

/// `4xHDR`, among other words. ibnetdiscover writes question marks for a rate newer than itself.
std::optional<wire::LinkRate> stated_rate(Scanner text) {
  while (!text.at_end()) {
    const std::string_view word = text.word();
    Scanner start(word);
    if (start.sees("?") || (start.decimal() && start.sees("x"))) {
      return wire::parse_link_rate(word).value_or(wire::LinkRate());
    }
  }
  return std::nullopt;
}

}  // namespace

NetFormat::EnabledRates NetFormat::EnabledRates::with_options(Scanner text) const {
  EnabledRates enabled = *this;
  while (!text.at_end()) {
    Scanner option(text.word());
    if (option.take("w=")) enabled.width = option.number().value_or(0);
    if (option.take("s=")) enabled.speed = option.number().value_or(0);
    if (option.take("e=")) enabled.extended_speed = option.number().value_or(0);
  }
  return enabled;
}

wire::LinkRate NetFormat::EnabledRates::fastest() const {
  using enum wire::LinkSpeed;
  using Width = wire::LinkWidth;
  wire::LinkRate rate;
  for (const Width each : {Width::x1, Width::x2, Width::x4, Width::x8, Width::x12}) {
    if ((width & static_cast<unsigned>(each)) != 0) rate.width = each;
  }
  constexpr std::array kSpeeds{qdr, sdr, ddr, qdr};
  constexpr std::array kExtendedSpeeds{fdr, edr, hdr, ndr};
  const auto extended = std::bit_width(extended_speed & 15U);
  rate.speed = extended != 0 ? kExtendedSpeeds[extended - 1] : kSpeeds[std::bit_width(speed & 7U)];
  return rate;
}

Result<void> NetFormat::read(std::string_view text) {
  Scanner line(text);
  if (is_cable_line(line)) return read_cable_end(line);
  if (const auto type = take_node_keyword(line)) return read_node(*type, line);
  if (Scanner macro = line; take_ibsim_macro(macro)) {
    return file_.fail(
        "ibsim's include, do, netprefix and alias lines are not supported. Load the file in "
        "ibsim and save the output of ibnetdiscover.");
  }
  return read_setting(line);
}

Result<void> NetFormat::read_setting(Scanner line) {
  if (line.take("switchguid")) return read_guid_setting(NodeType::switch_node, line);
  if (line.take("caguid") || line.take("hcaguid"))
    return read_guid_setting(NodeType::adapter, line);
  if (line.take("rtguid")) return read_guid_setting(NodeType::router, line);

  const std::array<std::pair<std::string_view, std::uint64_t*>, 6> settings{
      {{"vendid", &vendor_id_},
       {"devid", &device_id_},
       {"sysimgguid", &system_guid_.value},
       {"width", &enabled_.width},
       {"speed", &enabled_.speed},
       {"extspeed", &enabled_.extended_speed}}};
  for (const auto& [key, value] : settings) {
    Scanner rest = line;
    if (!rest.take(key) || !rest.take("=")) continue;
    const auto number = rest.number();
    if (!number || !(rest.at_end() || rest.sees("#"))) {
      return file_.fail("expected a number after {}=", key);
    }
    *value = *number;
  }
  return {};
}

Result<void> NetFormat::read_guid_setting(NodeType type, Scanner line) {
  line.take("s");
  const bool is_offset = line.take("+");
  if (!line.take("=") && !is_offset) return {};
  const auto number = line.number();
  if (line.take("(")) port0_guid_ = Guid(line.hexadecimal().value_or(0));
  line.take(")");
  if (!number || !(line.at_end() || line.sees("#"))) {
    return file_.fail("expected a GUID such as 0x2c903007b78b0 after '='");
  }
  const auto kind = static_cast<std::size_t>(type);
  if (!is_offset) base_guid_[kind] = *number;
  next_guid_[kind] = base_guid_[kind] + (is_offset ? *number : 0);
  stated_guid_ = Guid(next_guid_[kind]);
  return {};
}

Result<void> NetFormat::read_node(NodeType type, Scanner line) {
  if (records_.nodes.size() == kMaxNodesInFile) {
    return file_.fail("the file holds more than the limit of {}",
                      count_of(kMaxNodesInFile, "node"));
  }
  const auto port_count = line.decimal();
  if (!port_count || *port_count < 1 || *port_count > wire::kMaxPorts) {
    return file_.fail("expected the {}'s number of ports, from 1 to {}, before its name",
                      name_of(type), wire::kMaxPorts);
  }
  const auto name = line.take("\"") ? line.until("\"") : std::nullopt;
  if (!name || name->empty()) return file_.fail("expected the {}'s name in quotes", name_of(type));

  Records::NodeRecord record{.line = file_.line_number()};
  Node& node = record.node;
  node.type = type;
  node.port_count = static_cast<PortNumber>(*port_count);
  node.vendor_id = static_cast<std::uint32_t>(vendor_id_ & 0xFF'FFFFU);
  node.device_id = static_cast<std::uint16_t>(device_id_);
  if (auto named = name_node(record, *name); !named) return named;
  node.system_guid = system_guid_ ? system_guid_ : node.guid;
  record.port0.guid = port0_guid_;
  stated_guid_ = system_guid_ = port0_guid_ = Guid();

  const Comment comment = node_comment(line.until("#") ? line.rest() : "");
  if (comment.is_cut) return file_.fail("the description has no closing quote");
  const bool is_described = comment.is_quoted || !comment.description.empty();
  node.description = is_described ? comment.description : node.file_name;
  node.enhanced_port0 = node.is_switch() && Scanner(comment.after).sees("enhanced");
  if (auto read = read_address(Scanner(comment.after), record.port0); !read) return read;
  records_.nodes.push_back(std::move(record));
  return {};
}

Result<void> NetFormat::name_node(Records::NodeRecord& record, std::string_view name) {
  Node& node = record.node;
  std::uint64_t& next_guid = next_guid_[static_cast<std::size_t>(node.type)];
  node.guid = guid_in_name(name).value_or(Guid(next_guid));
  if (stated_guid_ && guid_in_name(name) && stated_guid_ != node.guid) {
    return file_.fail("{} follows a line that gives its GUID as {}", printable(name), stated_guid_);
  }
  // ibsim starts its routers at GUID 0, which no manager accepts.
  if (!node.guid && !guid_in_name(name) && node.type == NodeType::router)
    node.guid = Guid(0x30'0000);
  if (!node.guid) return file_.fail("{} has GUID 0, which is not valid", printable(name));
  next_guid = node.guid.value + 1 + (node.is_switch() ? 0 : node.port_count);
  record.name = spelled_alike(name);
  if (record.name != standard_name(node.type, node.guid)) node.file_name = name;
  return {};
}

/// `[12]`, then perhaps `[ext 3]`, the number on the chassis, and `(2c903007b78b1)`, the GUID.
Result<PortNumber> NetFormat::read_port(Scanner& line, Guid& guid) const {
  const auto number = line.take("[") ? line.decimal() : std::nullopt;
  if (!number || !line.take("]") || *number < 1 || *number > wire::kMaxPorts) {
    return file_.fail("expected a port number from 1 to {} in brackets", wire::kMaxPorts);
  }
  if (line.sees("[ext")) line.until("]");
  if (line.take("(")) {
    const auto stated = line.hexadecimal();
    if (!stated || !line.take(")")) return file_.fail("expected a port GUID in the parentheses");
    guid = Guid(*stated);
  }
  return static_cast<PortNumber>(*number);
}

Result<void> NetFormat::read_cable_end(Scanner line) {
  if (records_.nodes.empty()) {
    return file_.fail("a cable comes before any Switch or Ca line. Is the file's start missing?");
  }
  Records::CableEnd end{.line = file_.line_number()};
  const Result<PortNumber> near = read_port(line, end.port.guid);
  if (!near) return fail(near);
  end.near = {static_cast<NodeIndex>(records_.nodes.size() - 1), *near};

  const auto far_name = line.take("\"") ? line.until("\"") : std::nullopt;
  if (!far_name) return file_.fail("expected the name, in quotes, of the node at the far end");
  end.far_name = spelled_alike(*far_name);
  const Result<PortNumber> far = line.sees("[") ? read_port(line, end.far_guid) : PortNumber{1};
  if (!far) return fail(far);
  end.far_number = *far;

  const Comment comment(line.rest());
  if (comment.is_cut) return file_.fail("the description has no closing quote");
  // An adapter's line gives its own address, then that of the far end.
  const std::string_view text = line.rest();
  const std::string_view own =
      comment.is_quoted ? comment.before : text.substr(0, text.find("lid ", text.find("lid ") + 1));
  Port far_end;
  if (auto read = read_address(Scanner(own), end.port); !read) return read;
  if (auto read = read_address(Scanner(comment.after), far_end); !read) return read;
  if (comment.is_quoted) end.far_lid = far_end.lid;
  const std::optional<wire::LinkRate> rate = stated_rate(Scanner(comment.after));
  end.port.rate = rate ? *rate : enabled_.with_options(Scanner(text)).fastest();
  end.is_rate_assumed = !rate && !contains(text, "=");
  records_.cable_ends.push_back(std::move(end));
  return {};
}

/// `lid 12 lmc 0`, among other words.
Result<void> NetFormat::read_address(Scanner text, Port& port) const {
  while (!text.at_end()) {
    if (text.take("lid ")) {
      const auto lid = text.number();
      if (!lid || *lid > 0xFFFF) return file_.fail("expected a LID from 0 to 65535 after 'lid'");
      port.lid = unicast_or_none(*lid);
    } else if (text.take("lmc ")) {
      const auto lmc = text.number();
      if (!lmc || *lmc > 7) return file_.fail("expected an LMC from 0 to 7 after 'lmc'");
      port.lmc = static_cast<std::uint8_t>(*lmc);
    } else if (!text.take("#")) {
      text.word();
    }
  }
  return {};
}

}  // namespace weft::fabric

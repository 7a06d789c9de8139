#include "weft/fabric/shapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <vector>

#include "weft/base/random.hpp"
#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"
#include "weft/fabric/blueprint.hpp"

namespace weft::fabric {
namespace {

constexpr std::size_t kMaxGeneratedSwitches = 8192;

/// The `key=value,...` of a shape. It keeps the first mistake, and hands out a harmless value in
/// its place, so that a shape reads all its parameters and then asks once whether to go on.
class Parameters {
 public:
  explicit Parameters(std::string_view list) {
    for (Scanner text(list); !text.at_end() && verdict_;) {
      const auto before_comma = text.until(",");
      Scanner item(before_comma ? *before_comma : std::exchange(text, Scanner("")).rest());
      const auto key = item.until("=");
      if (!key) {
        refuse(fail("expected key=value, not \"{}\"", printable(item.rest())));
      } else if (find(trimmed(*key))) {
        refuse(fail("{} is given twice", printable(*key)));
      } else {
        given_.emplace_back(trimmed(*key), item.rest());
      }
    }
  }

  std::optional<std::string_view> text(std::string_view key) {
    if (std::ranges::count(known_, key) == 0) known_.push_back(key);
    return find(key);
  }

  std::size_t number(std::string_view key, std::size_t least, std::size_t most, std::size_t usual) {
    const auto given = text(key);
    const auto value = given ? parse_number(*given) : usual;
    if (value && *value >= least && *value <= most) return *value;
    refuse(fail("{} must be a whole number from {} to {}", key, least, most));
    return least;
  }

  void refuse(tl::unexpected<Error> why) {
    if (verdict_) verdict_ = std::move(why);
  }

  /// Call after the last parameter has been read, and before anything large is made.
  Result<void> admit(std::size_t switches, std::size_t hosts, std::size_t radix) {
    for (const auto& [key, value] : given_) {
      const auto is_it = [&, typed = key](auto known) { return equal_ignoring_case(known, typed); };
      if (std::ranges::any_of(known_, is_it)) continue;
      return fail("there is no parameter \"{}\". This shape takes {}.", printable(key),
                  fmt::join(known_, ", "));
    }
    if (radix > wire::kMaxPorts) {
      refuse(fail("a switch would need {} ports, and can have {}", radix, wire::kMaxPorts));
    } else if (switches + hosts > kLastUnicastLid.value) {
      refuse(fail("that is {} and {}, but a subnet has only {}", count_of(hosts, "host"),
                  count_of(switches, "switch", "switches"),
                  count_of(kLastUnicastLid.value, "LID")));
    } else if (switches > kMaxGeneratedSwitches) {
      refuse(fail("that is more than the limit of {}",
                  count_of(kMaxGeneratedSwitches, "switch", "switches")));
    }
    radix_ = static_cast<PortNumber>(radix);
    return verdict_;
  }

  PortNumber admitted_radix() const { return radix_; }

 private:
  std::optional<std::string_view> find(std::string_view key) const {
    for (const auto& [given_key, value] : given_) {
      if (equal_ignoring_case(given_key, key)) return value;
    }
    return std::nullopt;
  }

  std::vector<std::pair<std::string_view, std::string_view>> given_;
  std::vector<std::string_view> known_;
  Result<void> verdict_;
  PortNumber radix_ = 0;
};

/// The most parallel cables that divide `uplinks` evenly and fit the switches above.
std::size_t widest_bundle(std::size_t uplinks, std::size_t room) {
  while (uplinks % room != 0) --room;
  return room;
}

Result<void> draw_fat_tree(Parameters& given, Blueprint& plan) {
  const std::size_t radix = given.number("radix", 2, wire::kMaxPorts, 36);
  const std::size_t half = radix / 2;
  const std::size_t hosts = given.number("hosts", 1, radix - 1, half);
  const std::size_t uplinks = std::min(half, radix - hosts);
  const std::size_t pods = given.number("pods", 0, radix, 0);
  const std::size_t leaves =
      given.number("leaves", 1, pods > 0 ? half : radix, pods > 0 ? half : radix);

  if (pods == 0) {
    const std::size_t bundle = widest_bundle(uplinks, radix / leaves);
    if (auto fits = given.admit(leaves + uplinks / bundle, leaves * hosts, radix); !fits)
      return fits;
    const Blueprint::Group lower = plan.add_switches("leaf", leaves, hosts);
    plan.cable_each_to_each(lower, plan.add_switches("spine", uplinks / bundle), bundle);
    return {};
  }
  const std::size_t bundle = widest_bundle(leaves, radix / pods);
  const std::size_t switches = pods * (leaves + uplinks) + uplinks * (leaves / bundle);
  if (auto fits = given.admit(switches, pods * leaves * hosts, radix); !fits) return fits;
  std::vector<Blueprint::Group> planes(uplinks);
  for (std::size_t pod = 0; pod < pods; ++pod) {
    const Blueprint::Group lower = plan.add_switches("leaf", leaves, hosts);
    const Blueprint::Group spines = plan.add_switches("spine", uplinks);
    plan.cable_each_to_each(lower, spines);
    for (std::size_t i = 0; i < uplinks; ++i) planes[i].push_back(spines[i]);
  }
  for (const Blueprint::Group& plane : planes) {
    plan.cable_each_to_each(plane, plan.add_switches("core", leaves / bundle), bundle);
  }
  return {};
}

Result<void> draw_torus(Parameters& given, Blueprint& plan) {
  constexpr std::size_t kMostDimensions = 6;
  constexpr std::size_t kLongestSide = 256;
  Scanner dims(given.text("dims").value_or("4x4x4"));
  std::vector<std::size_t> sides;
  std::size_t count = 1;
  do {
    sides.push_back(dims.decimal().value_or(0));
    count *= sides.back();
  } while (sides.size() < kMostDimensions && dims.take("x"));
  if (!dims.at_end() || std::ranges::min(sides) < 1 || std::ranges::max(sides) > kLongestSide) {
    given.refuse(fail("dims must be like 6x6x6: up to {} sides, each from 1 to {}", kMostDimensions,
                      kLongestSide));
  }
  const std::size_t hosts = given.number("hosts", 1, wire::kMaxPorts, 4);
  if (auto fits = given.admit(count, count * hosts, hosts + 2 * sides.size()); !fits) return fits;

  for (const SwitchIndex index : plan.add_switches("switch", count, hosts)) {
    std::size_t stride = 1;
    for (const std::size_t side : sides) {
      const std::size_t place = index / stride % side;
      const std::size_t next = index - place * stride + (place + 1) % side * stride;
      if (next != index) plan.cable(index, static_cast<SwitchIndex>(next));
      stride *= side;
    }
  }
  return {};
}

Result<void> draw_dragonfly(Parameters& given, Blueprint& plan) {
  const std::size_t size = given.number("switches", 1, wire::kMaxPorts, 8);
  const std::size_t hosts = given.number("hosts", 1, wire::kMaxPorts, (size + 1) / 2);
  const std::size_t global = given.number("global", 1, wire::kMaxPorts, (size + 1) / 2);
  const std::size_t count = given.number("groups", 2, size * global + 1, size * global + 1);
  const std::size_t radix = hosts + size - 1 + global;
  if (auto fits = given.admit(count * size, count * size * hosts, radix); !fits) return fits;

  std::vector<Blueprint::Group> groups(count);
  for (Blueprint::Group& group : groups) {
    group = plan.add_switches("switch", size, hosts);
    for (std::size_t a = 0; a < size; ++a) {
      for (std::size_t b = a + 1; b < size; ++b) plan.cable(group[a], group[b]);
    }
  }
  plan.cable_groups(groups, size * global / (count - 1));
  return {};
}

Result<void> draw_dragonfly_plus(Parameters& given, Blueprint& plan) {
  const std::size_t radix = given.number("radix", 2, wire::kMaxPorts, 32);
  const std::size_t half = radix / 2;
  const std::size_t hosts = given.number("hosts", 1, radix - half, half);
  const std::size_t count =
      given.number("groups", 2, half * half + 1, std::max<std::size_t>(half / 2 + 1, 2));
  if (auto fits = given.admit(count * 2 * half, count * half * hosts, radix); !fits) return fits;

  std::vector<Blueprint::Group> groups(count);
  for (Blueprint::Group& spines : groups) {
    const Blueprint::Group leaves = plan.add_switches("leaf", half, hosts);
    spines = plan.add_switches("spine", half);
    plan.cable_each_to_each(leaves, spines);
  }
  plan.cable_groups(groups, half * half / (count - 1));
  return {};
}

std::uint64_t seed_in(Parameters& given) { return given.number("seed", 0, SIZE_MAX, 1); }

Result<void> draw_irregular(Parameters& given, Blueprint& plan) {
  const std::size_t count = given.number("switches", 2, kLastUnicastLid.value, 128);
  const std::size_t hosts = given.number("hosts", 1, wire::kMaxPorts, 8);
  const std::size_t rings = given.number("rings", 1, wire::kMaxPorts, 4);
  Random random(seed_in(given));
  if (auto fits = given.admit(count, count * hosts, hosts + 2 * rings); !fits) return fits;

  Blueprint::Group switches = plan.add_switches("switch", count, hosts);
  for (std::size_t ring = 0; ring < rings; ++ring) {
    random.shuffle(switches);
    for (std::size_t i = 0; i < count; ++i) plan.cable(switches[i], switches[(i + 1) % count]);
  }
  return {};
}

struct Shape {
  std::string_view name;
  Result<void> (*draw)(Parameters&, Blueprint&);
};

constexpr std::array<Shape, 5> kShapes{{{"fat-tree", draw_fat_tree},
                                        {"torus", draw_torus},
                                        {"dragonfly", draw_dragonfly},
                                        {"dragonfly+", draw_dragonfly_plus},
                                        {"irregular", draw_irregular}}};

const Shape* shape_named_in(std::string_view text) {
  for (const Shape& shape : kShapes) {
    if (equal_ignoring_case(shape.name, trimmed(text.substr(0, text.find(':'))))) return &shape;
  }
  return nullptr;
}

double failed_percent(Parameters& given) {
  std::string_view text = given.text("fail").value_or("0");
  if (text.ends_with('%')) text.remove_suffix(1);
  double percent = -1;
  const char* stop = std::from_chars(text.data(), text.data() + text.size(), percent).ptr;
  const bool is_in_range = percent >= 0 && percent <= 100;
  if (stop != text.data() + text.size() || !is_in_range) {
    given.refuse(fail("fail must be a percentage from 0 to 100"));
  }
  return percent;
}

Result<Topology> generate(const Shape& shape, Parameters given) {
  const double percent = failed_percent(given);
  const std::uint64_t seed = seed_in(given);
  const auto rate = wire::parse_link_rate(given.text("rate").value_or("4xHDR"));
  if (!rate) given.refuse(fail("rate must be a width and a speed, such as 4xHDR"));

  Blueprint plan;
  if (const auto drawn = shape.draw(given, plan); !drawn) return fail(drawn);
  if (const auto failed = plan.fail_cables(percent, seed); !failed) return fail(failed);
  return plan.build(given.admitted_radix(), *rate);
}

}  // namespace

Result<Topology> generate_fabric(std::string_view shape) {
  const Shape* known = shape_named_in(shape);
  const std::size_t colon = std::min(shape.find(':'), shape.size());
  if (known == nullptr) {
    return fail(
        "{}: there is no such file or shape. The shapes are fat-tree, torus, dragonfly, "
        "dragonfly+ and irregular.",
        printable(shape));
  }
  Result<Topology> fabric =
      generate(*known, Parameters(shape.substr(std::min(colon + 1, shape.size()))));
  if (!fabric) return fail("{}: {}", printable(shape), fabric.error().message);
  return fabric;
}

bool looks_like_shape(std::string_view text) {
  const std::size_t colon = text.find(':');
  return shape_named_in(text) != nullptr ||
         (colon < text.find('/') && text.find('=', colon) != std::string_view::npos);
}

}  // namespace weft::fabric

#include "weft/sm/state/key_ring.hpp"

#include "weft/base/text.hpp"

namespace weft::sm {

Result<KeyRing> KeyRing::open(state::Journal& journal, Secret present,
                              std::span<const Secret> imported) {
  constexpr std::string_view kKind = "M_Key";
  // A node that does not answer costs a timeout for each.
  constexpr std::size_t kMostFormerKeys = 8;
  KeyRing ring{{present}};
  const auto add = [&](Secret key) {
    if (key && ring.keys.size() <= kMostFormerKeys && std::ranges::count(ring.keys, key) == 0)
      ring.keys.push_back(key);
  };
  const auto read = journal.read(kKind, [&](const state::Record& each) {
    add(Secret(each.key[1]));
    return each.value.empty();
  });
  if (!read) return fail(read);
  std::ranges::for_each(imported, add);
  state::Records records;
  for (const Secret key : ring.keys) {
    if (key) records.push_back({{records.size(), key.value}});
  }
  journal.stage(kKind, std::move(records));
  return journal.flush().map([&] { return std::move(ring); });
}

}  // namespace weft::sm

#include "weft/app/config/key_import.hpp"

#include <filesystem>
#include <map>

#include "weft/app/config/key_files.hpp"
#include "weft/app/config/policy_files.hpp"
#include "weft/discover/listed_keys.hpp"
#include "weft/policy/guid_files.hpp"
#include "weft/policy/syntax.hpp"

namespace weft::app {
namespace {

constexpr std::size_t kMostSharedKeys = 8;

template <class Read>
auto read_listing(const std::string& path, Read read) {
  return LineReader::open(path, policy::kMaxFileBytes).and_then([&](LineReader lines) {
    return read(lines);
  });
}

/// An absent file reads as an empty one.
template <class Read>
auto read_cache_file(const std::string& path, Read read) {
  using Contents = std::invoke_result_t<Read, LineReader&>;
  return is_absent(path) ? Contents() : read_listing(path, read);
}

// A key that several ports have is no secret from hosts, and can be tried on any link.
sm::ImportedKeys sort_keys(const tsl::robin_map<Guid, Secret>& listed) {
  std::map<Secret, std::size_t> holders;
  for (const auto& [port, key] : listed) {
    if (key) ++holders[key];
  }
  sm::ImportedKeys keys;
  for (const auto& [key, count] : holders) {
    if ((count > 1 || holders.size() == 1) && keys.shared_keys.size() < kMostSharedKeys)
      keys.shared_keys.push_back(key);
  }
  for (const auto& [port, key] : listed) {
    if (key && std::ranges::count(keys.shared_keys, key) == 0) keys.port_keys.emplace(port, key);
  }
  return keys;
}

}  // namespace

Result<sm::ImportedKeys> import_m_keys(const std::string& folder, const policy::Options& options) {
  sm::ImportedKeys keys;
  if (options.m_key_lookup) {
    const auto listed = read_cache_file(folder + "/guid2mkey", policy::read_guid_to_m_key);
    if (!listed) return fail(listed);
    keys = sort_keys(*listed);
  }
  const bool has_keys = !keys.shared_keys.empty() || !keys.port_keys.empty();
  if (has_keys && !options.names_m_key && !options.m_key_per_port) {
    return fail(
        "{}/guid2mkey says that ports have an M_Key, but no option sets one. Set m_key in "
        "opensm.conf; \"m_key 0\" removes the protection.",
        folder);
  }
  if (keys.port_keys.empty() && !options.m_key_per_port) return keys;
  return read_cache_file(folder + "/neighbors", policy::read_neighbors)
      .map([&](fabric::Neighbors neighbors) {
        keys.neighbors = std::move(neighbors);
        return std::move(keys);
      });
}

Result<SurveyKeys> SurveyKeys::read(const std::string& path) {
  if (std::error_code unused; !std::filesystem::is_directory(path, unused))
    return read_key_file(path).map([](Secret key) { return SurveyKeys{.shared = key}; });
  auto keys = read_listing(path + "/guid2mkey", policy::read_guid_to_m_key);
  if (!keys) return fail(keys);
  if (keys->empty()) return fail("{}/guid2mkey lists no port", path);
  // A key that all have is also the one of a port that the list does not know yet.
  if (const Secret first = keys->begin()->second;
      std::ranges::all_of(*keys, [&](const auto& port) { return port.second == first; }) &&
      (keys->size() > 1 || !first))
    return SurveyKeys{.shared = first};
  auto cables = read_listing(path + "/neighbors", policy::read_neighbors);
  if (!cables) return fail(cables);
  return SurveyKeys{.by_port = std::move(*keys), .neighbors = std::move(*cables)};
}

std::unique_ptr<discover::KeySource> SurveyKeys::source(Guid own_port) const {
  if (by_port.empty()) return std::make_unique<discover::OneKey>(shared);
  return std::make_unique<discover::ListedKeys>(by_port, neighbors, own_port);
}

std::set<Secret> SurveyKeys::all() const {
  std::set<Secret> keys{shared};
  for (const auto& [port, key] : by_port) keys.insert(key);
  return keys;
}

}  // namespace weft::app

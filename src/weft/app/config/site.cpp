#include "weft/app/config/site.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "weft/app/config/policy_import.hpp"
#include "weft/app/process/out_of_memory.hpp"
#include "weft/app/sim/preload.hpp"
#include "weft/fabric/table_file.hpp"
#include "weft/policy/option_table.hpp"

namespace weft::app {

Result<Site> Site::load(const PolicyFlags& flags, const std::string& node_name_map,
                        const std::string& plan, bool built_in_simulator) {
  Site site;
  site.request_ = {.flags = flags, .simulated = built_in_simulator || has_preloaded_simulator()};
  auto files = load_policy(site.request_);
  if (!files) return fail(files);
  site.files_ = std::move(*files);
  site.plan_ = plan;
  site.needs_name_map_ = !node_name_map.empty();
  site.name_map_ = site.needs_name_map_ ? node_name_map : site.options().node_name_map_name;
  return site.add_names_and_plan(site.files_).map([&] { return std::move(site); });
}

daemon::PolicyReader Site::reader() const {
  // Its copies, three indices, and the text in which it is stored.
  constexpr std::size_t kBytesToApplyAGrant = 320;
  Site without_files = *this;
  without_files.files_ = {};
  return [site = std::move(without_files)](FilesInUse before) {
    PolicyRequest request = site.request_;
    request.before = before;
    Result<LoadedPolicy> read;
    const auto work = [&] {
      read = load_policy(request).and_then([&](LoadedPolicy files) {
        return site.add_names_and_plan(files).map([&] { return std::move(files); });
      });
      // Once the policy is taken on there is no way back, so the room to apply it is tried first.
      if (read)
        ::operator delete(
            ::operator new(read->policy->partitions.grants.size() * kBytesToApplyAGrant));
    };
    if (!fits_in_memory(work))
      read = fail(
          "there is not enough memory for the files. Shorten them, or raise the manager's limit.");
    return read;
  };
}

Result<void> Site::add_names_and_plan(LoadedPolicy& files) const {
  return load_node_names(name_map_, needs_name_map_, files).and_then([&] {
    return load_plan(plan_, files);
  });
}

std::string Site::unless_simulated_into_var_log(const std::string& path) const {
  return request_.simulated && path.starts_with("/var/log") ? "" : path;
}

std::string Site::log_file() const { return unless_simulated_into_var_log(options().log_file); }

std::string Site::dump_dir() const {
  return options().dumps_routes() ? unless_simulated_into_var_log(options().dump_files_dir) : "";
}

Result<sm::Settings> Site::settings(state::Store& store, Log& log) const {
  sm::Settings settings{options()};
  if (options().routes_from_file) {
    settings.given_tables = [path = options().lfts_file](const Topology& topology) {
      return fabric::load_tables(path, topology).map([](fabric::SavedTables&& saved) {
        return std::move(saved.tables);
      });
    };
  }
  const std::string cache = opensm_cache_folder(request_.simulated);
  if (cache.empty()) return settings;
  return import_opensm_cache(cache, options(), store, settings, log).map([&] { return settings; });
}

Result<void> Site::write_options(const std::string& path) const {
  const std::string text = policy::option_file_text(options());
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  const bool written =
      file >= 0 && std::cmp_equal(write(file, text.data(), text.size()), text.size());
  const int error = errno;
  if (file >= 0) close(file);
  if (written) return {};
  return fail("cannot create {}: {}", path, std::strerror(error));
}

}  // namespace weft::app

#include "weft/app/dump.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <deque>
#include <filesystem>
#include <functional>
#include <utility>

#include "weft/base/text.hpp"
#include "weft/fabric/group_file.hpp"
#include "weft/fabric/ibdm_format.hpp"
#include "weft/fabric/lane_file.hpp"
#include "weft/fabric/write.hpp"

namespace weft::app {
namespace {

/// A file that is written beside its place and then moved there, or else removed.
class ReplacementFile {
 public:
  explicit ReplacementFile(std::string path)
      : path_(std::move(path)), draft_(fmt::format("{}.{}.tmp", path_, getpid())) {}
  ReplacementFile(const ReplacementFile&) = delete;
  ReplacementFile& operator=(const ReplacementFile&) = delete;
  ~ReplacementFile() { unlink(draft_.c_str()); }

  Result<void> write(const std::function<void(const fabric::TextSink&)>& produce) const {
    unlink(draft_.c_str());
    std::FILE* file = std::fopen(draft_.c_str(), "wxe");
    if (file == nullptr) return failure(errno);
    int error = 0;
    produce([&](std::string_view text) {
      if (error == 0 && std::fwrite(text.data(), 1, text.size(), file) != text.size())
        error = errno;
    });
    if (std::fclose(file) != 0 && error == 0) error = errno;
    return error == 0 ? Result<void>() : failure(error);
  }

  Result<void> move_into_place() const {
    return std::rename(draft_.c_str(), path_.c_str()) == 0 ? Result<void>() : failure(errno);
  }

 private:
  Result<void> failure(int error) const {
    return fail("cannot write {}: {}", path_, std::strerror(error));
  }

  std::string path_;
  std::string draft_;
};

void write_hosts(const Topology& topology, std::span<const PortRef> sockets,
                 bool with_empty_sockets, const fabric::TextSink& sink) {
  for (const PortRef socket : sockets) {
    if (const PortRef host = topology.port(socket).peer) {
      const fabric::Port& port = topology.port(host);
      sink(fmt::format("{}\t{}\t{}\n", port.guid, port.lid, topology.node(host.node).description));
    } else if (with_empty_sockets) {
      sink(fmt::format("{}\t0\tempty: {}\n", Guid(), topology.name(socket)));
    }
  }
}

struct DumpFile {
  std::string name;
  bool wanted = true;
  std::function<void(const fabric::TextSink&)> produce;
};

}  // namespace

Result<std::vector<std::string>> write_dump(const DumpRequest& request, const Topology& topology,
                                            const routing::Routes& routes,
                                            const fabric::PortGroups& groups) {
  const ForwardingTables& tables = routes.tables;
  const bool has_lanes = !routes.lanes.empty();
  constexpr std::size_t kMostIbdmEntriesUnasked = 1'000'000;
  const bool ibdm =
      request.for_ibdm || tables.switch_count() * tables.top_lid().value <= kMostIbdmEntriesUnasked;
  using Sink = const fabric::TextSink&;
  const std::vector<PortRef> sockets = routing::socket_order(topology);
  const bool has_empty_sockets =
      std::ranges::any_of(sockets, [&](PortRef socket) { return !topology.port(socket).peer; });
  const std::vector<DumpFile> files{
      {"fabric.net", true, [&](Sink sink) { write_topology(topology, sink); }},
      {"opensm-lfts.dump", true, [&](Sink sink) { write_tables(topology, tables, sink); }},
      {"groups.dump", !groups.empty(), [&](Sink sink) { write_groups(topology, groups, sink); }},
      {"host-order.txt", true, [&](Sink sink) { write_hosts(topology, sockets, false, sink); }},
      {"host-slots.txt", has_empty_sockets,
       [&](Sink sink) { write_hosts(topology, sockets, true, sink); }},
      {"opensm-sl2vl.dump", has_lanes,
       [&](Sink sink) { write_lanes(topology, routes.lanes, sink); }},
      {"opensm-path-sl.dump", has_lanes && ibdm,
       [&](Sink sink) { write_ibdm_path_levels(topology, sink); }},
      {"opensm-subnet.lst", ibdm, [&](Sink sink) { write_ibdm_links(topology, sink); }},
      {"opensm.fdbs", ibdm, [&](Sink sink) { write_ibdm_tables(topology, tables, sink); }}};

  std::error_code error;
  std::filesystem::create_directories(request.directory, error);
  if (error) return fail("cannot make the folder {}: {}", request.directory, error.message());
  const auto path_of = [&](const DumpFile& file) { return request.directory + '/' + file.name; };

  std::deque<ReplacementFile> drafts;
  std::vector<std::string> names;
  for (const DumpFile& file : files) {
    if (!file.wanted) continue;
    const Result<void> written = drafts.emplace_back(path_of(file)).write(file.produce);
    if (!written) return fail(written);
    names.push_back(file.name);
  }
  for (const ReplacementFile& draft : drafts) {
    if (const Result<void> moved = draft.move_into_place(); !moved) return fail(moved);
  }
  // One left from an earlier run would pass for a description of these routes.
  for (const DumpFile& file : files) {
    if (!file.wanted) unlink(path_of(file).c_str());
  }
  return names;
}

}  // namespace weft::app

#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "weft/base/log.hpp"
#include "weft/host/event_loop.hpp"
#include "weft/serve/connection.hpp"
#include "weft/serve/exchange.hpp"
#include "weft/serve/listener.hpp"
#include "weft/serve/machines.hpp"
#include "weft/serve/umad_file.hpp"
#include "weft/sim/network/network.hpp"
#include "weft/sim/script/console.hpp"

namespace weft::serve {

/// Lets other processes use a simulated fabric: programs under the preloaded library, and
/// `weft sim do`.
class Server {
 public:
  Server(host::EventLoop& loop, sim::Network& network, sim::Console& console, Log& log);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  Result<void> listen(const std::string& socket_path) { return listener_.open(socket_path); }

 private:
  using ClientId = std::uint64_t;

  struct Client {
    std::unique_ptr<Connection> connection;
    bool has_asked = false;
    std::unique_ptr<UmadFile> umad;
    sim::MadLayer* issm = nullptr;  // of the port whose issm device it holds or waits for
    std::optional<sim::MadLayer::OpenFile> device;
    std::optional<mad::Timer> late_answer;
  };

  void add_client(int socket);
  void remove_client(ClientId id, std::string_view why);
  bool handle(ClientId id, Client& client, const FrameHeader& request, std::string_view payload);

  Answer attach(std::string_view name) const;
  Answer act(std::string_view words);
  Answer play(std::string_view name_and_text);
  /// Nothing if the answer comes later.
  std::optional<Answer> read_sysfs(Client& client, Guid node, std::string_view path);
  /// Nothing if the client has its answer already, or must wait for an issm device.
  std::optional<Answer> open_device(ClientId id, const FrameHeader& request, std::string_view path);
  Answer use_file(const FrameHeader& request, std::string_view payload);
  void close_device(ClientId id, Client& client);
  std::string describe_use() const;

  host::EventLoop& loop_;
  sim::Network& network_;
  sim::Console& console_;
  Log& log_;
  Machines machines_{network_};
  std::map<NodeIndex, std::uint64_t> sysfs_reads_;
  ClientId last_client_;
  std::map<ClientId, Client> clients_;
  std::map<sim::MadLayer*, std::deque<ClientId>> issm_queues_;  // the first holds the device
  Listener listener_;
};

}  // namespace weft::serve

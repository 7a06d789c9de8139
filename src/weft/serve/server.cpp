#include "weft/serve/server.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "weft/base/scanner.hpp"
#include "weft/fabric/load.hpp"
#include "weft/serve/sysfs.hpp"

namespace weft::serve {
namespace {

constexpr std::size_t kMostReadersNamed = 10;

Answer refusal(const Error& error) { return {.error = EINVAL, .payload = error.message}; }

void send_answer(Connection& connection, const Answer& answer) {
  connection.send({.error = static_cast<std::uint16_t>(answer.error), .subject = answer.subject},
                  answer.payload);
  // The client is blocked in a system call, and a port's sysfs takes over a hundred of them.
  connection.flush();
}

/// The preloaded library takes a port's P_Keys from their listing, so that stands for them all.
std::int64_t sysfs_reads_in(std::string_view path, const Entry& entry) {
  if (!path.starts_with("/sys/")) return 0;
  return 1 + (path.ends_with("/pkeys") ? std::ranges::count(entry.content, '\n') : 0);
}

/// Removes the text up to the first NUL from `rest`, and returns it.
std::string take_word(std::string_view& rest) {
  std::string word(rest.substr(0, rest.find('\0')));
  rest.remove_prefix(std::min(rest.size(), word.size() + 1));
  return word;
}

}  // namespace

// A file number that a program got from an earlier server on this socket means nothing here.
Server::Server(host::EventLoop& loop, sim::Network& network, sim::Console& console, Log& log)
    : loop_(loop),
      network_(network),
      console_(console),
      log_(log),
      last_client_(static_cast<ClientId>(getpid()) << 40U),
      listener_(loop, [this](int socket) { add_client(socket); }) {
  console_.stage().more_statistics = [this] { return describe_use(); };
}

Server::~Server() { console_.stage().more_statistics = nullptr; }

void Server::add_client(int socket) {
  const ClientId id = ++last_client_;
  Client& client = clients_[id];
  auto connection = Connection::adopt(
      loop_, socket,
      {.on_frame = [this, id, &client](
                       const FrameHeader& request,
                       std::string_view payload) { return handle(id, client, request, payload); },
       .on_end = [this, id](std::string_view why) { remove_client(id, why); }});
  if (connection) {
    client.connection = std::move(*connection);
  } else {
    remove_client(id, connection.error().message);
  }
}

void Server::remove_client(ClientId id, std::string_view why) {
  if (!why.empty()) log_.warning("Dropped a client: {}.", why);
  close_device(id, clients_.at(id));
  clients_.erase(id);
}

bool Server::handle(ClientId id, Client& client, const FrameHeader& request,
                    std::string_view payload) {
  if (request.kind == FrameKind::bell) {
    if (client.umad) client.umad->drain_ring();
    return client.umad != nullptr;
  }
  if (std::exchange(client.has_asked, true)) return false;

  std::optional<Answer> answer;
  switch (request.kind) {
    case FrameKind::attach: answer = attach(payload); break;
    case FrameKind::act: answer = act(payload); break;
    case FrameKind::play: answer = play(payload); break;
    case FrameKind::look_up: answer = read_sysfs(client, Guid(request.subject), payload); break;
    case FrameKind::open: answer = open_device(id, request, payload); break;
    case FrameKind::control:
    case FrameKind::write: answer = use_file(request, payload); break;
    default: return false;
  }
  if (answer) send_answer(*client.connection, *answer);
  return true;
}

Answer Server::attach(std::string_view name) const {
  const Topology& topology = network_.initial_topology();
  if (name.empty()) {
    const PortRef first = fabric::first_host_port(topology);
    return {.subject = topology.node(first ? first.node : 0).guid.value};
  }
  const Result<NodeIndex> node = fabric::find_node(topology, name);
  if (node) return {.subject = topology.node(*node).guid.value};
  const Guid vport(parse_number(name).value_or(0));
  return network_.function_with(vport) ? Answer{.subject = vport.value} : refusal(node.error());
}

Answer Server::act(std::string_view words) {
  std::vector<std::string> split;
  while (!words.empty()) split.push_back(take_word(words));
  const Result<sim::Report> report = console_.run(split);
  if (!report) return refusal(report.error());
  return {.subject = report->is_fault ? 1U : 0U, .payload = report->text};
}

Answer Server::play(std::string_view name_and_text) {
  std::string name = take_word(name_and_text);
  Result<sim::Scenario> scenario =
      console_.read_scenario(LineReader(std::move(name), name_and_text));
  if (!scenario) return refusal(scenario.error());
  console_.play(std::move(*scenario));
  return {};
}

std::optional<Answer> Server::read_sysfs(Client& client, Guid node, std::string_view path) {
  std::optional<Entry> entry = look_up(machines_.with(node), path);
  if (!entry) return Answer{.error = ENOENT};
  const std::int64_t reads = sysfs_reads_in(path, *entry);
  if (const auto index = network_.initial_topology().find(node)) sysfs_reads_[*index] += reads;
  Answer answer{.subject = static_cast<std::uint64_t>(entry->type),
                .payload = std::move(entry->content)};
  const Duration delay = reads * network_.options().sysfs_time;
  if (delay == Duration{}) return answer;
  client.late_answer.emplace(loop_).start(
      delay, [&client, answer = std::move(answer)] { send_answer(*client.connection, answer); });
  return std::nullopt;
}

std::optional<Answer> Server::open_device(ClientId id, const FrameHeader& request,
                                          std::string_view path) {
  const Machine machine = machines_.with(Guid(request.subject));
  const std::optional<Entry> entry = look_up(machine, path);
  if (!entry || !entry->device) return Answer{.error = ENOENT};
  sim::MadLayer& layer = entry->device->mad_layer(entry->port);
  Client& client = clients_.at(id);
  client.device.emplace(layer, [this, id, &client] {
    close_device(id, client);
    client.connection->end({});
  });
  if (entry->type == EntryType::umad) {
    client.umad = UmadFile::open(layer, entry->device->queue_pairs, *client.connection, id);
    return client.umad ? std::nullopt : std::optional(Answer{.error = ENFILE});
  }

  std::deque<ClientId>& queue = issm_queues_[&layer];
  if (!queue.empty() && request.detail != 0) return Answer{.error = EAGAIN};
  client.issm = &layer;
  queue.push_back(id);
  if (queue.size() > 1) return std::nullopt;
  layer.set_is_sm(true);
  return Answer{};
}

Answer Server::use_file(const FrameHeader& request, std::string_view payload) {
  const auto owner = clients_.find(request.subject);
  if (owner == clients_.end() || !owner->second.umad) return {.error = EIO};
  UmadFile& file = *owner->second.umad;
  file.drain_ring();
  if (request.kind == FrameKind::write) return {.error = file.write(payload)};
  Answer answer{.payload = std::string(payload)};
  answer.error = file.control(request.detail, answer.payload);
  return answer;
}

void Server::close_device(ClientId id, Client& client) {
  client.umad.reset();
  sim::MadLayer* layer = std::exchange(client.issm, nullptr);
  if (!layer) return;
  std::deque<ClientId>& queue = issm_queues_.at(layer);
  const bool was_holder = queue.front() == id;
  std::erase(queue, id);
  if (!was_holder) return;
  layer->set_is_sm(false);
  if (queue.empty()) return;
  layer->set_is_sm(true);
  send_answer(*clients_.at(queue.front()).connection, {});
}

std::string Server::describe_use() const {
  std::vector<std::pair<NodeIndex, std::uint64_t>> readers(sysfs_reads_.begin(),
                                                           sysfs_reads_.end());
  std::ranges::stable_sort(readers, std::greater(), [](const auto& each) { return each.second; });
  std::uint64_t total = 0;
  std::string by_node;
  for (std::size_t rank = 0; const auto& [node, reads] : readers) {
    total += reads;
    if (++rank > kMostReadersNamed) continue;
    by_node += fmt::format("  on {}: {}\n", network_.initial_topology().name(node), reads);
  }
  const auto is_open = [](const auto& entry) { return entry.second.umad || entry.second.issm; };
  return fmt::format("open devices: {}\nsysfs reads: {}\n{}",
                     std::ranges::count_if(clients_, is_open), total, by_node);
}

}  // namespace weft::serve

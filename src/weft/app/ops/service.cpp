#include "weft/app/ops/service.hpp"

#include <unistd.h>

#include <array>
#include <climits>

#include "weft/app/ops/api.hpp"
#include "weft/console/questions.hpp"
#include "weft/console/tenants/questions.hpp"
#include "weft/console/tenants/ufm_api.hpp"
#include "weft/host/local_ports.hpp"
#include "weft/web/assets.hpp"

namespace weft::app {
namespace {

constexpr std::chrono::seconds kPatienceWithQuestions{10};
constexpr std::chrono::seconds kPatienceWithCommands{300};
constexpr std::chrono::seconds kLeastTimeBetweenLooks{10};

bool asks_for(const console::Request& request, std::string_view topic) {
  return request.path == fmt::format("{}{}", console::kApiPath, topic);
}

/// It reads sysfs, so it is not for the loop's thread.
std::vector<console::UnmanagedPort> find_unmanaged_ports() {
  std::vector<console::UnmanagedPort> found;
  for (const host::LocalPort& port : host::list_unmanaged_ports()) {
    found.push_back(
        {port.status.gid.guid, to_string(port), port.status.state == wire::PortState::active});
  }
  return found;
}

http::HostNames host_names_for(const http::WebSocket& web, const OpsFlags& flags) {
  http::HostNames hosts{web.is_loopback, flags.http_hosts};
  hosts.names.push_back(web.given_host);
  std::array<char, HOST_NAME_MAX + 1> own{};
  if (!web.is_loopback && gethostname(own.data(), own.size() - 1) == 0) {
    const std::string name = own.data();
    hosts.names.insert(hosts.names.end(), {name, name.substr(0, name.find('.'))});
  }
  return hosts;
}

}  // namespace

Result<std::unique_ptr<OpsService>> OpsService::open(const OpsFlags& flags,
                                                     const std::string& state_folder,
                                                     Subject subject, Connection& connection) {
  std::unique_ptr<OpsService> service(new OpsService(state_folder, std::move(subject), connection));
  if (const auto served = service->serve_readers(flags); !served) return fail(served);
  if (const auto served = service->serve_api(flags.api); !served) return fail(served);
  service->serve_owner();
  return service;
}

OpsService::~OpsService() {
  if (owner_) http::remove_socket_in(state_folder_);
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  finished_.notify_all();
}

Result<void> OpsService::serve_readers(const OpsFlags& flags) {
  if (flags.http.empty()) return {};
  auto web = http::listen_on(flags.http);
  if (!web) return fail(web);
  const auto answer = [this](const console::Request& request) {
    if (asks_for(request, "status") || request.path == "/metrics") look_at_ports_soon();
    const auto asset = web::find_asset(request.path);
    if (!asset) return answer_reader(request);
    return console::Answer{console::Code::ok, asset->content_type,
                           console::Body(std::string(asset->bytes))};
  };
  auto server =
      http::Server::for_readers(std::move(web->socket), host_names_for(*web, flags), answer);
  if (!server) return fail(server);
  readers_ = std::move(*server);
  subject_.log.info("The map is at {}{}", web->url,
                    web->is_loopback ? "" : " for anyone who can reach that address");
  return {};
}

// A folder that cannot hold a socket is no reason to leave a fabric unmanaged.
void OpsService::serve_owner() {
  if (state_folder_.empty()) return;
  auto server = http::listen_in(state_folder_).and_then([this](http::Descriptor socket) {
    return http::Server::for_owner(std::move(socket),
                                   [this](const auto& request) { return answer_owner(request); });
  });
  if (server) {
    owner_ = std::move(*server);
  } else {
    subject_.log.warning("'weft status' will not work: {}", server.error().message);
  }
}

Result<void> OpsService::serve_api(const ApiFlags& flags) {
  if (flags.address.empty()) return {};
  const auto on_fault = [this](const std::string& why) {
    loop_.post(lifetime_.guard([this, why] {
      subject_.log.error("The tenant API admits no password or token: {}", why);
    }));
  };
  auto api = open_api(flags, [this](const auto& request) { return answer_api(request); }, on_fault);
  if (!api) return fail(api);
  api_ = std::move(api->server);
  subject_.log.info("The tenant API is at {}", api->url);
  return {};
}

// Passing through the loop also shows that it is alive.
Result<void> OpsService::catch_up(const mad::Task& first) {
  const auto work = [this, first](const console::Executor::Done& done) {
    first();
    publisher_.when_current([done] { done({}); });
  };
  return run_on_loop(work, kPatienceWithQuestions).map([](const auto&) {});
}

console::CommandOutcome OpsService::execute(const console::Command& command) {
  return run_on_loop(
      [this, command](console::Executor::Done done) { subject_.execute(command, std::move(done)); },
      kPatienceWithCommands);
}

void OpsService::show_map(std::shared_ptr<const console::Board> map) {
  const std::scoped_lock lock(mutex_);
  map_ = std::move(map);
}

console::Answer OpsService::answer_reader(const console::Request& request) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const console::Board> map = map_;
  lock.unlock();
  return answer_question(publisher_.board(), request, wall_clock(), map.get());
}

console::Answer OpsService::answer_owner(const console::Request& request) {
  if (request.method == "POST") return answer_command(request);
  const bool wants_groups = asks_for(request, "groups");
  if (wants_groups && !subject_.groups) {
    return refusal(request, console::Code::not_found,
                   "a monitor does not know the multicast groups; 'weft query' asks the SA");
  }
  const auto groups = std::make_shared<fabric::MulticastGroups>();
  std::optional<std::vector<console::UnmanagedPort>> unmanaged;
  if (has_local_ports_ && asks_for(request, "status")) unmanaged = find_unmanaged_ports();
  const auto current = catch_up([this, wants_groups, groups, unmanaged] {
    if (unmanaged) publisher_.note_unmanaged_ports(*unmanaged);
    if (wants_groups) *groups = subject_.groups();
  });
  if (!current) return refusal(request, console::Code::unavailable, current.error().message);
  const console::Board& board = publisher_.board();
  if (wants_groups) return answer_groups(*board.view(), std::move(*groups), request);
  if (asks_for(request, "partitions")) return answer_partitions(*board.view(), request);
  if (asks_for(request, "audit")) return answer_audit(*board.view(), request);
  return answer_reader(request);
}

console::Answer OpsService::answer_command(const console::Request& request) {
  using console::Code;
  std::unique_lock turn(command_mutex_, std::defer_lock);
  if (!asks_for(request, "partition")) turn.lock();
  if (const auto current = catch_up(); !current)
    return refusal(request, Code::unavailable, current.error().message);
  auto view = publisher_.board().view();
  const auto command = parse_command(*view, request, wall_clock());
  if (!command) return refusal(request, Code::bad_request, command.error().message);
  if (auto answer = object_to_command(*view, *command, request)) return std::move(*answer);
  view.reset();  // its tables may be large
  const console::CommandOutcome outcome = execute(*command);
  if (outcome) return report_command(*publisher_.board().view(), *command, *outcome, request);
  if (command->verb == console::Command::Verb::reload)
    return refusal(request, Code::bad_request, outcome.error().message);
  return objection(request, "Not done: " + outcome.error().message);
}

console::Answer OpsService::answer_api(const console::Request& request) {
  if (const auto current = catch_up(); !current)
    return refusal(request, console::Code::unavailable, current.error().message);
  auto reading = read_ufm_request(*publisher_.board().view(), request);
  if (auto* answer = std::get_if<console::Answer>(&reading)) return std::move(*answer);
  const auto& command = std::get<console::Command>(reading);
  const console::CommandOutcome outcome = execute(command);
  return answer_ufm_command(*publisher_.board().view(), command, outcome, request);
}

void OpsService::look_at_ports_soon() {
  if (!has_local_ports_ || loop_.now() < next_look_) return;
  next_look_ = loop_.now() + kLeastTimeBetweenLooks;
  loop_.post(lifetime_.guard([this] {
    const auto found = std::make_shared<std::vector<console::UnmanagedPort>>();
    loop_.run_in_background(
        [found] { *found = find_unmanaged_ports(); },
        lifetime_.guard([this, found] { publisher_.note_unmanaged_ports(*found); }));
  }));
}

console::CommandOutcome OpsService::run_on_loop(const LoopWork& work,
                                                std::chrono::seconds patience) {
  const auto outcome = std::make_shared<std::optional<console::CommandOutcome>>();
  loop_.post([this, work, outcome] {
    work([this, outcome](const console::CommandOutcome& result) {
      const std::scoped_lock lock(mutex_);
      *outcome = result;
      finished_.notify_all();
    });
  });
  std::unique_lock lock(mutex_);
  finished_.wait_for(lock, patience, [&] { return closing_ || outcome->has_value(); });
  if (closing_) return fail("the manager is stopping");
  return outcome->value_or(
      fail("the manager has not finished after {} seconds; see its log", patience.count()));
}

}  // namespace weft::app

#include "weft/mad/smp_client.hpp"

#include "weft/base/text.hpp"
#include "weft/mad/smp_dispatcher.hpp"
#include "weft/wire/sm_info.hpp"

namespace weft::mad {

Result<std::unique_ptr<SmpClient>> SmpClient::open(Port& port, Scheduler& scheduler,
                                                   const SmpOptions& options, Handler handler) {
  if (options.window == 0 || options.device_window == 0 || options.timeout <= Duration::zero()) {
    return fail("the windows and the timeout for SMPs must be above zero");
  }
  auto dispatcher = std::make_shared<SmpDispatcher>(scheduler, options, std::move(handler));
  if (const auto opened = dispatcher->open(port); !opened) return fail(opened);
  return std::unique_ptr<SmpClient>(new SmpClient(std::move(dispatcher)));
}

SmpClient::SmpClient(std::shared_ptr<SmpDispatcher> dispatcher)
    : dispatcher_(std::move(dispatcher)) {}

SmpClient::~SmpClient() { dispatcher_->discard(); }

void SmpClient::submit(const SmpTarget& target, wire::Method method, wire::AttributeId attribute,
                       std::uint32_t modifier, wire::ByteSpan data, RawCallback callback) {
  assert(callback);
  SmpDispatcher::Request request{target, method, attribute, modifier, std::move(callback)};
  std::copy_n(data.begin(), std::min(data.size(), request.data.size()), request.data.begin());
  dispatcher_->submit(std::move(request));
}

void SmpClient::cancel_all() {
  dispatcher_->cancel_if([](const SmpDispatcher::Request&) { return true; });
}

std::vector<wire::DirectedPath> SmpClient::paths_silent_since(TimePoint time) const {
  return dispatcher_->paths_silent_since(time);
}

void SmpClient::give_up_beyond(const wire::DirectedPath& path) {
  dispatcher_->fail_if(
      [&](const SmpDispatcher::Request& request) {
        const auto* route = std::get_if<wire::DirectedPath>(&request.target.route);
        return route != nullptr && route->hops() >= path.hops() &&
               std::ranges::equal(route->ports().first(path.hops()), path.ports());
      },
      Failure::Kind::timeout);
}

void SmpClient::cancel_writes() {
  dispatcher_->cancel_if([](const SmpDispatcher::Request& request) {
    return request.method == wire::Method::set && request.attribute != wire::SmInfo::kId;
  });
}

void SmpClient::answer(const SmpRequest& request, wire::ByteSpan data, wire::Status status,
                       Secret m_key) {
  wire::Smp keyed = request.smp;
  keyed.set_m_key(m_key);
  static_cast<void>(dispatcher_->client_for(keyed.is_directed())
                        .respond(decode_message(request.from, keyed.bytes), status,
                                 data.first(std::min(data.size(), wire::kSmpDataSize))));
}

std::size_t SmpClient::pending() const { return dispatcher_->pending(); }

std::size_t SmpClient::window() const { return dispatcher_->window(); }

bool SmpClient::is_window_full() const { return dispatcher_->is_window_full(); }

Scheduler& SmpClient::scheduler() const { return dispatcher_->scheduler(); }

SmpCounters SmpClient::counters() const { return dispatcher_->counters(); }

}  // namespace weft::mad

#include "weft/app/ops/api.hpp"

#include "weft/base/text.hpp"

namespace weft::app {
namespace {

constexpr std::chrono::seconds kWrongPasswordPenalty{1};

Result<http::Tls> check_protections(const ApiFlags& flags, bool is_loopback) {
  if (flags.users.empty() && flags.client_authority.empty())
    return fail("--api needs --api-users FILE. 'weft api-user' prints the lines for that.");
  if (!flags.users.empty()) {
    if (const auto users = http::read_credentials(flags.users); !users) return fail(users);
  }
  if (!is_loopback && flags.certificate.empty())
    return fail("off loopback, --api needs TLS: add --api-cert FILE and --api-key FILE.");
  return http::Tls::read(flags.certificate, flags.key, flags.client_authority);
}

}  // namespace

Result<void> check_api(const ApiFlags& flags) {
  if (flags.address.empty()) return {};
  return http::check_address(flags.address)
      .and_then([&](bool is_loopback) { return check_protections(flags, is_loopback); })
      .map([](const http::Tls&) {});
}

Result<OpenApi> open_api(const ApiFlags& flags, http::Server::Handler handler,
                         http::Doorkeeper::OnFault on_fault) {
  auto web = http::listen_on(flags.address);
  if (!web) return fail(web);
  auto tls = check_protections(flags, web->is_loopback);
  if (!tls) return fail(tls);
  if (!flags.certificate.empty()) web->url.insert(std::string_view("http").size(), "s");
  auto server = http::Server::for_api(
      std::move(web->socket), std::move(*tls),
      std::make_unique<http::Doorkeeper>(flags.users, kWrongPasswordPenalty, std::move(on_fault)),
      std::move(handler));
  if (!server) return fail(server);
  return OpenApi{std::move(*server), web->url + "ufmRest"};
}

}  // namespace weft::app

#pragma once

#include "weft/app/ops/flags.hpp"
#include "weft/http/server.hpp"

namespace weft::app {

/// Fails as open_api() would, short of taking the port.
Result<void> check_api(const ApiFlags& flags);

struct OpenApi {
  std::unique_ptr<http::Server> server;
  std::string url;
};
Result<OpenApi> open_api(const ApiFlags& flags, http::Server::Handler handler,
                         http::Doorkeeper::OnFault on_fault);

}  // namespace weft::app

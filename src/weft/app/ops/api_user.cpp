#include "weft/app/ops/api_user.hpp"

#include <unistd.h>

#include <iostream>

#include "weft/base/text.hpp"
#include "weft/http/credentials.hpp"

namespace weft::app {
namespace {

std::string read_password() {
  if (isatty(STDIN_FILENO) != 0) {
    const char* typed = getpass("Password: ");
    return typed != nullptr ? typed : "";
  }
  std::string line;
  std::getline(std::cin, line);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

}  // namespace

Outcome run_api_user(const ApiUserOptions& options) {
  const std::string token = options.token ? http::make_token() : "";
  const auto line = options.token ? http::line_for_token(options.name, token)
                                  : http::line_for_password(options.name, read_password());
  if (!line) return fail(line);
  fmt::print("{}", *line);
  if (options.token) fmt::print(stderr, "The token, which is shown only now: {}\n", token);
  return ExitStatus::fine;
}

}  // namespace weft::app

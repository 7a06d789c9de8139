#pragma once

#include <string>

#include "weft/base/result.hpp"

struct MHD_Connection;

namespace weft::http {

/// In PEM. Without a certificate there is no TLS.
struct Tls {
  std::string certificate;
  std::string key;
  std::string client_authority;  // whose certificates admit a client; may be empty

  /// Empty paths are left out. Fails unless the key is the certificate's.
  static Result<Tls> read(const std::string& certificate, const std::string& key,
                          const std::string& client_authority);
};

/// The common name in the client's certificate, printable(). Empty unless the authority has signed
/// that for use by a client.
std::string certified_name(MHD_Connection* connection);

}  // namespace weft::http

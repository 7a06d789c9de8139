#include "weft/http/tls.hpp"

#include <gnutls/x509.h>
#include <microhttpd.h>

#include <array>

#include "weft/base/text.hpp"

namespace weft::http {
namespace {

Result<void> read_pem(const std::string& path, std::string& text) {
  if (path.empty()) return {};
  gnutls_datum_t file{};
  if (gnutls_load_file(path.c_str(), &file) != 0) return fail("cannot read {}", path);
  text.assign(reinterpret_cast<const char*>(file.data), file.size);
  gnutls_free(file.data);
  return {};
}

/// libmicrohttpd would not say why it does not start.
Result<void> try_out(const std::string& certificate, const std::string& key,
                     const std::string& authority) {
  gnutls_certificate_credentials_t trial = nullptr;
  if (gnutls_certificate_allocate_credentials(&trial) != 0) return fail("cannot set up TLS");
  const int pair = gnutls_certificate_set_x509_key_file(trial, certificate.c_str(), key.c_str(),
                                                        GNUTLS_X509_FMT_PEM);
  const int trusted = authority.empty() ? 1
                                        : gnutls_certificate_set_x509_trust_file(
                                              trial, authority.c_str(), GNUTLS_X509_FMT_PEM);
  gnutls_certificate_free_credentials(trial);
  if (pair < 0)
    return fail("{} and {} are not a certificate and its key, in PEM: {}", certificate, key,
                gnutls_strerror(pair));
  if (trusted <= 0) return fail("{} holds no certificate in PEM", authority);
  return {};
}

}  // namespace

Result<Tls> Tls::read(const std::string& certificate, const std::string& key,
                      const std::string& client_authority) {
  Tls tls;
  if (certificate.empty()) return tls;
  return read_pem(certificate, tls.certificate)
      .and_then([&] { return read_pem(key, tls.key); })
      .and_then([&] { return read_pem(client_authority, tls.client_authority); })
      .and_then([&] { return try_out(certificate, key, client_authority); })
      .map([&] { return std::move(tls); });
}

std::string certified_name(MHD_Connection* connection) {
  const MHD_ConnectionInfo* info =
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
  if (info == nullptr || info->tls_session == nullptr) return {};
  auto* session = static_cast<gnutls_session_t>(info->tls_session);
  std::string use = GNUTLS_KP_TLS_WWW_CLIENT;
  gnutls_typed_vdata_st purpose{GNUTLS_DT_KEY_PURPOSE_OID,
                                reinterpret_cast<unsigned char*>(use.data())};
  unsigned flaws = 0;
  unsigned count = 0;
  const gnutls_datum_t* chain = gnutls_certificate_get_peers(session, &count);
  gnutls_x509_crt_t leaf = nullptr;
  if (chain == nullptr || gnutls_certificate_verify_peers(session, &purpose, 1, &flaws) != 0 ||
      flaws != 0 || gnutls_x509_crt_init(&leaf) != 0)
    return {};
  std::array<char, 256> name{};
  std::size_t size = name.size();
  const bool has_name = gnutls_x509_crt_import(leaf, chain, GNUTLS_X509_FMT_DER) == 0 &&
                        gnutls_x509_crt_get_dn_by_oid(leaf, GNUTLS_OID_X520_COMMON_NAME, 0, 0,
                                                      name.data(), &size) == 0;
  gnutls_x509_crt_deinit(leaf);
  return has_name ? printable({name.data(), size}) : "";
}

}  // namespace weft::http

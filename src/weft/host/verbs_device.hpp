#pragma once

#include <infiniband/verbs.h>

#include <map>
#include <memory>
#include <tuple>

#include "weft/base/result.hpp"
#include "weft/host/local_ports.hpp"

namespace weft::host {

template <auto Destroy>
struct VerbsDeleter {
  template <class T>
  void operator()(T* object) const {
    Destroy(object);
  }
};

template <class T, auto Destroy>
using VerbsObject = std::unique_ptr<T, VerbsDeleter<Destroy>>;

/// One port of an open device, with a protection domain and the address handles made in it.
class VerbsDevice {
 public:
  static Result<VerbsDevice> open(const PortChoice& choice);

  ibv_context* context() const { return context_.get(); }
  ibv_pd* domain() const { return domain_.get(); }
  const LocalPort& port() const { return port_; }
  std::size_t mtu() const { return mtu_; }

  /// Hold it until the send has completed.
  Result<std::shared_ptr<ibv_ah>> handle_for(const mad::Address& address);

  /// "mlx5_0 port 1: cannot <action>: <errno>".
  tl::unexpected<Error> failure(std::string_view action, int error) const;

 private:
  using HandleKey =
      std::tuple<Lid, Lid, std::uint8_t, bool, Gid, Gid, std::uint32_t, std::uint8_t, std::uint8_t>;

  Result<std::uint8_t> gid_index(const Gid& gid) const;

  LocalPort port_;
  std::size_t mtu_ = 0;
  int gid_count_ = 0;
  VerbsObject<ibv_context, ibv_close_device> context_;
  VerbsObject<ibv_pd, ibv_dealloc_pd> domain_;
  std::map<HandleKey, std::shared_ptr<ibv_ah>> handles_;
};

}  // namespace weft::host

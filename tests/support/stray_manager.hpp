#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "weft/mad/smp_client.hpp"
#include "weft/sim/network/network.hpp"
#include "weft/wire/sm_info.hpp"

namespace weft::test {

/// Stands by as a stock OpenSM does, with the default SM_Key and the highest priority. Given the
/// fabric, that would open every partition.
class StrayManager {
 public:
  StrayManager(sim::Network& network, mad::Scheduler& scheduler, fabric::PortRef endport)
      : place(endport), port_(network.open_port(endport)), guid_(network.port(endport).guid) {
    client_ = mad::SmpClient::open(*port_, scheduler, {}, [this](const mad::SmpRequest& request) {
                serve(request);
              }).value();
    EXPECT_TRUE(port_->set_is_sm(true));
  }
  ~StrayManager() { std::ignore = port_->set_is_sm(false); }

  /// As OpenSM does at its start, which takes the fabric unless it finds a master with its own key.
  void ask(const wire::DirectedPath& path) {
    client_->get<wire::SmInfo>(path, 0, [this](const auto& reply) {
      has_found_master =
          reply && reply->state() == wire::SmState::master && reply->sm_key() == Secret(1);
    });
  }

  const fabric::PortRef place;
  bool has_found_master = false;
  bool was_handed_the_fabric = false;

 private:
  void serve(const mad::SmpRequest& request) {
    if (request.smp.attribute_id() != wire::SmInfo::kId) return;
    if (request.smp.method() == wire::Method::set &&
        static_cast<wire::SmControl>(request.smp.attribute_modifier()) ==
            wire::SmControl::handover) {
      was_handed_the_fabric = true;
    }
    wire::SmInfo info;
    info.set_guid(guid_);
    info.set_sm_key(Secret(1));
    info.set_activity_count(++activity_);
    info.set_priority(15);
    info.set_state(wire::SmState::standby);
    client_->respond(request, info);
  }

  std::unique_ptr<mad::Port> port_;
  Guid guid_;
  std::uint32_t activity_ = 0;
  std::unique_ptr<mad::SmpClient> client_;
};

}  // namespace weft::test

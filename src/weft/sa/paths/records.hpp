#pragma once

#include <memory>

#include "weft/sa/core/handler.hpp"
#include "weft/sa/paths/finder.hpp"

namespace weft::sa {

/// PathRecord and MultiPathRecord.
class PathRecords final : public Handler {
 public:
  explicit PathRecords(Desk& desk);

  void set_multicast(const MulticastSource& source) { multicast_ = &source; }

  Answer answer(const Request& request) override;
  void on_publish(const std::shared_ptr<const SubnetView>& /*view*/) override { gauge_.reset(); }
  void on_withdraw() override { gauge_.reset(); }

 private:
  PathFinder finder_for(const Request& request, const PathQuery& query);
  Answer answer_unicast(const Request& request, const PathQuery& query);
  Answer answer_multicast(const Request& request, const PathQuery& query) const;
  Answer answer_multipath(const Request& request);

  const MulticastSource* multicast_ = nullptr;
  std::shared_ptr<const RouteGauge> gauge_;  // made for the first query after a change
};

}  // namespace weft::sa

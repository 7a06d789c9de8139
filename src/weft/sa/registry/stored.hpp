#pragma once

#include "weft/sa/registry/registry.hpp"
#include "weft/state/journal.hpp"

namespace weft::sa {

/// One moment on two clocks. Leases are stored by the calendar, which runs on while weft does not.
struct Moment {
  TimePoint steady;
  std::int64_t calendar_seconds = 0;
};

/// Leaves out the services whose leases have run out. What cannot be read is logged.
std::vector<Registered> load_registrations(state::Journal& journal, Moment now, Log& log);
/// Whether a master's have come since they were last loaded.
bool are_registrations_mirrored(const state::Journal& journal);
/// For a record that is to travel under a key that hosts can work out. A subscription loses its SA
/// key, and a service has its ServiceKey hashed.
void withhold_secrets(std::string_view kind, std::string& value);
void stage_registrations(state::Journal& journal, const std::shared_ptr<const Registrations>& all,
                         Moment now);

}  // namespace weft::sa

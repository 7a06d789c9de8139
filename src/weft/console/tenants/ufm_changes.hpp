#pragma once

// What UFM's clients ask to have changed. If one field is wrong, nothing is read.

#include "weft/orders/edits.hpp"

namespace weft::console {

/// "0x" and hexadecimal digits.
Result<PKey> read_ufm_key(std::string_view text);

/// From a body in JSON. The QoS fields that it leaves out stay as they are.
Result<orders::PartitionChange> read_ufm_change(orders::PartitionChange::Verb verb,
                                                std::string_view body,
                                                const policy::Partitions& present);

/// From a path, which has commas between the GUIDs.
Result<orders::PartitionChange> read_ufm_removal(std::string_view key, std::string_view guids);

}  // namespace weft::console

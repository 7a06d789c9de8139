#pragma once

// All of the library that is installed as weft::mad. docs/library.md is its manual.

#include "weft/base/text.hpp"
#include "weft/host/event_loop.hpp"
#include "weft/host/queue_pair.hpp"
#include "weft/host/umad_port.hpp"
#include "weft/mad/blocking.hpp"
#include "weft/mad/capture.hpp"
#include "weft/mad/client.hpp"
#include "weft/mad/sa_client.hpp"
#include "weft/mad/smp_client.hpp"
#include "weft/wire/class_port_info.hpp"
#include "weft/wire/performance.hpp"

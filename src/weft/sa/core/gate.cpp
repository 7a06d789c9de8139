#include "weft/sa/core/gate.hpp"

#include <chrono>
#include <string_view>

#include "weft/sa/core/request_queue.hpp"
#include "weft/wire/class_port_info.hpp"
#include "weft/wire/sa_match.hpp"
#include "weft/wire/sa_paths.hpp"
#include "weft/wire/sa_records.hpp"
#include "weft/wire/sa_services.hpp"

namespace weft::sa {
namespace {

constexpr Duration kRateWindow = std::chrono::milliseconds(100);

// Why a request is dropped, in words that follow the name of its port.
constexpr std::string_view kWrongKey =
    "sent a wrong SA key. Requests with a wrong key get no answer.";
constexpr std::string_view kForeignGid =
    "sent an SA request from a GID that is not its own. With sa_check_sgid_spoofing, such requests "
    "get no answer.";
constexpr std::string_view kTooFast =
    "sends more SA requests than sa_rate_threshold allows. The rest get no answer.";
constexpr std::string_view kNeedsKey =
    "sent an SA request that sa_enhanced_trust_model keeps for holders of the SA key. Such "
    "requests "
    "get no answer.";
constexpr std::string_view kForAnotherPort =
    "sent an SA request for another port, which sa_etm_allow_untrusted_proxy_requests forbids. "
    "Such "
    "requests get no answer.";
constexpr std::string_view kAliasFromFunction =
    "has a virtual function that tries to change alias GUIDs, which "
    "sa_etm_allow_guidinfo_rec_by_vf "
    "forbids. Such requests get no answer.";

/// A virtual function shares the LID of its port, and differs by the GUID in its GRH.
Guid source_guid(const mad::Message& request, const Party& sender, const SubnetView& view) {
  return request.address.global ? request.address.global->remote_gid.guid : view.guid_of(sender);
}

bool names_both_ends(const mad::Message& request) {
  using Fields = wire::PathRecord::Fields;
  const wire::Query<wire::PathRecord> query{
      {}, request.class_header_as<wire::SaHeader>().component_mask()};
  return (query.has(Fields::sgid) || query.has(Fields::slid)) &&
         (query.has(Fields::dgid) || query.has(Fields::dlid));
}

/// What hosts need in order to work. None of it lists the fabric.
bool is_open_to_all(const mad::Message& request, const policy::Options& options) {
  const wire::Method method = request.header.method();
  const bool is_get = method == wire::Method::get;
  switch (request.header.attribute_id()) {
    case wire::ClassPortInfo::kId: return is_get;
    case wire::McMemberRecord::kId:
    case wire::ServiceRecord::kId: return is_get || is_change(method);
    case wire::PathRecord::kId:
      return is_get || (method == wire::Method::get_table && names_both_ends(request));
    case wire::GuidInfoRecord::kId: return is_change(method) && options.allows_untrusted_aliases;
    case wire::InformInfo::kId: {
      const auto info = request.data_as<wire::InformInfo>();
      return method == wire::Method::set &&
             !(info.is_generic() && is_security_trap(info.trap_number()));
    }
    default: return false;
  }
}

bool changes_another_port(const mad::Message& request, const Party& sender,
                          const SubnetView& view) {
  if (!is_change(request.header.method())) return false;
  const Guid source = source_guid(request, sender, view);
  // A port speaks for its aliases too, and a virtual function for itself alone.
  const auto is_other = [&](Guid guid) {
    return source == view.guid_of(sender) ? view.party(guid) != sender : guid != source;
  };
  switch (request.header.attribute_id()) {
    case wire::McMemberRecord::kId:
      return is_other(request.data_as<wire::McMemberRecord>().port_gid().guid);
    case wire::ServiceRecord::kId: {
      const Gid gid = request.data_as<wire::ServiceRecord>().gid();
      return !names_group(gid) && is_other(gid.guid);
    }
    case wire::GuidInfoRecord::kId:
      return view.find(request.data_as<wire::GuidInfoRecord>().lid()) != sender;
    default: return false;
  }
}

/// A standby asks this, to keep each group's MLID when it takes over. It may not have the SA key.
bool lists_groups(const mad::Message& request) {
  return request.header.method() == wire::Method::get_table &&
         request.header.attribute_id() == wire::McMemberRecord::kId;
}

/// Empty if the trust model lets the request pass.
std::string_view objection_to(const mad::Message& request, bool trusted, const Party& sender,
                              const SubnetView& view) {
  const policy::Options& options = view.options();
  if (!options.restricts_untrusted) return {};
  if (!options.allows_aliases_from_functions && is_change(request.header.method()) &&
      request.header.attribute_id() == wire::GuidInfoRecord::kId &&
      source_guid(request, sender, view) != view.guid_of(sender))
    return kAliasFromFunction;
  if (trusted) return {};
  if (!is_open_to_all(request, options)) return kNeedsKey;
  if (!options.allows_untrusted_proxies && changes_another_port(request, sender, view))
    return kForAnotherPort;
  return {};
}

}  // namespace

Party identify_sender(const mad::Address& from, const SubnetView& view) {
  Party by_lid = view.party(from.remote_lid);
  if (!by_lid || !from.global) return by_lid;
  Party by_gid = view.party(view.virtual_ports().find(from.global->remote_gid.guid));
  return by_gid && view.lid_of(by_gid) == view.lid_of(by_lid) ? by_gid : by_lid;
}

Admission Gate::admit(const mad::Message& request, const Party& sender, const SubnetView& view,
                      TimePoint now) {
  const auto drop = [&](std::string_view why) {
    // The guests of one host share a line, as their GUIDs come and go.
    if (logged_.emplace(view.guid_of(sender.port), why).second)
      log_.warning("{} {}", view.name(sender), why);
    return Admission::dropped;
  };
  const policy::Options& options = view.options();
  const Secret key = request.class_header_as<wire::SaHeader>().sm_key();
  const bool trusted = key && key == key_;
  if (key && !trusted && !is_well_known(key)) return drop(kWrongKey);
  const auto& global = request.address.global;
  // Nothing else keeps a guest from passing for its host.
  if (global && (options.checks_source_gid || view.has_virtual_ports(sender.port)) &&
      view.party(global->remote_gid.guid) != sender)
    return drop(kForeignGid);
  if (!trusted && is_over_rate(sender_for(sender, view), options.sa_requests_per_100_ms, now))
    return drop(kTooFast);
  const std::string_view why = objection_to(request, trusted, sender, view);
  if (!why.empty() &&
      !(lists_groups(request) && devices_.is_trusted_manager(source_guid(request, sender, view))))
    return drop(why);
  return trusted ? Admission::trusted : Admission::untrusted;
}

bool Gate::is_over_rate(const Sender& port, std::uint32_t most, TimePoint now) {
  if (most == 0) return false;
  if (now >= window_end_) {
    requests_in_window_.clear();
    window_end_ = now + kRateWindow;
  }
  return ++requests_in_window_[port] > most;
}

}  // namespace weft::sa

#include "weft/sim/hosts/linux_host.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/mad/message.hpp"
#include "weft/wire/class_port_info.hpp"
#include "weft/wire/sa_match.hpp"

namespace weft::sim {
namespace {

using namespace std::chrono_literals;
using Member = wire::McMemberRecord::Fields;

constexpr std::uint64_t kIpv4Signature = 0x401B;
constexpr std::uint64_t kIpv6Signature = 0x601B;
constexpr std::uint64_t kRdmaCmTcpService = 0x0106'0000;
constexpr Duration kGroupTimeout = 3s;
constexpr Duration kLongestBackoff = 16s;
constexpr unsigned kQueryRetries = 10;
constexpr unsigned kQueryRepeats = 3;

Gid ipoib_group(std::uint64_t signature, PKey partition, std::uint64_t low) {
  const std::uint64_t p_key = as_full_member(partition).value;
  return {(0xFF12ULL << 48U) | (signature << 32U) | (p_key << 16U), Guid(low)};
}

wire::Query<wire::McMemberRecord> membership_query(const Gid& mgid, const Gid& port,
                                                   std::uint8_t join_state) {
  return wire::Query<wire::McMemberRecord>()
      .with(Member::mgid, mgid)
      .with(Member::port_gid, port)
      .with(Member::join_state, join_state);
}

}  // namespace

Gid broadcast_group_of(PKey partition) {
  return ipoib_group(kIpv4Signature, partition, 0xFFFF'FFFF);
}

LinuxHost::LinuxHost(MadLayer& layer, mad::Scheduler& scheduler, bool ipv6,
                     const std::vector<Guid>& neighbours)
    : layer_(layer),
      scheduler_(scheduler),
      ipv6_(ipv6),
      agent_(layer.register_agent({}, *this).value()),
      review_timer_(scheduler),
      class_port_info_timer_(scheduler) {
  for (const Guid guid : neighbours) neighbours_.push_back({guid});
  review_at(scheduler.now());
}

LinuxHost::~LinuxHost() { layer_.unregister_agent(agent_); }

void LinuxHost::join(const Gid& mgid, PKey partition, std::uint8_t join_state) {
  further_groups_[mgid] = {partition_of(partition), join_state};
  review_at(scheduler_.now());
}

void LinuxHost::leave(const Gid& mgid) {
  further_groups_.erase(mgid);
  review_at(scheduler_.now());
}

void LinuxHost::shut_down() {
  is_shut_down_ = true;
  review_at(scheduler_.now());
}

void LinuxHost::resolve(const Gid& destination, PKey partition, Resolver resolver,
                        PathCallback done) {
  using Path = wire::PathRecord::Fields;
  auto query = wire::Query<wire::PathRecord>()
                   .with(Path::dgid, destination)
                   .with(Path::sgid, layer_.endport().gid())
                   .with(Path::path_count, 1)
                   .with(Path::p_key, as_full_member(partition));
  if (resolver == Resolver::ipoib) {
    const wire::McMemberRecord* broadcast = broadcast_membership(partition);
    query.with(Path::traffic_class, broadcast ? broadcast->traffic_class() : 0);
  } else {
    query.with(Path::service_id, kRdmaCmTcpService).with(Path::reversible, true);
    query.with(Path::qos_class, 0);
  }
  ask(wire::Method::get, wire::PathRecord::kId, query.mask, query.record.bytes,
      resolver == Resolver::ipoib ? 1s : 2s,
      [done = std::move(done)](const Result<wire::ByteSpan>& answer) {
        done(answer.map(wire::decode<wire::PathRecord>));
      });
}

std::size_t LinuxHost::resolved_neighbours() const {
  return static_cast<std::size_t>(std::ranges::count(neighbours_, true, &Neighbour::resolved));
}

void LinuxHost::on_packet(const mad::Address& /*from*/, wire::ByteSpan packet) {
  const auto header = wire::decode<wire::MadHeader>(packet);
  if (header.status() == wire::Status::ok) {
    complete(header.transaction_id(),
             packet.subspan(wire::layout_of(wire::MgmtClass::sa).data_offset));
  } else {
    complete(header.transaction_id(),
             fail("the SA answered {}", describe(header.status(), wire::MgmtClass::sa)));
  }
}

void LinuxHost::on_timeout(const mad::Address& /*to*/, const wire::MadHeader& request) {
  complete(request.transaction_id(), fail("the SA did not answer"));
}

void LinuxHost::on_port_event(bool reregister) {
  const wire::PortInfo& info = layer_.endport().info;
  must_start_afresh_ |= reregister || info.lid() != lid_ || info.state() != wire::PortState::active;
  review_at(scheduler_.now());
}

void LinuxHost::review_at(TimePoint when) {
  if (review_timer_.running() && review_due_ <= when) return;
  review_due_ = when;
  review_timer_.start(when - scheduler_.now(), [this] { review(); });
}

void LinuxHost::review() {
  const wire::PortInfo& info = layer_.endport().info;
  const bool was_up =
      std::exchange(is_up_, info.state() == wire::PortState::active && info.master_sm_lid());
  if (std::exchange(must_start_afresh_, false) || is_up_ != was_up) start_afresh();
  // Traffic can activate an armed port, with no event.
  if (info.state() == wire::PortState::armed) review_at(scheduler_.now() + 1s);
  if (!is_up_) return;

  std::map<Gid, Group> wanted = wanted_groups();
  std::erase_if(groups_, [&](const auto& entry) {
    const auto& [mgid, group] = entry;
    if (wanted.contains(mgid)) return false;
    if (group.membership || group.transaction != 0)
      send_leave(mgid, group.join_state, kQueryRepeats);
    return true;
  });
  groups_.merge(wanted);
  for (auto& [mgid, group] : groups_) {
    if (group.membership || group.transaction != 0 || leaving_.contains(mgid)) continue;
    if (group.next_attempt <= scheduler_.now()) {
      send_join(mgid, group);
    } else {
      review_at(group.next_attempt);
    }
  }
  resolve_neighbours();
}

void LinuxHost::start_afresh() {
  lid_ = layer_.endport().info.lid();
  groups_.clear();
  for (Neighbour& neighbour : neighbours_) neighbour = {neighbour.guid, neighbour.asked};
  class_port_info_timer_.stop();
  if (is_up_ && !is_shut_down_) {
    class_port_info_timer_.start(1s, [this] { fetch_class_port_info(kQueryRepeats); });
  }
}

// Until an interface has its broadcast group, it has no carrier and joins nothing else.
std::map<Gid, LinuxHost::Group> LinuxHost::wanted_groups() const {
  std::map<Gid, Group> wanted;
  if (is_shut_down_) return wanted;
  for (const PKey key : layer_.endport().p_keys()) {
    const PKey partition = partition_of(key);
    if (!partition) continue;
    wanted[broadcast_group_of(partition)] = {partition};
    if (!broadcast_membership(partition)) continue;
    wanted[ipoib_group(kIpv4Signature, partition, 1)] = {partition};
    if (ipv6_) {
      const std::uint64_t solicited = 0x1'FF00'0000 | (layer_.endport().guid.value & 0xFF'FFFFU);
      wanted[ipoib_group(kIpv6Signature, partition, 1)] = {partition};
      wanted[ipoib_group(kIpv6Signature, partition, solicited)] = {partition};
    }
    for (const auto& further : further_groups_) {
      if (further.second.partition == partition) wanted.insert(further);
    }
  }
  return wanted;
}

const wire::McMemberRecord* LinuxHost::broadcast_membership(PKey partition) const {
  const auto found = groups_.find(broadcast_group_of(partition));
  return found != groups_.end() && found->second.membership ? &*found->second.membership : nullptr;
}

void LinuxHost::send_join(const Gid& mgid, Group& group) {
  auto query = membership_query(mgid, layer_.endport().gid(), group.join_state)
                   .with(Member::p_key, as_full_member(group.partition));
  if (const wire::McMemberRecord* model = broadcast_membership(group.partition)) {
    query.with(Member::q_key, model->q_key())
        .with(Member::mtu_selector, wire::Selector::exactly)
        .with(Member::mtu, model->mtu())
        .with(Member::traffic_class, model->traffic_class())
        .with(Member::rate_selector, wire::Selector::exactly)
        .with(Member::rate, model->rate())
        .with(Member::sl, model->sl())
        .with(Member::flow_label, model->flow_label())
        .with(Member::hop_limit, model->hop_limit());
  }
  group.transaction = last_transaction_ + 1;
  ask(wire::Method::set, wire::McMemberRecord::kId, query.mask, query.record.bytes, kGroupTimeout,
      [this, mgid, transaction = group.transaction](const Result<wire::ByteSpan>& answer) {
        on_join_answer(mgid, transaction, answer);
      });
}

void LinuxHost::on_join_answer(const Gid& mgid, std::uint32_t transaction,
                               const Result<wire::ByteSpan>& answer) {
  const auto found = groups_.find(mgid);
  if (found == groups_.end() || found->second.transaction != transaction) return;
  Group& group = found->second;
  group.transaction = 0;
  if (answer) {
    group.membership = wire::decode<wire::McMemberRecord>(*answer);
    group.failure.reset();
  } else {
    group.failure = answer.error();
    group.next_attempt = scheduler_.now() + group.backoff;
    group.backoff = std::min(2 * group.backoff, kLongestBackoff);
  }
  review_at(scheduler_.now());
  if (answer) groups_.merge(wanted_groups());
}

void LinuxHost::send_leave(const Gid& mgid, std::uint8_t join_state, unsigned repeats) {
  const auto query = membership_query(mgid, layer_.endport().gid(), join_state);
  leaving_.insert(mgid);
  ask(wire::Method::remove, wire::McMemberRecord::kId, query.mask, query.record.bytes,
      kGroupTimeout, [this, mgid, join_state, repeats](const Result<wire::ByteSpan>& answer) {
        leaving_.extract(mgid);
        if (groups_.contains(mgid)) {
          review_at(scheduler_.now());
        } else if (!answer && repeats > 0 && is_up_) {
          send_leave(mgid, join_state, repeats - 1);
        }
      });
}

void LinuxHost::fetch_class_port_info(unsigned repeats) {
  ask(wire::Method::get, wire::ClassPortInfo::kId, 0, {}, kGroupTimeout,
      [this, repeats](const Result<wire::ByteSpan>& answer) {
        if (answer || repeats == 0 || !is_up_) return;
        class_port_info_timer_.start(1s, [this, repeats] { fetch_class_port_info(repeats - 1); });
      });
}

void LinuxHost::resolve_neighbours() {
  const DevicePort& port = layer_.endport();
  if (!broadcast_membership(port.p_key_at(0))) return;
  for (Neighbour& neighbour : neighbours_) {
    if (neighbour.asked || neighbour.resolved) continue;
    if (neighbour.next_attempt > scheduler_.now()) {
      review_at(neighbour.next_attempt);
      continue;
    }
    neighbour.asked = true;
    resolve({port.info.gid_prefix(), neighbour.guid}, port.p_key_at(0), Resolver::ipoib,
            [this, &neighbour](const Result<wire::PathRecord>& path) {
              neighbour = {neighbour.guid, false, path.has_value(),
                           scheduler_.now() + kLongestBackoff};
              if (!path) review_at(neighbour.next_attempt);
            });
  }
}

void LinuxHost::ask(wire::Method method, wire::AttributeId attribute, std::uint64_t mask,
                    wire::ByteSpan record, Duration timeout, Answer answer) {
  const DevicePort& port = layer_.endport();
  const PKey p_key =
      port.p_key_admitting(as_full_member(kDefaultPartition)).value_or(port.p_key_at(0));
  mad::Message query = mad::make_request(
      {.remote_lid = port.info.master_sm_lid(), .p_key = p_key, .sl = port.info.master_sm_sl()},
      method, attribute);
  if (port.function && port.function->needs_grh())
    query.address.global = {.remote_gid = {port.info.gid_prefix(), wire::kSaGuid}};
  query.header.set_base_version(wire::kBaseVersion);
  query.header.set_mgmt_class(wire::MgmtClass::sa);
  query.header.set_class_version(wire::kSaClassVersion);
  query.header.set_transaction_id(++last_transaction_);
  wire::SaHeader sa_header;
  sa_header.set_component_mask(mask);
  query.set_class_header(sa_header);

  std::array<std::uint8_t, wire::kMadSize> bytes{};
  mad::encode_headers(query, bytes);
  std::ranges::copy(record, &bytes[wire::layout_of(wire::MgmtClass::sa).data_offset]);
  answers_[last_transaction_] = std::move(answer);
  const Result<void> sent =
      layer_.send(agent_, query.address, bytes, {timeout / kQueryRetries, kQueryRetries});
  if (!sent) complete(last_transaction_, fail(sent));
}

void LinuxHost::complete(std::uint64_t transaction_id, const Result<wire::ByteSpan>& result) {
  const auto answer = answers_.extract(static_cast<std::uint32_t>(transaction_id));
  if (answer) answer.mapped()(result);
}

}  // namespace weft::sim

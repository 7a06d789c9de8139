#include "weft/sm/apply/port_writer.hpp"

#include <memory>
#include <optional>

#include "weft/base/text.hpp"
#include "weft/sm/apply/port_settings.hpp"

namespace weft::sm {
namespace {

using fabric::Extra;
using wire::PortInfo;
using wire::PortState;

// Each wait is twice as long as the last, so a link gets half a second in all.
constexpr Duration kFirstWaitForLink = std::chrono::microseconds(500);
constexpr unsigned kMostWaitsForLink = 10;

bool is_refusal(const mad::Failure& failure) {
  return failure.kind == mad::Failure::Kind::bad_status;
}

/// It lives as long as the callbacks of its SMPs.
class PortWriter : public std::enable_shared_from_this<PortWriter> {
 public:
  using Done = std::function<void(const PortInfo&)>;

  PortWriter(Programming& job, PortRef ref, const PortInfo& wanted, Done on_done)
      : job_(job), ref_(ref), wanted_(wanted), on_done_(std::move(on_done)) {}

  void send() {
    PortInfo sent = wanted_;
    for (const Extra extra : kExtrasOfPortInfo) {
      if (is_bare_) sent = without(extra, sent, before(), ref_);
    }
    job_.courier.set(job_.agent_of(ref_), modifier(), sent,
                     [self = shared_from_this()](const auto& reply) {
                       reply ? self->judge(*reply, {}) : self->on_failure(reply.error());
                     });
  }

 private:
  const PortInfo& before() const { return job_.inventory.port(ref_).info; }
  std::uint32_t modifier() const {
    return is_bare_ ? job_.inventory.modifier_to_get(ref_) : set_modifier(job_.inventory, ref_);
  }

  // A Set whose reply was lost is repeated, and a port refuses to enter the state that it is in.
  // So the failure of a change of state is settled by asking the port.
  void on_failure(const mad::Failure& failure) {
    if (wanted_.state() != PortState::no_change) return read(failure);
    if (!is_refusal(failure) || std::exchange(is_bare_, true)) return fail(failure);
    send();
  }

  void read(const std::optional<mad::Failure>& failure) {
    job_.courier.get<PortInfo>(job_.agent_of(ref_), job_.inventory.modifier_to_get(ref_),
                               [self = shared_from_this(), failure](const auto& reply) {
                                 reply ? self->judge(*reply, failure)
                                       : self->fail(failure.value_or(reply.error()));
                               });
  }

  /// `failure` is that of the last Set.
  void judge(const PortInfo& reply, const std::optional<mad::Failure>& failure) {
    const PortInfo now = job_.inventory.understood(ref_, reply);
    if (took_effect(now) && !(failure && is_going_down() && changes_link(now, wanted_)))
      return is_bare_ ? try_extras(now, 0) : on_done_(now);

    const bool is_as_before = now.state() == before().state();
    const bool may_wait = waits_ < kMostWaitsForLink && (!failure || is_refusal(*failure));
    if (may_wait && now.state() == PortState::down && was_taken_down()) return wait_and_repeat();
    if (failure && is_refusal(*failure) && is_as_before && !std::exchange(is_bare_, true))
      return send();
    if (may_wait && is_as_before && wanted_.state() != PortState::no_change &&
        (failure || is_addressed(now)))
      return wait_and_repeat(!failure && is_going_down());
    failure ? fail(*failure) : job_.fail(ref_, "its PortInfo", "the port ignored it");
  }

  bool is_going_down() const { return wanted_.state() == PortState::down; }

  bool is_addressed(const PortInfo& now) const {
    return job_.inventory.endport_of(ref_) != ref_ ||
           (now.lid() == wanted_.lid() && now.master_sm_lid() == wanted_.master_sm_lid());
  }

  /// Whether the port holds what the fabric cannot work without.
  bool took_effect(const PortInfo& now) const {
    return is_addressed(now) && now.state() >= wanted_.state() &&
           now.state() <= (is_going_down() ? PortState::init : PortState::active);
  }

  bool was_taken_down() const {
    return job_.taken_down.contains(cable_of(job_.topology(), ref_, job_.inventory.peer(ref_)));
  }

  void wait_and_repeat(bool only_reads = false) {
    job_.courier.after(
        kFirstWaitForLink * (1U << waits_++),
        [self = shared_from_this(), only_reads] { only_reads ? self->read({}) : self->send(); });
  }

  void try_extras(const PortInfo& now, std::size_t next) {
    PortInfo sent = neutral(now);
    // Its link is on its way down. The Set that arms it will find out.
    if (is_going_down()) return on_done_(now);
    for (; next < kExtrasOfPortInfo.size(); ++next) {
      const Extra extra = kExtrasOfPortInfo[next];
      if (extra == Extra::extended_modifier) {
        if (set_modifier(job_.inventory, ref_) != modifier()) break;
        continue;
      }
      const PortInfo lacking = without(extra, wanted_, now, ref_);
      if (lacking == wanted_) continue;
      // The bits in which the two differ are those of this setting.
      for (std::size_t i = 0; i < PortInfo::kSize; ++i)
        sent.bytes[i] ^= lacking.bytes[i] ^ wanted_.bytes[i];
      break;
    }
    if (next == kExtrasOfPortInfo.size()) return on_done_(now);
    job_.courier.set(job_.agent_of(ref_), set_modifier(job_.inventory, ref_), sent,
                     [self = shared_from_this(), now, next](const auto& reply) {
                       self->on_extra(reply, now, next);
                     });
  }

  void on_extra(const mad::Reply<PortInfo>& reply, const PortInfo& last, std::size_t index) {
    if (reply) return try_extras(job_.inventory.understood(ref_, *reply), index + 1);
    if (!is_refusal(reply.error())) return fail(reply.error());
    const Extra extra = kExtrasOfPortInfo[index];
    const bool is_of_node = extra == Extra::extended_modifier;
    job_.inventory.edit(is_of_node ? job_.inventory.endport_of(ref_) : ref_).note_refusal(extra);
    try_extras(last, index + 1);
  }

  void fail(const mad::Failure& failure) {
    job_.fail(ref_,
              wanted_.state() != PortState::no_change
                  ? fmt::format("its state to {}", name_of(wanted_.state()))
                  : "its PortInfo",
              failure);
  }

  Programming& job_;
  PortRef ref_;
  PortInfo wanted_;
  Done on_done_;
  bool is_bare_ = false;  // of optional settings
  unsigned waits_ = 0;
};

}  // namespace

void write_port_info(Programming& job, PortRef ref, const PortInfo& wanted,
                     std::function<void(const PortInfo&)> on_done) {
  std::make_shared<PortWriter>(job, ref, wanted, std::move(on_done))->send();
}

}  // namespace weft::sm

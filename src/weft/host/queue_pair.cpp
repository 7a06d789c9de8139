#include "weft/host/queue_pair.hpp"

#include <cerrno>
#include <deque>
#include <vector>

#include "weft/base/text.hpp"
#include "weft/host/verbs_device.hpp"

namespace weft::host {
namespace {

/// Every received datagram starts with room for a GRH.
constexpr std::size_t kGrhRoom = 40;
constexpr std::size_t kMostWaitingDatagrams = 16384;

#define WEFT_GRH(F)                    \
  F(traffic_class, std::uint8_t, 4, 8) \
  F(flow_label, std::uint32_t, 12, 20) \
  F(source, Gid, 64, 128)              \
  F(destination, Gid, 192, 128)

struct Grh : wire::Layout<kGrhRoom> {
  WEFT_FIELDS(Grh, WEFT_GRH)
};

/// One registered buffer is cut into slots: `depth` for receiving, then `depth` for sending.
/// A work request's ID is its slot.
class OpenQueuePair final : public QueuePair {
 public:
  OpenQueuePair(EventLoop& loop, VerbsDevice device, const QueuePairOptions& options,
                OnDatagram on_datagram)
      : device_(std::move(device)),
        options_(options),
        on_datagram_(std::move(on_datagram)),
        buffer_(2 * std::size_t{options.depth} * slot_size()),
        handles_(options.depth),
        next_look_(loop) {}

  Result<void> create(EventLoop& loop);

  std::uint32_t number() const override { return queue_pair_->qp_num; }
  std::size_t max_datagram_size() const override { return device_.mtu(); }
  mad::PortStatus status() const override {
    return read_port_status(device_.port().name()).value_or(mad::PortStatus{});
  }
  Result<void> send(const mad::Address& to, wire::ByteSpan data) override;
  Result<void> set_keys(PKey p_key, std::uint32_t q_key) override;

 private:
  std::size_t slot_size() const { return kGrhRoom + device_.mtu(); }
  std::uint8_t* slot(std::size_t index) { return &buffer_[index * slot_size()]; }
  ibv_sge piece(std::size_t index, std::size_t size) {
    return {reinterpret_cast<std::uintptr_t>(slot(index)), static_cast<std::uint32_t>(size),
            region_->lkey};
  }

  Result<void> start(PKey p_key, std::uint32_t q_key);
  int post_receive(std::size_t index);
  Result<void> post_send(const mad::Address& to, wire::ByteSpan data);
  void on_event();
  void poll();
  void on_received(const ibv_wc& completion);
  void on_sent(const ibv_wc& completion);

  // In the order of creation.
  VerbsDevice device_;
  QueuePairOptions options_;
  OnDatagram on_datagram_;
  std::vector<std::uint8_t> buffer_;
  std::vector<std::shared_ptr<ibv_ah>> handles_;  // by sending slot
  VerbsObject<ibv_mr, ibv_dereg_mr> region_;
  VerbsObject<ibv_comp_channel, ibv_destroy_comp_channel> channel_;
  VerbsObject<ibv_cq, ibv_destroy_cq> completions_;
  VerbsObject<ibv_qp, ibv_destroy_qp> queue_pair_;
  std::unique_ptr<EventLoop::Watch> watch_;
  mad::Timer next_look_;
  std::uint64_t restarts_ = 0;  // each posts every receiving slot anew
  std::vector<std::size_t> free_slots_;
  std::deque<std::pair<mad::Address, std::vector<std::uint8_t>>> waiting_;
};

Result<void> OpenQueuePair::create(EventLoop& loop) {
  region_.reset(ibv_reg_mr(device_.domain(), buffer_.data(), buffer_.size(),
                           unsigned{IBV_ACCESS_LOCAL_WRITE}));
  if (!region_) return device_.failure("register memory (see 'ulimit -l')", errno);
  channel_.reset(ibv_create_comp_channel(device_.context()));
  if (!channel_) return device_.failure("make a completion channel", errno);
  completions_.reset(ibv_create_cq(device_.context(), static_cast<int>(2 * options_.depth), nullptr,
                                   channel_.get(), 0));
  if (!completions_) return device_.failure("make a completion queue", errno);
  ibv_qp_init_attr wanted{.send_cq = completions_.get(),
                          .recv_cq = completions_.get(),
                          .cap = {.max_send_wr = options_.depth,
                                  .max_recv_wr = options_.depth,
                                  .max_send_sge = 1,
                                  .max_recv_sge = 1},
                          .qp_type = IBV_QPT_UD,
                          .sq_sig_all = 1};
  queue_pair_.reset(ibv_create_qp(device_.domain(), &wanted));
  if (!queue_pair_) return device_.failure("make a queue pair", errno);

  auto watch = loop.watch(channel_->fd, [this](EventLoop::Readiness) { on_event(); });
  if (!watch) return fail(watch);
  watch_ = std::move(*watch);
  ibv_req_notify_cq(completions_.get(), 0);
  return start(options_.p_key, options_.q_key);
}

/// Takes the queue pair from any state, through Reset, to Ready to Send.
Result<void> OpenQueuePair::start(PKey p_key, std::uint32_t q_key) {
  const LocalPort port =
      read_local_port(device_.port().device, device_.port().status.number).value_or(device_.port());
  const auto index = p_key_index(port.p_keys, p_key);
  if (!index) return fail("{} is not in partition {}", to_string(port), partition_of(p_key));

  const auto enter = [&](ibv_qp_state state, int also) {
    ibv_qp_attr attributes{
        .qp_state = state, .qkey = q_key, .pkey_index = *index, .port_num = port.status.number};
    return ibv_modify_qp(queue_pair_.get(), &attributes, IBV_QP_STATE | also);
  };
  int error = enter(IBV_QPS_RESET, 0);
  for (ibv_wc stale{}; ibv_poll_cq(completions_.get(), 1, &stale) > 0;) continue;
  if (error == 0) error = enter(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
  free_slots_.clear();
  for (std::size_t i = 0; i < options_.depth && error == 0; ++i) {
    free_slots_.push_back(options_.depth + i);
    error = post_receive(i);
  }
  if (error == 0) error = enter(IBV_QPS_RTR, 0);
  if (error == 0) error = enter(IBV_QPS_RTS, IBV_QP_SQ_PSN);
  if (error != 0) return device_.failure("start the queue pair", error);
  options_.p_key = p_key;
  options_.q_key = q_key;
  ++restarts_;
  waiting_.clear();
  return {};
}

Result<void> OpenQueuePair::set_keys(PKey p_key, std::uint32_t q_key) {
  if (partition_of(p_key) != partition_of(options_.p_key)) return start(p_key, q_key);
  ibv_qp_attr attributes{.qp_state = IBV_QPS_RTS, .qkey = q_key};
  if (const int error = ibv_modify_qp(queue_pair_.get(), &attributes, IBV_QP_STATE | IBV_QP_QKEY)) {
    return device_.failure("set the Q_Key", error);
  }
  options_.q_key = q_key;
  return {};
}

int OpenQueuePair::post_receive(std::size_t index) {
  ibv_sge whole = piece(index, slot_size());
  ibv_recv_wr request{.wr_id = index, .sg_list = &whole, .num_sge = 1};
  ibv_recv_wr* refused = nullptr;
  return ibv_post_recv(queue_pair_.get(), &request, &refused);
}

Result<void> OpenQueuePair::send(const mad::Address& to, wire::ByteSpan data) {
  if (data.size() > device_.mtu()) {
    return fail("{} bytes exceed the MTU of {}", data.size(), device_.mtu());
  }
  if (!free_slots_.empty()) return post_send(to, data);
  if (waiting_.size() == kMostWaitingDatagrams) return fail("the send queue is full");
  waiting_.emplace_back(to, std::vector(data.begin(), data.end()));
  return {};
}

Result<void> OpenQueuePair::post_send(const mad::Address& to, wire::ByteSpan data) {
  auto handle = device_.handle_for(to);
  if (!handle) return fail(handle);
  const std::size_t index = free_slots_.back();
  std::copy(data.begin(), data.end(), slot(index));
  ibv_sge filled = piece(index, data.size());
  // To some adapters a length of 0 means 2 GiB.
  ibv_send_wr request{
      .wr_id = index, .sg_list = &filled, .num_sge = data.empty() ? 0 : 1, .opcode = IBV_WR_SEND};
  request.wr.ud = {handle->get(), to.remote_qp, to.q_key};
  ibv_send_wr* refused = nullptr;
  if (const int error = ibv_post_send(queue_pair_.get(), &request, &refused)) {
    return device_.failure("send", error);
  }
  handles_[index - options_.depth] = std::move(*handle);
  free_slots_.pop_back();
  return {};
}

void OpenQueuePair::on_event() {
  ibv_cq* queue = nullptr;
  void* context = nullptr;
  if (ibv_get_cq_event(channel_.get(), &queue, &context) == 0) ibv_ack_cq_events(queue, 1);
  ibv_req_notify_cq(completions_.get(), 0);
  poll();
}

void OpenQueuePair::poll() {
  ibv_wc completion{};
  for (std::size_t count = 0; count < options_.depth; ++count) {
    if (ibv_poll_cq(completions_.get(), 1, &completion) <= 0) return;
    completion.wr_id < options_.depth ? on_received(completion) : on_sent(completion);
  }
  next_look_.start({}, [this] { poll(); });
}

void OpenQueuePair::on_received(const ibv_wc& completion) {
  if (completion.status == IBV_WC_WR_FLUSH_ERR) return;  // the queue pair has failed
  const std::uint64_t restarts = restarts_;
  if (completion.status == IBV_WC_SUCCESS && completion.byte_len >= kGrhRoom) {
    const wire::ByteSpan bytes(slot(completion.wr_id), completion.byte_len);
    mad::Address from{.remote_lid = Lid(completion.slid),
                      .remote_qp = completion.src_qp,
                      .q_key = options_.q_key,
                      .p_key = options_.p_key,
                      .sl = completion.sl};
    if (completion.dlid_path_bits != 0) {
      from.local_lid = Lid(device_.port().status.lid.value | completion.dlid_path_bits);
    }
    if ((completion.wc_flags & IBV_WC_GRH) != 0) {
      const auto grh = wire::decode<Grh>(bytes);
      from.global =
          mad::GlobalRoute{grh.source(), grh.destination(), grh.flow_label(), grh.traffic_class()};
    }
    on_datagram_(from, bytes.subspan(kGrhRoom));
  }
  if (restarts == restarts_) post_receive(completion.wr_id);
}

void OpenQueuePair::on_sent(const ibv_wc& completion) {
  handles_[completion.wr_id - options_.depth].reset();
  free_slots_.push_back(completion.wr_id);
  if (completion.status != IBV_WC_SUCCESS) {
    // A failed send halts the send queue. The datagram counts as lost.
    static_cast<void>(set_keys(options_.p_key, options_.q_key));
  }
  while (!waiting_.empty() && !free_slots_.empty()) {
    static_cast<void>(post_send(waiting_.front().first, waiting_.front().second));
    waiting_.pop_front();
  }
}

}  // namespace

Result<std::unique_ptr<QueuePair>> QueuePair::open(EventLoop& loop, const QueuePairOptions& options,
                                                   OnDatagram on_datagram) {
  constexpr std::uint32_t kMostDepth = 1U << 16U;
  if (options.depth == 0 || options.depth > kMostDepth) {
    return fail("the depth of a queue pair must be 1 to {}", kMostDepth);
  }
  auto device = VerbsDevice::open(options.port);
  if (!device) return fail(device);
  auto queue_pair =
      std::make_unique<OpenQueuePair>(loop, std::move(*device), options, std::move(on_datagram));
  if (const auto created = queue_pair->create(loop); !created) return fail(created);
  return queue_pair;
}

}  // namespace weft::host

#pragma once

#include "weft/base/lifetime.hpp"
#include "weft/host/umad_buffer.hpp"
#include "weft/host/umad_watcher.hpp"

namespace weft::host {

/// Reads one libibumad descriptor on the loop, with as few wake-ups as it can.
class UmadReader {
 public:
  class Owner {
   public:
    virtual void on_read(int descriptor, const ib_user_mad_t& header, wire::ByteSpan packet) = 0;
    /// The device was removed, and the reader has stopped.
    virtual void on_removal() = 0;
    /// Whether the next packet is likely enough to hold up the loop for a moment.
    virtual bool is_worth_waiting() const = 0;

   protected:
    ~Owner() = default;
  };

  UmadReader(EventLoop& loop, int descriptor, Owner& owner);

  void expect_response() { ++awaited_; }
  /// An estimate, for pacing only.
  std::size_t awaited() const { return awaited_; }

 private:
  int read_packet(int& length);
  void receive();
  void wait_when_idle();

  EventLoop& loop_;
  int descriptor_;
  Owner& owner_;
  Lifetime lifetime_;
  std::size_t awaited_ = 0;
  bool will_wait_ = false;
  UmadBuffer incoming_;
  mad::Timer next_look_;
  UmadWatcher watcher_;
};

}  // namespace weft::host

#pragma once

#include <memory>
#include <utility>

namespace weft {

/// A member of an object whose callbacks may come after it has been destroyed.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  /// It expires with this.
  std::weak_ptr<bool> watch() const { return alive_; }

  /// `callback`, but it does nothing once this is gone.
  template <class Callback>
  auto guard(Callback callback) const {
    return [callback = std::move(callback), alive = watch()](auto&&... arguments) {
      if (!alive.expired()) callback(std::forward<decltype(arguments)>(arguments)...);
    };
  }

 private:
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace weft

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

namespace weft {

/// A list whose copies share every item that neither has edited. So a copy is cheap, another thread
/// may read it while this one goes on editing, and two copies can tell quickly where they differ.
template <class T>
class Versioned {
 public:
  class Iterator {
   public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const Versioned* list, std::size_t index) : list_(list), index_(index) {}

    const T& operator*() const { return (*list_)[index_]; }
    Iterator& operator++() { return ++index_, *this; }
    Iterator operator++(int) { return {list_, index_++}; }
    friend bool operator==(Iterator, Iterator) = default;

   private:
    const Versioned* list_ = nullptr;
    std::size_t index_ = 0;
  };

  Versioned() = default;
  Versioned(const Versioned& other) : pages_(other.pages_), size_(other.size_) {
    other.edition_ = next_edition();
  }
  Versioned(Versioned&& other) noexcept { *this = std::move(other); }
  Versioned& operator=(const Versioned& other) { return *this = Versioned(other); }
  Versioned& operator=(Versioned&& other) noexcept {
    pages_ = std::exchange(other.pages_, {});
    size_ = std::exchange(other.size_, 0);
    edition_ = other.edition_.exchange(next_edition());
    return *this;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size_}; }

  /// Valid until that item is edited.
  const T& operator[](std::size_t index) const { return item(index)->value; }

  /// Valid until the list is copied.
  T& edit(std::size_t index) {
    if (item(index)->edition == edition_) return item(index)->value;
    return own(own(pages_[index / kPageSize])[index % kPageSize]);
  }

  void push_back(T value) {
    if (size_ % kPageSize == 0) pages_.push_back(std::make_shared<Stamped<Page>>());
    own(pages_.back())[size_++ % kPageSize] =
        std::make_shared<Stamped<T>>(Stamped<T>{edition_, std::move(value)});
  }

  /// The indices, in order, of the items that both have and no longer share.
  std::vector<std::uint32_t> edited_since(const Versioned& other) const {
    std::vector<std::uint32_t> edited;
    const std::size_t common = std::min(size_, other.size_);
    for (std::size_t first = 0; first < common; first += kPageSize) {
      if (pages_[first / kPageSize] == other.pages_[first / kPageSize]) continue;
      for (std::size_t index = first; index < std::min(first + kPageSize, common); ++index) {
        if (item(index) != other.item(index)) edited.push_back(index);
      }
    }
    return edited;
  }

 private:
  static constexpr std::size_t kPageSize = 64;

  /// Only the list that has this edition may change the value. A list that is copied gets a new
  /// one.
  template <class Value>
  struct Stamped {
    std::uint64_t edition = 0;
    Value value;
  };
  using Page = std::array<std::shared_ptr<Stamped<T>>, kPageSize>;

  static std::uint64_t next_edition() {
    static std::atomic<std::uint64_t> last = 0;
    return ++last;
  }

  Stamped<T>* item(std::size_t index) const {
    return pages_[index / kPageSize]->value[index % kPageSize].get();
  }

  template <class Value>
  Value& own(std::shared_ptr<Stamped<Value>>& shared) {
    if (shared->edition != edition_)
      shared = std::make_shared<Stamped<Value>>(Stamped<Value>{edition_, shared->value});
    return shared->value;
  }

  std::vector<std::shared_ptr<Stamped<Page>>> pages_;
  std::size_t size_ = 0;
  mutable std::atomic<std::uint64_t> edition_ = next_edition();
};

}  // namespace weft

#pragma once

#include <dlfcn.h>

#include <cerrno>

/// Defines the function that replaces the C library's `symbol`. It has another name in C++, so
/// that it need not match how this release of the C library declares the original.
#define WEFT_REPLACE(Return, symbol, parameters)               \
  extern "C" Return shim_##symbol parameters __asm__(#symbol); \
  extern "C" Return shim_##symbol parameters

/// Also exports the replacement of `symbol` as `other`.
#define WEFT_ALSO_AS(symbol, other) __asm__(".globl " #other "\n.set " #other ", " #symbol)

/// The function that the program would have called, as a pointer of type `Type`.
#define WEFT_NEXT_AS(Type, symbol)                                              \
  ([] {                                                                         \
    static const auto next = reinterpret_cast<Type>(dlsym(RTLD_NEXT, #symbol)); \
    return next;                                                                \
  }())
#define WEFT_NEXT(symbol) WEFT_NEXT_AS(decltype(&shim_##symbol), symbol)

namespace weft::shim {

static_assert(sizeof(long) == 8, "the functions whose names end in 64 are taken to be the same");

inline int fail_with(int error) {
  errno = error;
  return -1;
}

}  // namespace weft::shim

#pragma once

#include <optional>
#include <string>

#include "weft/follow/messages.hpp"

namespace weft::follow {

/// Shows a master that has `root` that the sender of a Hello has it too.
std::string tag_of(const Root& root, const Hello& hello, Guid master);

/// Authenticates and encrypts the messages of one session, with ChaCha20-Poly1305. Its key is new
/// with the nonce of either end, so nothing of an earlier session opens.
class Seal {
 public:
  /// A count is used once for each of these.
  enum class Use : std::uint8_t { welcome, poll, update, pull, news };

  Seal(const Root& root, const Hello& hello, Guid master, std::string_view masters_nonce);

  std::string close(Use use, std::uint64_t count, std::string_view plain) const;
  std::optional<std::string> open(Use use, std::uint64_t count, std::string_view sealed) const;

  /// The same for the whole data of an answer, which one MAD pads with zeros.
  std::string close_answer(Use use, std::uint64_t count, std::string_view plain) const {
    return state::pack(close(use, count, plain));
  }
  std::optional<std::string> open_answer(Use use, std::uint64_t count,
                                         const mad::Message& answer) const {
    return open(use, count, state::unpack<std::string_view>(data_of(answer)).value_or(""));
  }

 private:
  std::string key_;
};

}  // namespace weft::follow

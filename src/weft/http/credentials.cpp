#include "weft/http/credentials.hpp"

#include <sodium.h>

#include <algorithm>
#include <array>
#include <thread>

#include "weft/base/line_reader.hpp"
#include "weft/base/scanner.hpp"
#include "weft/state/digest.hpp"
#include "weft/state/packing.hpp"

namespace weft::http {
namespace {

constexpr std::string_view kTokenPrefix = "token:";
constexpr std::uint64_t kLargestUsersFile = 1U << 20U;
constexpr std::size_t kLongestSecret = 1024;
constexpr std::size_t kLongestUser = 64;
constexpr int kMostPenaltiesWaited = 5;

std::string hexadecimal(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) text += fmt::format("{:02x}", byte);
  return text;
}

std::string hash_of_token(std::string_view token) {
  return fmt::format("{}{}", kTokenPrefix, hexadecimal(state::digest_of(token)));
}

bool is_user_name(std::string_view name) {
  return !name.empty() && name.size() <= kLongestUser &&
         std::ranges::all_of(name, [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '@';
         });
}

Result<std::string> line_for(std::string_view user, std::string_view hash) {
  if (is_user_name(user)) return fmt::format("{} {}\n", user, hash);
  return fail("a user's name has up to {} letters, digits and \"-_.@\"", kLongestUser);
}

/// Empty if it is not Base64.
std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), 0);
  std::size_t size = 0;
  const int failure =
      sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                        text.size(), nullptr, &size, nullptr, sodium_base64_VARIANT_ORIGINAL);
  return bytes.substr(0, failure == 0 ? size : 0);
}

}  // namespace

Result<std::vector<Credential>> read_credentials(const std::string& path) {
  auto lines = LineReader::open(path, kLargestUsersFile);
  if (!lines) return fail(lines);
  std::vector<Credential> all;
  while (const auto line = lines->next()) {
    Scanner words(line->substr(0, line->find('#')));
    if (words.at_end()) continue;
    Credential credential{std::string(words.word()), std::string(words.word())};
    const bool is_token = Scanner(credential.hash).sees(kTokenPrefix) &&
                          credential.hash.size() == hash_of_token("").size();
    const bool is_password = credential.hash.starts_with(crypto_pwhash_STRPREFIX) &&
                             credential.hash.size() < crypto_pwhash_STRBYTES;
    if (!is_user_name(credential.user) || !words.at_end() || (!is_token && !is_password))
      return lines->fail("expected a name and a hash, as 'weft api-user' prints them");
    if (is_token) std::ranges::transform(credential.hash, credential.hash.begin(), to_lower);
    all.push_back(std::move(credential));
  }
  return lines->status().map([&] { return std::move(all); });
}

Result<std::string> line_for_password(std::string_view user, std::string_view password) {
  if (password.empty() || password.size() > kLongestSecret / 2)
    return fail("a password has from 1 to {} bytes", kLongestSecret / 2);
  std::array<char, crypto_pwhash_STRBYTES> hash{};
  if (sodium_init() < 0 || crypto_pwhash_str(hash.data(), password.data(), password.size(),
                                             crypto_pwhash_OPSLIMIT_INTERACTIVE,
                                             crypto_pwhash_MEMLIMIT_INTERACTIVE) != 0)
    return fail("there is not enough memory to hash a password");
  return line_for(user, hash.data());
}

Result<std::string> line_for_token(std::string_view user, std::string_view token) {
  return line_for(user, hash_of_token(token));
}

std::string make_token() { return hexadecimal(state::random_bytes(state::kDigestBytes)); }

// UFM's clients send a token just as a password's Base64, after "Basic".
std::string Doorkeeper::find_user(std::span<const Credential> users, std::string_view secret) {
  const std::string token = hash_of_token(secret);
  const std::string pair = from_base64(secret);
  for (const auto& [user, hash] : users) {
    if (state::are_same_secret(hash, token)) return user;
    if (hash.starts_with(kTokenPrefix) || !pair.starts_with(user + ':')) continue;
    const std::string_view password = std::string_view(pair).substr(user.size() + 1);
    const std::string memo = state::digest_of(state::pack(hash, password));
    if (verified_.contains(memo) ||
        crypto_pwhash_str_verify(hash.c_str(), password.data(), password.size()) == 0) {
      verified_.insert(memo);
      return user;
    }
  }
  return {};
}

// Right guesses wait their turn too, or a quick answer would tell them apart.
Doorkeeper::Verdict Doorkeeper::admit(std::string_view authorization, const std::string& address) {
  Scanner words(authorization);
  if (!(words.take("Basic ") || words.take("Bearer ")) || words.rest().size() > kLongestSecret)
    return {};
  const Clock::time_point deadline = Clock::now() + kMostPenaltiesWaited * penalty_;
  for (;;) {
    std::unique_lock lock(mutex_);
    const auto users = path_.empty() ? std::vector<Credential>() : read_credentials(path_);
    const std::string fault = users ? "" : users.error().message;
    if (std::exchange(last_fault_, fault) != fault && !users) on_fault_(fault);
    if (!users) return {.is_out_of_order = true};
    std::erase_if(barred_until_, [](const auto& each) { return each.second <= Clock::now(); });
    const bool is_its_turn = !barred_until_.contains(address);
    if (std::string user = is_its_turn ? find_user(*users, words.rest()) : ""; !user.empty())
      return {std::move(user)};
    const Clock::time_point until =
        barred_until_.try_emplace(address, Clock::now() + penalty_).first->second;
    lock.unlock();
    if (!is_its_turn && until > deadline) return {.must_wait = true};
    std::this_thread::sleep_until(until);
    if (is_its_turn) return {};
  }
}

}  // namespace weft::http

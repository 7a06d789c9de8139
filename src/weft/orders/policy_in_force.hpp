#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/policy/policy.hpp"

namespace weft::orders {

/// What a manager's files said, without the options that only concern that manager.
struct Edition {
  std::shared_ptr<const policy::Policy> policy;
  std::string checksum;
  /// Only a manager that has these partitions can work it out. Empty if they keep nobody apart,
  /// or name no port: anyone can guess such a file.
  std::string proof;
  /// When the operator last changed or reloaded the files, as the time of a Stamp. 0 if they are
  /// the first that their manager has read.
  std::uint64_t edited = 0;

  static Edition of(std::shared_ptr<const policy::Policy> policy, std::uint64_t edited);
  /// Its first 32 bits, for people.
  std::uint32_t short_checksum() const;
};

/// The files that a master last put in force. Every manager programs these, and not its own.
struct PolicyInForce : Edition {
  std::uint64_t generation = 0;
  /// What shows that a manager has had this fabric's policy: a random token, which it gets by
  /// following, and then the proofs of the last few generations, latest first.
  std::vector<std::string> proofs;

  /// `before` may be null.
  static PolicyInForce after(const PolicyInForce* before, Edition files);

  std::string pack() const;
  /// Its policy has the default value for each option that is not shared.
  static std::optional<PolicyInForce> unpack(std::string_view bytes);
};

/// `shared`, with the options that concern one manager as in `own`.
policy::Options with_own_options(policy::Options shared, const policy::Options& own);

}  // namespace weft::orders

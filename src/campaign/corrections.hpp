#pragma once

#include <span>
#include <string_view>

#include "base/job.hpp"

namespace tessera::campaign {

/// A default that a release changed. A result that an earlier release made under it is outdated.
struct Correction {
  std::string_view job;
  std::string_view version;  ///< of the release that made the change
  std::string_view reason;   ///< empty if the earlier results are as good
  /// Set where the default took another value, or where the parameter is new. A campaign that states the parameter
  /// does not rely on its default.
  std::string_view parameter{};
  /// As `to_text` gives the value that does what the earlier default did.
  std::string_view former_value{};
  /// Whether the change bears on a task at all; null if it always does.
  bool (*applies)(const Parameters&) = nullptr;
};

/// In an order that never changes.
std::span<const Correction> corrections_of(const Job& job);

/// For versions such as "0.1.0+1a2b3c4".
bool is_earlier(std::string_view version, std::string_view other);

}  // namespace tessera::campaign

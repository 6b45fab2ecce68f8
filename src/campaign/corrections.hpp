#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/job.hpp"
#include "campaign/tasks.hpp"

namespace tessera::campaign {

/// What today's default was to the release before.
enum class Earlier {
  unknown,     ///< a value or a parameter that it did not have
  by_default,  ///< its default too, with another meaning
  named        ///< a value like any other, which is in the names of its results
};

/// A default that a release changed. A result that an earlier release made under it is outdated.
struct Correction {
  std::string_view job;
  std::string_view version;  ///< of the release that made the change
  std::string_view reason;   ///< empty if the earlier results are as good
  /// Set where a value does what the earlier default did, and no earlier campaign could have had it in a name.
  std::string_view parameter{};
  /// As `to_text` gives the value that does what the earlier default did.
  std::string_view former_value{};
  /// Whether the change bears on a task at all; null if it always does.
  bool (*applies)(const Parameters&) = nullptr;
  Earlier earlier = Earlier::unknown;
};

/// In an order that never changes.
std::span<const Correction> corrections_of(const Job& job);

/// Whether the task takes today's default of the correction's parameter, under the name of one that states nothing.
bool relies_on_default(const Campaign& campaign, const Entry& entry, const Parameters& parameters,
                       const Correction& correction);

/// The corrections that a result of the task lacks, if that version made it.
std::vector<Correction> corrections_lacking(const Campaign& campaign, const Entry& entry, std::string_view version);

const Parameters& defaults_of(const Job& job);

/// For versions such as "0.1.0+1a2b3c4".
bool is_earlier(std::string_view version, std::string_view other);

}  // namespace tessera::campaign

#include "campaign/corrections.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace tessera::campaign {
namespace {

bool counts_endmembers(const Parameters& parameters) {
  return parameters.is("endmembers", "auto") && !parameters.is("stop_after", "statistics");
}

bool has_no_annotations(const Parameters& parameters) { return !parameters.find<std::string>("annotations"); }

// A job's rows stay together, and a new one goes after them: results record rows by their place.
constexpr Correction corrections[] = {
    {"unmix", "0.2.0", "endmembers = auto took the HFC count", "", "", counts_endmembers},
    {"unmix", "0.2.0", "bad pixels and bands were not screened out", "screen", "off"},
    {"stereo", "0.2.0", "the range of disparities was 64, whatever the scene", "disparities", "64"},
    {"detect", "0.2.0", "the threshold was the model's own, which is meant for AP curves", "threshold", "model",
     has_no_annotations},
    {"classify-train", "0.2.0", "fewer known images were kept than keep_known promised"},
    {"classify-train", "0.2.0", "", "keep_known", "0.99"},
    {"falls-train", "0.2.0", "the model depended on how the sensor was worn"},
    {"falls", "0.2.0", "the event rule did not use what follows a fall"},
    {"mcu", "0.2.0", "real time and battery life were not judged at the stride in use"},
    {"ipu", "0.2.0", "issue slots, registers and memories cost no area"}};

std::array<Index, 3> numbers_of_version(std::string_view version) {
  std::array<Index, 3> numbers{};
  const auto parts = split(version.substr(0, version.find('+')), '.');
  for (std::size_t i = 0; i < std::min(parts.size(), numbers.size()); ++i)
    numbers[i] = parse_integer(parts[i]).value_or(0);
  return numbers;
}

}  // namespace

std::span<const Correction> corrections_of(const Job& job) {
  const auto is_own = [&](const Correction& correction) { return correction.job == job.name; };
  const auto* first = std::ranges::find_if(corrections, is_own);
  return {first, std::find_if_not(first, std::end(corrections), is_own)};
}

bool is_earlier(std::string_view version, std::string_view other) {
  return numbers_of_version(version) < numbers_of_version(other);
}

}  // namespace tessera::campaign

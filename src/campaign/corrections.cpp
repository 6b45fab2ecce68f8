#include "campaign/corrections.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"

namespace tessera::campaign {
namespace {

bool is_unset(const Parameters& parameters, const std::string& name) { return parameters.value(name) == Value(); }

/// A campaign that names an estimator or its rates still gets that count.
bool counts_endmembers(const Parameters& parameters) {
  return parameters.is("endmembers", "auto") && !parameters.is("stop_after", "statistics") &&
         is_unset(parameters, "estimator") && is_unset(parameters, "false_alarm");
}

bool seeks_materials(const Parameters& parameters) { return !is_unset(parameters, "endmembers"); }

bool finds_range(const Parameters& parameters) { return parameters.is("disparities", "auto"); }

bool has_no_annotations(const Parameters& parameters) { return is_unset(parameters, "annotations"); }

// A job's rows stay together, and a new one goes after them: results record rows by their place.
constexpr Correction corrections[] = {
    {"unmix", "0.2.0", "endmembers = auto took the HFC count", "endmembers", "dimensionality", counts_endmembers,
     Earlier::by_default},
    {"unmix", "0.2.0", "fill, saturated pixels and bands of noise were not screened out", "screen", "off"},
    {"unmix", "0.2.0", "", "estimator", "hfc"},
    {"unmix", "0.2.0", "", "false_alarm", "0.001 0.0001 1e-05"},
    {"pool", "0.2.0", "fill, saturated pixels and bands of noise were not screened out", "screen", "off"},
    {"pool", "0.2.0", "", "estimator", "hfc"},
    {"pool", "0.2.0", "", "false_alarm", "0.001 0.0001 1e-05"},
    {"pool", "0.2.0", "materials were chosen with no regard to the ground that they explain", "prefer", "extremes",
     seeks_materials},
    {"stereo", "0.2.0", "the range of disparities was 64, unless a calibration gave one", "", "", finds_range},
    {"stereo", "0.2.0", "", "calibration_unit", "m"},
    {"detect", "0.2.0", "the threshold was the model's own, which is meant for AP curves", "threshold", "model",
     has_no_annotations},
    {"classify-train", "0.2.0", "far fewer known images were kept than the default promised", "keep_known", "0.99",
     nullptr, Earlier::named},
    {"classify-train", "0.2.0", "colour was not used", "grey", "true"},
    {"classify-train", "0.2.0", "", "validation", "0.1", nullptr, Earlier::named},
    {"falls-train", "0.2.0", "the model depended on how the sensor was worn", "frame", "sensor"},
    {"falls", "0.2.0", "the event rule did not use what follows a fall", "posture_change", "0"},
    {"mcu", "0.2.0", "real time and battery life were not judged at the stride in use"},
    {"mcu", "0.2.0", "", "posture_change", "0"},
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

const Parameters& defaults_of(const Job& job) {
  thread_local std::map<std::string, Parameters> known;
  return known.try_emplace(job.name, job.parameters).first->second;
}

bool relies_on_default(const Campaign& campaign, const Entry& entry, const Parameters& parameters,
                       const Correction& correction) {
  const std::string name(correction.parameter);
  if (parameters.value(name) != defaults_of(*campaign.job).value(name)) return false;
  if (correction.earlier == Earlier::named) return !is_stated(campaign, entry, name);
  // A sweep may come to hold the former value too, which takes the plain name.
  return correction.earlier == Earlier::by_default || !has(campaign.sweep[entry.setting], name);
}

std::vector<Correction> corrections_lacking(const Campaign& campaign, const Entry& entry, std::string_view version) {
  std::vector<Correction> lacking;
  std::optional<Parameters> parameters;
  for (const auto& row : corrections_of(*campaign.job)) {
    if (!is_earlier(version, row.version)) continue;
    if (!parameters) parameters = parameters_of(campaign, entry);
    if (!row.parameter.empty() && !relies_on_default(campaign, entry, *parameters, row)) continue;
    if (row.applies == nullptr || row.applies(*parameters)) lacking.push_back(row);
  }
  return lacking;
}

bool is_earlier(std::string_view version, std::string_view other) {
  return numbers_of_version(version) < numbers_of_version(other);
}

}  // namespace tessera::campaign

#include "io/cubes/wavelengths.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"

namespace tessera::io {
namespace {

std::string last_part(const std::string& name) {
  return std::string(trim(name.substr(name.starts_with('/') ? name.rfind('/') + 1 : 0)));
}

bool holds_any_of(const std::string& text, std::initializer_list<const char*> parts) {
  return std::ranges::any_of(parts, [&](const char* part) { return text.find(part) != std::string::npos; });
}

/// The last number in `name` that has a unit, or else one that is the whole name or stands last in brackets.
std::optional<std::pair<double, std::string>> wavelength_in_name(std::string_view name) {
  constexpr std::string_view digits = "0123456789.";
  std::optional<std::pair<double, std::string>> found;
  for (auto first = name.find_first_of(digits); first != std::string_view::npos;) {
    const auto end = std::min(name.find_first_not_of(digits, first), name.size());
    const auto rest = trim(name.substr(end));
    const std::string units(rest.substr(0, rest.find_first_of(" ()[]_:;")));
    const bool stands_alone = first == 0 ? rest.empty() : name[first - 1] == '(' && rest == ")";
    // "30 m" is the size of a pixel.
    const bool has_units = factor_to_nanometres(units).value_or(1e9) <= 1e3;
    const auto number = parse_real(name.substr(first, end - first));
    if (number && (has_units || (stands_alone && !found))) found.emplace(*number, units);
    first = name.find_first_of(digits, end);
  }
  return found;
}

}  // namespace

std::vector<std::string> words_in_name(const std::string& name) {
  std::vector<std::string> words(1);
  unsigned char before = ' ';
  for (const unsigned char byte : last_part(name)) {
    const bool belongs = std::isalnum(byte) != 0 || byte >= 0x80;
    if (!belongs || (std::isupper(byte) != 0 && std::islower(before) != 0) ||
        (std::isdigit(byte) != 0) != (std::isdigit(before) != 0))
      words.emplace_back();
    if (belongs) words.back() += static_cast<char>(std::tolower(byte));
    before = byte;
  }
  std::erase(words, "");
  return words;
}

std::optional<double> factor_to_nanometres(const std::string& units) {
  static const std::map<std::string, double> factors = {
      {"nm", 1},           {"nanometer", 1},    {"nanometre", 1},    {"um", 1e3},         {"µm", 1e3},
      {"μm", 1e3},         {"micron", 1e3},     {"micrometer", 1e3}, {"micrometre", 1e3}, {"mm", 1e6},
      {"millimeter", 1e6}, {"millimetre", 1e6}, {"cm", 1e7},         {"centimeter", 1e7}, {"centimetre", 1e7},
      {"m", 1e9},          {"meter", 1e9},      {"metre", 1e9},      {"angstrom", 0.1},   {"wavenumber", -1e7},
      {"cm-1", -1e7},      {"cm^-1", -1e7},     {"1/cm", -1e7},      {"ghz", -299792458}, {"mhz", -299792458e3}};
  auto word = lower_case(trim(units));
  if (word.ends_with('s')) word.pop_back();
  const auto found = factors.find(word);
  return found == factors.end() ? std::nullopt : std::optional(found->second);
}

std::vector<double> to_nanometres(std::vector<double> values, const std::string& units) {
  const double factor = factor_to_nanometres(units).value_or(1);
  for (double& value : values) value = factor > 0 ? factor * value : -factor / value;
  return values;
}

std::string units_in_heading(const std::string& heading) {
  if (holds_any_of(lower_case(heading), {"wavenum", "cm-1", "cm^-1", "1/cm"})) return "cm-1";
  for (const auto& word : words_in_name(heading)) {
    if (factor_to_nanometres(word).value_or(1e9) <= 1e3) return word;
  }
  return "";
}

bool names_widths(const std::string& name) {
  const auto word = lower_case(last_part(name));
  return holds_any_of(word, {"fwhm", "bandwidth", "band_width", "band width", "bandpass"}) || word == "widths";
}

bool names_wavelengths(const std::string& name) {
  const auto word = lower_case(last_part(name));
  if (names_widths(name) || holds_any_of(word, {"good", "bad", "flag", "_unit", "uncert", "bnds", "bounds"}))
    return false;
  const auto words = words_in_name(name);
  const auto is_short_form = [](const std::string& part) {
    return part == "wl" || part == "wav" || part == "wave" || part == "waves" || part == "wls";
  };
  return holds_any_of(word, {"wavelen", "wave len", "wavenum", "wvl", "band_cent", "band cent"}) ||
         word.starts_with("lambda") || factor_to_nanometres(word).value_or(1e9) <= 1e3 ||
         (!words.empty() && is_short_form(words[0]) &&
          (words.size() == 1 || (words.size() == 2 && factor_to_nanometres(words[1]))));
}

BandList wavelengths_in_names(const std::vector<std::string>& names) {
  BandList list;
  for (const auto& name : names) {
    const auto found = wavelength_in_name(trim(name));
    if (!found || (!list.wavelengths.empty() && lower_case(found->second) != list.units)) return {};
    list.wavelengths.push_back(found->first);
    list.units = lower_case(found->second);
  }
  // Whole numbers with no unit may only number the bands that were kept.
  const auto is_whole = [](double value) { return value == std::trunc(value); };
  const bool may_number = std::ranges::all_of(list.wavelengths, is_whole) &&
                          std::ranges::any_of(list.wavelengths, [](double value) { return value < 300; });
  return list.units.empty() && (may_number || !is_mostly_monotonic(list.wavelengths)) ? BandList{} : list;
}

bool counts_up(std::span<const double> values) {
  const auto skips = [](double value, double next) { return next != value + 1; };
  return values.size() > 2 && (values[0] == 0 || values[0] == 1) &&
         std::ranges::adjacent_find(values, skips) == values.end();
}

bool is_mostly_monotonic(std::span<const double> values) {
  std::size_t rises = 0;
  std::size_t falls = 0;
  for (std::size_t i = 1; i < values.size(); ++i) {
    rises += values[i] > values[i - 1] ? 1 : 0;
    falls += values[i] < values[i - 1] ? 1 : 0;
  }
  return values.size() >= 2 && 100 * std::max(rises, falls) >= 97 * (values.size() - 1);
}

bool is_wavelength_grid(std::span<const double> values) {
  if (values.size() < 8 || !is_mostly_monotonic(values) || counts_up(values)) return false;
  if (!std::ranges::all_of(values, [](double value) { return value > 0.1 && value < 1e6; })) return false;
  // Each step is held against the next, since a prism's bands widen slowly, and bad bands leave gaps.
  std::size_t even = 0;
  for (std::size_t i = 2; i < values.size(); ++i) {
    const double step = values[i] - values[i - 1];
    even += std::abs(step - (values[i - 1] - values[i - 2])) <= 0.21 * std::abs(step) ? 1 : 0;
  }
  return 10 * even >= 8 * (values.size() - 2) && std::ranges::max(values) > 1;
}

void set_wavelengths(CubeFile& file, std::vector<double> values, const std::string& units, std::vector<double> widths) {
  auto& cube = file.cube;
  if (std::ssize(values) != cube.layout.bands) {
    file.warnings.push_back(fmt::format("the file lists {} wavelengths for {} bands, so they are left out",
                                        values.size(), cube.layout.bands));
    return;
  }
  const auto factor = factor_to_nanometres(units);
  const auto is_number = [](double value) { return value >= 0 && value < 1e15; };
  const bool are_all_alike = values.size() > 1 && std::ranges::min(values) == std::ranges::max(values);
  if (!std::ranges::all_of(values, is_number) || are_all_alike || (!factor && counts_up(values))) return;
  if (widths.size() != values.size() || !std::ranges::all_of(widths, is_number) || std::ranges::max(widths) == 0)
    widths.clear();
  const auto converted = to_nanometres(values, units);
  if (!std::ranges::all_of(converted, is_number)) return;
  // A band's width is the same share of its centre in any unit.
  for (std::size_t band = 0; factor && band < widths.size(); ++band)
    widths[band] *= *factor > 0 ? *factor : converted[band] / values[band];
  cube.wavelength_units = factor ? "nm" : "unknown";
  cube.wavelengths = converted;
  cube.widths = std::move(widths);
}

}  // namespace tessera::io

#include "io/spectra/instrument_files.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/cubes/wavelengths.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {
namespace {

/// Lines of "key: value" or "key= value", and then rows of numbers that begin with a wavelength.
class InstrumentText {
 public:
  InstrumentText(std::string_view text, const Path& path) : lines_(split_lines(text)), path_(path) {}

  [[nodiscard]] std::optional<Index> line_of_key(std::string_view key) const {
    constexpr Index max_header_lines = 200;
    for (Index line = 0; line < std::min(max_header_lines, std::ssize(lines_)); ++line) {
      const auto end = lines_[line].find_first_of(":=");
      if (end != std::string_view::npos && lower_case(trim(lines_[line].substr(0, end))) == key) return line;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string value_of(std::string_view key) const {
    const auto line = line_of_key(key);
    if (!line) return "";
    const auto value = trim(lines_[*line].substr(lines_[*line].find_first_of(":=") + 1));
    require_utf8(value, path_, *line + 1);
    return std::string(value);
  }

  [[nodiscard]] std::string_view line(Index number) const { return number < std::ssize(lines_) ? lines_[number] : ""; }

  /// Takes `column` of the rows of numbers after line `after`.
  [[nodiscard]] Spectra spectrum(Index after, Index column, double divisor) const {
    std::vector<double> wavelengths;
    std::vector<double> values;
    std::size_t width = 0;
    for (Index line = after + 1; line < std::ssize(lines_); ++line) {
      const auto row = numbers_in_line(lines_[line]);
      if (trim(lines_[line]).empty() || (width == 0 && row.size() < 2)) continue;
      if (width == 0) width = row.size();
      if (row.size() != width || column >= std::ssize(row)) {
        throw InputError(fmt::format("{}: line {}: should hold {} numbers", path_.string(), line + 1,
                                     std::max<Index>(static_cast<Index>(width), column + 1)));
      }
      wavelengths.push_back(row.front());
      values.push_back(row[column] / divisor);
    }
    if (values.empty()) throw InputError(fmt::format("{}: holds no spectrum below its header", path_.string()));
    Spectra spectra{Matrix(1, std::ssize(values)), {path_.stem()}, std::move(wavelengths)};
    std::ranges::copy(values, spectra.values.values().begin());
    return spectra;
  }

 private:
  /// None unless the line holds only numbers.
  static std::vector<double> numbers_in_line(std::string_view line) {
    std::string spaced(line);
    std::ranges::replace(spaced, '\t', ' ');
    std::vector<double> numbers;
    for (const auto word : split(spaced, ' ')) {
      if (word.empty()) continue;
      const auto number = number_in(std::string(word));
      if (!number) return {};
      numbers.push_back(*number);
    }
    return numbers;
  }

  std::vector<std::string_view> lines_;
  const Path& path_;
};

Spectra ecostress_spectrum(const InstrumentText& text, const Path& path) {
  const auto y_units = lower_case(text.value_of("y units"));
  const bool is_percent = y_units.find("percent") != std::string::npos || y_units.find('%') != std::string::npos;
  auto spectra = text.spectrum(*text.line_of_key("y units"), 1, is_percent ? 100 : 1);
  spectra.wavelengths = to_nanometres(spectra.wavelengths, units_in_heading(text.value_of("x units")));
  if (const auto name = text.value_of("name"); !name.empty()) spectra.names = {name};
  // Some of the library's files miscount by a row or two.
  if (const Index stated = parse_integer(text.value_of("number of x values")).value_or(0);
      10 * spectra.values.columns() < 9 * stated) {
    throw InputError(fmt::format("{}: says that it has {} values, but has {}; is the copy complete?", path.string(),
                                 stated, spectra.values.columns()));
  }
  return spectra;
}

Spectra spectral_evolution_spectrum(const InstrumentText& text, Index data_line, const Path& path) {
  const auto heading = lower_case(text.line(data_line + 1));
  const auto names = split(heading, '\t');
  const auto column =
      std::ranges::find_if(names, [](std::string_view name) { return name.find("reflect") != name.npos; });
  if (column == names.end())
    throw InputError(fmt::format("{}: line {}: no column is headed 'Reflect.'", path.string(), data_line + 2));
  return text.spectrum(data_line + 1, column - names.begin(), column->find('%') == std::string_view::npos ? 1 : 100);
}

}  // namespace

std::optional<Spectra> parse_instrument_file(std::string_view text, const Path& path) {
  const InstrumentText file(text, path);
  if (file.line_of_key("x units") && file.line_of_key("y units")) return ecostress_spectrum(file, path);
  const auto data_line = file.line_of_key("data");
  if (!data_line) return std::nullopt;
  // Its columns are the wavelength, the white reference, the target, and their ratio in percent.
  if (has_extension(path, {".sig"}) || lower_case(file.line(0)).find("spectra vista") != std::string::npos)
    return file.spectrum(*data_line, 3, 100);
  if (lower_case(file.line(*data_line + 1)).starts_with("wvl"))
    return spectral_evolution_spectrum(file, *data_line, path);
  return std::nullopt;
}

}  // namespace tessera::io

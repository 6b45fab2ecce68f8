#include "io/spectra/spectra.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/cubes/envi.hpp"
#include "io/cubes/matlab_cube.hpp"
#include "io/file_format.hpp"
#include "io/hdf5/reader.hpp"
#include "io/matlab/reader.hpp"
#include "io/result/format_version.hpp"
#include "io/spectra/instrument_files.hpp"
#include "io/spectra/table_labels.hpp"

namespace tessera::io {
namespace {

constexpr Index max_values = Index{1} << 24;
constexpr Index max_table_bytes = 64 * mebibyte;
/// The USGS libraries mark a deleted channel with -1.23e34.
constexpr double deleted_below = -1e30;

bool fits(const SpectraHints& hints, Index length) {
  return hints.band_counts.empty() || std::ranges::count(hints.band_counts, length) > 0;
}

std::string lengths_wanted(const SpectraHints& hints) {
  return fmt::format("{}", fmt::join(hints.band_counts, " or "));
}

/// Whether the spectra of a rows x columns matrix are its rows. `usual` settles a matrix that fits either way.
bool spectra_are_rows(Index rows, Index columns, const SpectraHints& hints, std::optional<bool> usual) {
  if (hints.band_counts.empty()) return usual.value_or(columns > rows);
  for (const Index bands : hints.band_counts) {
    if ((rows == bands) != (columns == bands)) return columns == bands;
    if (rows != bands) continue;
    if (usual) return *usual;
    throw InputError(
        fmt::format("the table is {0} x {0}, so its spectra could be rows or columns; add a row or a "
                    "column headed 'wavelength'",
                    bands));
  }
  throw InputError(fmt::format("holds {} x {} values, but the spectra must have the length of the cube's {} bands",
                               rows, columns, lengths_wanted(hints)));
}

/// Whether an array says something of the bands or the names, and so is no spectrum unless the user says that it is.
bool is_label_array(const ArrayInfo& array) {
  const bool is_list = array.size() == static_cast<double>(std::ranges::max(array.shape));
  return array.type_name == "logical" || array.name.starts_with("names") || lists_band_numbers(array) ||
         (is_list && (names_wavelengths(array.name) || names_widths(array.name)));
}

std::vector<ArrayInfo> matrices_among(std::vector<ArrayInfo> arrays, const SpectraSource& source) {
  std::erase_if(arrays, [&](const ArrayInfo& array) {
    return !array.type || array.shape.empty() || array.shape.size() > 2 || array.size() < 1 ||
           array.size() > max_values || (source.variable.empty() && is_label_array(array));
  });
  return arrays;
}

ArrayInfo choose_matrix(const std::vector<ArrayInfo>& arrays, const SpectraSource& source, const SpectraHints& hints) {
  auto candidates = matrices_among(arrays, source);
  const auto narrow = [&](const auto& keeps) {
    if (source.variable.empty() && std::ranges::any_of(candidates, keeps))
      std::erase_if(candidates, std::not_fn(keeps));
  };
  narrow([](const ArrayInfo& array) { return array.name == "/endmembers"; });
  narrow([](const ArrayInfo& array) { return !names_wavelengths(array.name); });
  narrow([&](const ArrayInfo& array) { return fits(hints, array.shape.front()) || fits(hints, array.shape.back()); });
  narrow([](const ArrayInfo& array) { return array.shape.size() == 2 && std::ranges::min(array.shape) > 1; });
  const bool none_fits = std::ranges::none_of(candidates, [&](const ArrayInfo& array) {
    return fits(hints, array.shape.front()) || fits(hints, array.shape.back());
  });
  if (none_fits && source.variable.empty() && candidates.size() > 1) {
    throw InputError(fmt::format("no array has the length of the cube's {} bands; it holds {}", lengths_wanted(hints),
                                 describe(arrays)));
  }
  return choose_array(arrays, candidates, source.variable, "the spectra", "choose one as FILE:VARIABLE");
}

/// `values` is (rows, the rest), and the spectra are usually its rows.
Matrix oriented(const std::vector<double>& values, Index rows, const SpectraHints& hints) {
  Matrix matrix(rows, std::ssize(values) / rows);
  std::ranges::copy(values, matrix.values().begin());
  const bool by_rows = spectra_are_rows(rows, matrix.columns(), hints, matrix.columns() > 1);
  return by_rows ? matrix : matrix.transposed();
}

/// The last `count` rows of a matrix of ASCII codes.
std::vector<std::string> names_in_codes(const std::vector<double>& codes, Index rows, Index count) {
  std::vector<std::string> names;
  for (Index row = rows - count; row >= 0 && row < rows; ++row) {
    std::string name;
    for (Index at = row; at < std::ssize(codes); at += rows)
      name += codes[at] > ' ' && codes[at] < 127 ? static_cast<char>(codes[at]) : ' ';
    names.emplace_back(trim(name));
  }
  return names;
}

Spectra spectra_in(const MatlabReader& reader, const SpectraSource& source, const SpectraHints& hints) {
  const auto array = with_prefix(source.path, [&] { return choose_matrix(reader.arrays(), source, hints); });
  const auto values = reader.read_numbers(array);
  Spectra spectra{with_prefix(source.path, [&] { return oriented(values, array.shape.back(), hints); }), {}, {}};
  // The USGS library's first three columns are wavelength, resolution and channel number.
  if (constexpr Index labels = 3; array.name == "datalib" && spectra.values.rows() > labels) {
    spectra.wavelengths.assign(spectra.values.row(0).begin(), spectra.values.row(0).end());
    const auto rows = first_indices(spectra.values.rows());
    spectra.values = spectra.values.select_rows(std::span(rows).subspan(labels));
  }
  for (const auto& other : reader.arrays()) {
    if (other.type && names_wavelengths(other.name) && other.size() == static_cast<double>(spectra.values.columns()))
      spectra.wavelengths = reader.read_numbers(other);
    if (other.type && other.name.starts_with("names") && other.shape.size() == 2 && other.size() <= max_values)
      spectra.names = names_in_codes(reader.read_numbers(other), other.shape.front(), spectra.values.rows());
  }
  return spectra;
}

/// Spectra on all of a sensor's bands may come with the numbers of those that a cube keeps.
Spectra from_matlab(const SpectraSource& source, const SpectraHints& hints) {
  const MatlabReader reader(source.path);
  const auto matrices = matrices_among(reader.arrays(), source);
  const bool one_fits = std::ranges::any_of(matrices, [&](const ArrayInfo& array) {
    return (source.variable.empty() || array.name == source.variable) &&
           (fits(hints, array.shape.front()) || fits(hints, array.shape.back()));
  });
  for (const Index count : one_fits ? std::vector<Index>{} : hints.band_counts) {
    const auto kept = sensor_bands_in(reader, count);
    if (kept.empty()) continue;
    auto spectra = spectra_in(reader, source, {});
    if (kept.back() >= spectra.values.columns()) continue;
    if (std::ssize(spectra.wavelengths) == spectra.values.columns())
      spectra.wavelengths = select(spectra.wavelengths, kept);
    spectra.values = spectra.values.select_columns(kept);
    return spectra;
  }
  return spectra_in(reader, source, hints);
}

Spectra from_hdf5(const SpectraSource& source, const SpectraHints& hints) {
  const Hdf5Reader reader(source.path);
  refuse_newer_format(reader, source.path);
  const auto array = with_prefix(source.path, [&] { return choose_matrix(reader.datasets(), source, hints); });
  const auto values = reader.read_numbers(array.name);
  Spectra spectra{with_prefix(source.path, [&] { return oriented(values, array.shape.front(), hints); }), {}, {}};
  const std::vector bands = {spectra.values.columns()};
  for (const auto& other : reader.datasets()) {
    if (other.name == "/endmember_name" && other.size() <= max_values) spectra.names = reader.read_texts(other.name);
    if (other.name == "/file_band" && other.shape.size() == 1) spectra.bands_in_file = other.shape.front();
    if (!other.type || other.shape != bands) continue;
    const auto numbers = reader.read_numbers(other.name);
    if (!std::ranges::all_of(numbers, [](double number) { return number >= 0 && number < 1e15; })) continue;
    if (names_wavelengths(other.name)) spectra.wavelengths = numbers;
    if (other.name == "/band" && std::ranges::is_sorted(numbers)) spectra.bands.assign(numbers.begin(), numbers.end());
  }
  return spectra;
}

Spectra from_cube(const Path& path, const SpectraHints& hints, bool has_header) {
  const auto file = open_cube({.path = path, .scratch_folder = std::filesystem::temp_directory_path()});
  const auto& layout = file.cube.layout;
  if (layout.pixels() * layout.bands > max_values) {
    throw InputError(fmt::format("{}: holds more than the {} values that a library may", path.string(), max_values));
  }
  std::vector<std::byte> stored(layout.lines * layout.line_bytes());
  file.cube.read({0, layout.lines}, stored.data());
  // A library has a spectrum on each line; a small cube has one in each pixel.
  Spectra spectra{
      layout.bands == 1 ? Matrix(layout.lines, layout.samples) : Matrix(layout.pixels(), layout.bands), {}, {}};
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    for (Index i = 0; i < layout.pixels() * layout.bands; ++i) {
      const Index pixel = i / layout.bands;
      const Index offset = layout.offset(pixel / layout.samples, pixel % layout.samples, i % layout.bands);
      const auto value = static_cast<double>(reinterpret_cast<const Sample*>(stored.data())[offset]);
      const auto& cube = file.cube;
      const double unscaled =
          cube.gains.empty() ? value : value * cube.gains[i % layout.bands] + cube.offsets[i % layout.bands];
      spectra.values.values()[i] = value == cube.no_data ? NAN : unscaled / cube.scale;
    }
  });
  if (has_header) {
    const auto header = read_envi_header(path);
    const auto bands = bands_in_header(header, path);
    spectra.names = with_prefix(path, [&] { return header.list("spectra names"); });
    spectra.wavelengths = to_nanometres(bands.wavelengths, bands.units);
  }
  with_prefix(path, [&] {
    const auto usual = has_header ? std::optional(true) : std::nullopt;
    if (!spectra_are_rows(spectra.values.rows(), spectra.values.columns(), hints, usual)) {
      spectra = {spectra.values.transposed(), {}, {}};
    }
  });
  return spectra;
}

Spectra from_text(const Path& path, const SpectraHints& hints) {
  const auto text = read_spectral_table(path, max_table_bytes);
  if (auto spectrum = parse_instrument_file(text, path)) {
    with_prefix(path, [&] { spectra_are_rows(1, spectrum->values.columns(), hints, true); });
    return std::move(*spectrum);
  }
  auto table = with_prefix(path, [&] { return parse_text_table(text, hints.wavelengths); });
  const bool by_rows = with_prefix(path, [&] {
    return spectra_are_rows(table.values.rows(), table.values.columns(), hints, table.spectra_are_rows);
  });
  if (!table.wavelengths.empty() && by_rows != table.spectra_are_rows) {
    throw InputError(
        fmt::format("{}: lists {} wavelengths, but the spectra must have the length of the cube's {} bands",
                    path.string(), table.wavelengths.size(), lengths_wanted(hints)));
  }
  auto names = by_rows ? table.row_names : table.column_names;
  const auto require_text = [&](const std::string& field) {
    if (is_utf8(field)) return;
    const auto at = std::min(text.find(split(field, '"').front()), text.size());
    require_utf8(field, path, line_of(std::string_view(text).substr(at), text));
  };
  require_text(table.wavelength_heading);
  std::ranges::for_each(names, require_text);
  return {by_rows ? table.values : table.values.transposed(), std::move(names), std::move(table.wavelengths)};
}

/// A matrix is often saved with the wavelengths as its first row or column.
void take_leading_wavelengths(Spectra& spectra, const SpectraHints& hints) {
  const auto& values = spectra.values;
  if (values.rows() < 2 || values.columns() < 8) return;
  const auto first = values.row(0);
  const auto others = values.values().subspan(first.size());
  const bool stands_out = is_wavelength_grid(first) && std::ranges::max(first) > 2 &&
                          std::ranges::none_of(others, [](double value) { return value > 1.5; });
  if (!stands_out && !are_wavelengths(first, "", spectra.wavelengths.empty() ? hints.wavelengths : spectra.wavelengths))
    return;
  if (spectra.wavelengths.empty()) spectra.wavelengths.assign(first.begin(), first.end());
  if (std::ssize(spectra.names) == values.rows()) spectra.names.erase(spectra.names.begin());
  const auto rows = first_indices(values.rows());
  spectra.values = values.select_rows(std::span(rows).subspan(1));
}

}  // namespace

SpectraSource::SpectraSource(const std::string& text) : path(text) {
  const auto colon = text.rfind(':');
  if (colon == std::string::npos || stamp_of(path).exists()) return;
  path = text.substr(0, colon);
  variable = text.substr(colon + 1);
}

Spectra read_spectra(const SpectraSource& source, const SpectraHints& hints) {
  auto format = format_of(source.path);
  if (format == FileFormat::raster) format = has_extension(source.path, {".sli"}) ? FileFormat::envi : FileFormat::text;
  if (!source.variable.empty() && format != FileFormat::matlab && format != FileFormat::hdf5) {
    throw InputError(fmt::format("{}: only MATLAB and HDF5 files have variables such as '{}'", source.path.string(),
                                 source.variable));
  }
  Spectra spectra;
  switch (format) {
    case FileFormat::matlab: spectra = from_matlab(source, hints); break;
    case FileFormat::hdf5: spectra = from_hdf5(source, hints); break;
    case FileFormat::envi:
    case FileFormat::arrays:
    case FileFormat::npy: spectra = from_cube(source.path, hints, format == FileFormat::envi); break;
    case FileFormat::raster:
    case FileFormat::text: spectra = from_text(source.path, hints); break;
  }
  const bool is_bare_matrix = format != FileFormat::text && format != FileFormat::envi && spectra.bands.empty();
  if (is_bare_matrix) take_leading_wavelengths(spectra, hints);
  std::ranges::replace_if(
      spectra.values.values(), [](double value) { return value < deleted_below; }, NAN);
  if (std::ssize(spectra.names) != spectra.values.rows()) spectra.names.clear();
  if (std::ssize(spectra.wavelengths) != spectra.values.columns()) spectra.wavelengths.clear();
  return spectra;
}

bool same_wavelengths(std::span<const double> some, std::span<const double> others) {
  return !some.empty() && std::ranges::any_of(std::array{1.0, 1e3, 1e-3}, [&](double factor) {
    return std::ranges::equal(some, others, [&](double a, double b) { return std::abs(a * factor - b) <= 0.01 * b; });
  });
}

}  // namespace tessera::io

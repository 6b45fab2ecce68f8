#include "io/cubes/envi.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "io/cubes/raw_cube.hpp"

namespace tessera::io {
namespace {

constexpr Index max_header_bytes = 16 * mebibyte;
constexpr std::array data_extensions = {"", ".img", ".dat", ".raw", ".bil", ".bsq", ".bip", ".sli"};

bool is_header(const Path& path) { return has_extension(path, {".hdr"}); }

/// Adds the file `stem` + `extension` if it exists, with the extension in lower or upper case.
void add_if_present(std::vector<Path>& found, const std::string& stem, std::string extension) {
  if (!is_file(stem + extension)) {
    std::ranges::transform(extension, extension.begin(), [](unsigned char letter) { return std::toupper(letter); });
    if (extension.empty() || !is_file(stem + extension)) return;
  }
  found.emplace_back(stem + extension);
}

Path header_of(const Path& path) {
  if (is_header(path)) return path;
  const auto headers = envi_companions(path);
  if (headers.empty()) {
    throw InputError(
        fmt::format("{}: has no ENVI header (.hdr) beside it, and is neither MATLAB nor HDF5", path.string()));
  }
  return headers.front();
}

Path data_file_of(const Path& header, Index needed_bytes) {
  auto files = envi_companions(header);
  if (files.empty()) {
    throw InputError(
        fmt::format("{}: its data file is missing: it should have the same stem, bare or with .img, .dat, "
                    ".raw, .bil, .bsq, .bip or .sli",
                    header.string()));
  }
  // A file of another size that shares the stem is something else.
  auto fitting = files;
  std::erase_if(fitting, [&](const Path& file) { return static_cast<Index>(file_size(file)) != needed_bytes; });
  if (!fitting.empty()) files = fitting;
  if (files.size() > 1) {
    throw InputError(fmt::format("{}: both {} and {} could be its data; name the data file instead of the header",
                                 header.string(), files[0].filename().string(), files[1].filename().string()));
  }
  return files.front();
}

CubeLayout layout_in(const EnviHeader& header) {
  CubeLayout layout{
      .lines = header.integer("lines"), .samples = header.integer("samples"), .bands = header.integer("bands")};
  const Index code = header.integer("data type");
  if (code == 6 || code == 9)
    throw InputError(fmt::format("data type = {} is complex; only real samples are read", code));
  const auto type = envi_sample_types().find(code);
  if (type == envi_sample_types().end())
    throw InputError(fmt::format("data type = {} is not an ENVI number type", code));
  layout.type = type->second;
  check_limits(layout);
  return layout;
}

RawStorage storage_in(const EnviHeader& header, CubeFile& file) {
  if (header.integer("file compression", 0) != 0) {
    throw InputError("the data file is compressed; unpack it with gunzip, and remove 'file compression'");
  }
  for (const char* key : {"major frame offsets", "minor frame offsets"}) {
    if (std::ranges::any_of(header.reals(key), [](double bytes) { return bytes != 0; })) {
      throw InputError(fmt::format("'{}' is not supported; convert the cube with gdal_translate -of ENVI", key));
    }
  }
  const bool needs_interleave = file.cube.layout.bands > 1 || header.text("interleave");
  file.interleave = needs_interleave ? lower_case(header.required_text("interleave")) : "bsq";
  constexpr std::array names = {"bsq", "bil", "bip"};
  const auto* name = std::ranges::find(names, file.interleave);
  if (name == names.end()) throw InputError(fmt::format("interleave = {:.40} is not bsq, bil or bip", file.interleave));
  const Index byte_order = header.integer("byte order", 0);
  if (byte_order > 1) throw InputError(fmt::format("byte order = {} is neither 0 nor 1", byte_order));
  return {.file = nullptr,
          .offset_bytes = header.integer("header offset", 0),
          .interleave = static_cast<Interleave>(name - names.begin()),
          .swapped = (byte_order == 1) != (std::endian::native == std::endian::big)};
}

void read_metadata(const EnviHeader& header, CubeFile& file) {
  auto& cube = file.cube;
  cube.scale = header.real("reflectance scale factor").value_or(1);
  cube.no_data = header.real("data ignore value").value_or(cube.no_data);
  file.is_library = lower_case(header.text("file type").value_or("")).find("library") != std::string::npos;
  if (file.is_library) return;

  if (const auto map_info = header.text("map info"))
    set_map_info(file, *map_info, header.text("coordinate system string").value_or(""));
  const auto good = header.reals("bbl");
  if (!good.empty() && std::ssize(good) != cube.layout.bands) {
    throw InputError(fmt::format("'bbl' lists {} bands, but bands = {}", good.size(), cube.layout.bands));
  }
  for (Index band = 0; band < std::ssize(good); ++band) {
    if (good[band] == 0) cube.flagged_bands.push_back(band);
  }
  if (auto wavelengths = header.reals("wavelength"); !wavelengths.empty()) {
    set_wavelengths(file, std::move(wavelengths), header.text("wavelength units").value_or(""));
  }
  for (const auto& [key, neutral] : {std::pair{"data gain values", 1}, {"data offset values", 0}}) {
    const auto values = header.reals(key);
    if (std::ranges::count(values, neutral) != std::ssize(values)) {
      file.warnings.push_back(fmt::format("the header's '{}' are not applied", key));
    }
  }
}

}  // namespace

bool is_envi_data_extension(const std::string& extension) {
  return std::ranges::count(data_extensions, lower_case(extension)) > 0;
}

std::vector<Path> envi_companions(const Path& path) {
  std::vector<Path> found;
  const std::string stem = Path(path).replace_extension();
  if (is_header(path)) {
    for (const char* extension : data_extensions) add_if_present(found, stem, extension);
  } else {
    add_if_present(found, path, ".hdr");
    if (found.empty() && path.has_extension()) add_if_present(found, stem, ".hdr");
  }
  return found;
}

EnviHeader read_envi_header(const Path& path) {
  const auto header_path = header_of(path);
  const auto text = read_text(header_path, max_header_bytes);
  return with_prefix(header_path, [&] { return EnviHeader(text); });
}

CubeFile open_envi(const Path& path) {
  const auto header_path = header_of(path);
  const auto header = read_envi_header(header_path);
  CubeFile file;
  file.format = "ENVI";
  auto storage = with_prefix(header_path, [&] {
    file.cube.layout = layout_in(header);
    read_metadata(header, file);
    return storage_in(header, file);
  });

  const auto& layout = file.cube.layout;
  const Index needed = storage.offset_bytes + layout.lines * layout.line_bytes();
  const auto data_path = is_header(path) ? data_file_of(path, needed) : path;
  storage.file = std::make_shared<File>(File::open_input(data_path));
  const Index held = storage.file->size();
  const auto sizes =
      fmt::format("{} lines x {} samples x {} bands of {} need {} bytes, but {} holds {}", layout.lines, layout.samples,
                  layout.bands, name_of(layout.type), needed, data_path.filename().string(), held);
  if (held < needed) {
    throw InputError(
        fmt::format("{}: the data file is too short: {}; is the copy complete?", header_path.string(), sizes));
  }
  if (held > needed) file.warnings.push_back(sizes + "; the rest is ignored");
  attach_raw_storage(file.cube, storage);
  return file;
}

}  // namespace tessera::io

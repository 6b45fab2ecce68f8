#include "io/file_format.hpp"

#include <algorithm>
#include <array>

#include "base/paths.hpp"
#include "io/cubes/envi.hpp"

namespace tessera::io {

std::optional<FileFormat> format_by_extension(const Path& path) {
  if (has_extension(path, {".mat"})) return FileFormat::matlab;
  if (has_extension(path, {".h5", ".hdf5", ".he5", ".nc", ".nc4"})) return FileFormat::hdf5;
  if (has_extension(path, {".csv", ".tsv", ".txt", ".sig", ".sed"})) return FileFormat::text;
  if (has_extension(path, {".tif", ".tiff", ".png", ".vrt", ".lbl"})) return FileFormat::raster;
  if (has_extension(path, {".npy"})) return FileFormat::npy;
  return std::nullopt;
}

bool is_zarr_folder(const Path& path) {
  std::error_code ignored;
  return is_directory(path, ignored) && std::ranges::any_of(std::array{".zgroup", ".zarray", "zarr.json"},
                                                            [&](const char* name) { return is_file(path / name); });
}

bool has_own_header(const Path& path) {
  using namespace std::string_view_literals;
  constexpr std::array starts = {"II*\0"sv,       "MM\0*"sv, "II+\0"sv,       "MM\0+"sv,
                                 "EHFA_HEADER"sv, "NITF0"sv, "\0\0\0\fjP  "sv};
  const auto start = first_bytes(path, 16);
  return std::ranges::any_of(starts, [&](std::string_view magic) { return start.starts_with(magic); });
}

FileFormat format_of(const Path& path) {
  using namespace std::string_view_literals;
  if (is_zarr_folder(path)) return FileFormat::arrays;
  const auto start = first_bytes(path, 8);
  if (start.starts_with("MATLAB ") || has_extension(path, {".mat"})) return FileFormat::matlab;
  if (start == "\x89HDF\r\n\x1a\n"sv) return FileFormat::hdf5;
  if (start.starts_with("\x93NUMPY")) return FileFormat::npy;
  if (start.starts_with("CDF\1") || start.starts_with("CDF\2") || start.starts_with("CDF\5")) return FileFormat::arrays;
  if (const auto format = format_by_extension(path)) return *format;
  return has_extension(path, {".hdr"}) || !envi_companions(path).empty() ? FileFormat::envi : FileFormat::raster;
}

}  // namespace tessera::io

#include "io/file_format.hpp"

#include "base/paths.hpp"
#include "io/cubes/envi.hpp"

namespace tessera::io {

std::optional<FileFormat> format_by_extension(const Path& path) {
  if (has_extension(path, {".mat"})) return FileFormat::matlab;
  if (has_extension(path, {".h5", ".hdf5", ".he5", ".nc"})) return FileFormat::hdf5;
  if (has_extension(path, {".csv", ".tsv", ".txt"})) return FileFormat::text;
  if (has_extension(path, {".tif", ".tiff", ".png"})) return FileFormat::raster;
  return std::nullopt;
}

FileFormat format_of(const Path& path) {
  using namespace std::string_view_literals;
  const auto start = first_bytes(path, 8);
  if (start.starts_with("MATLAB ") || has_extension(path, {".mat"})) return FileFormat::matlab;
  if (start == "\x89HDF\r\n\x1a\n"sv) return FileFormat::hdf5;
  if (const auto format = format_by_extension(path)) return *format;
  return has_extension(path, {".hdr"}) || !envi_companions(path).empty() ? FileFormat::envi : FileFormat::raster;
}

}  // namespace tessera::io

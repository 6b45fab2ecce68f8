#include "io/file_format.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "io/cubes/envi.hpp"

namespace tessera::io {

FileFormat format_of(const Path& path) {
  using namespace std::string_view_literals;
  const auto file = File::open_input(path);
  std::string start(std::min<Index>(file.size(), 8), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  const auto extension = lower_case(path.extension().string());
  const auto is_one_of = [&](std::initializer_list<std::string_view> list) {
    return std::ranges::count(list, extension) > 0;
  };

  if (start.starts_with("MATLAB ") || extension == ".mat") return FileFormat::matlab;
  if (start == "\x89HDF\r\n\x1a\n"sv || is_one_of({".h5", ".hdf5", ".he5", ".nc"})) return FileFormat::hdf5;
  if (is_one_of({".csv", ".tsv", ".txt"})) return FileFormat::text;
  if (is_one_of({".tif", ".tiff", ".png"})) return FileFormat::raster;
  return extension == ".hdr" || !envi_companions(path).empty() ? FileFormat::envi : FileFormat::raster;
}

}  // namespace tessera::io

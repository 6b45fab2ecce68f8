#include "io/cubes/envi_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "io/cubes/envi_header.hpp"

namespace tessera::io {

std::string envi_header_text(const EnviDescription& cube) {
  const auto& layout = cube.layout;
  const auto type = std::ranges::find(envi_sample_types(), layout.type, [](const auto& entry) { return entry.second; });
  require(type != envi_sample_types().end(), "ENVI has no code for this sample type");
  auto text = fmt::format(
      "ENVI\ndescription = {{{}}}\nsamples = {}\nlines = {}\nbands = {}\nheader offset = 0\nfile type = {}\n"
      "data type = {}\ninterleave = {}\nbyte order = {}\nreflectance scale factor = {}\n",
      cube.description, layout.samples, layout.lines, layout.bands, cube.file_type, type->first, cube.interleave,
      std::endian::native == std::endian::big ? 1 : 0, cube.scale);
  if (!cube.wavelengths_nm.empty()) {
    // GDAL refuses very long lines.
    text += fmt::format("wavelength units = Nanometers\nwavelength = {{\n {:.7g}}}\n",
                        fmt::join(cube.wavelengths_nm, ",\n "));
  }
  if (!cube.widths_nm.empty()) text += fmt::format("fwhm = {{\n {:.7g}}}\n", fmt::join(cube.widths_nm, ",\n "));
  return text;
}

void write_envi_lines(const File& file, const EnviDescription& cube, LineRange lines, const std::byte* samples) {
  const auto& layout = cube.layout;
  if (cube.interleave != "bsq") {
    file.write(lines.first * layout.line_bytes(), std::span(samples, lines.count * layout.line_bytes()));
    return;
  }
  const Index row_bytes = layout.samples * sample_bytes(layout.type);
  std::vector<std::byte> rows(lines.count * row_bytes);
  for (Index band = 0; band < layout.bands; ++band) {
    for (Index line = 0; line < lines.count; ++line) {
      std::copy_n(samples + line * layout.line_bytes() + band * row_bytes, row_bytes, rows.begin() + line * row_bytes);
    }
    file.write((band * layout.lines + lines.first) * row_bytes, rows);
  }
}

}  // namespace tessera::io

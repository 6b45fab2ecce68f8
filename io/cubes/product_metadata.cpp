#include "io/cubes/product_metadata.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/cubes/gains.hpp"
#include "io/cubes/side_files.hpp"
#include "io/xml/document.hpp"

namespace tessera::io {

void describe_by_product_metadata(const Path& raster, CubeFile& file) {
  const auto path = product_metadata_beside(raster);
  if (path.empty()) return;
  const auto document = read_xml(path, 64 * mebibyte);
  const auto numbers = [&](const std::string& query) {
    std::vector<double> values;
    for (const auto& match : document.select_nodes(query.c_str()))
      values.push_back(parse_real(match.node().text().get()).value_or(NAN));
    return values;
  };
  const auto of_bands = [&](const std::string& enmap, const std::string& desis) {
    return numbers("//bandCharacterisation/*/*[self::" + enmap + " or self::" + desis + "]");
  };
  auto& cube = file.cube;
  const auto centres = numbers("//bandCharacterisation/*/wavelengthCenterOfBand");
  if (std::ssize(centres) != cube.layout.bands) return;
  if (cube.wavelengths.empty()) set_wavelengths(file, centres, "nm", of_bands("FWHMOfBand", "wavelengthWidthOfBand"));
  if (cube.scale == 1 && cube.gains.empty() && !is_floating(cube.layout.type)) {
    with_prefix(
        path, [&] { set_gains(cube, of_bands("GainOfBand", "gainOfBand"), of_bands("OffsetOfBand", "offsetOfBand")); });
  }
  const auto background = numbers("//backgroundValue");
  for (auto& valid : file.validity.values) {
    if (valid.no_data.empty() && !background.empty()) valid.no_data.push_back(background.front());
  }
}

}  // namespace tessera::io

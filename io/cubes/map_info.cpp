#include "io/cubes/map_info.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tessera::io {
namespace {

constexpr double degree = std::numbers::pi / 180;
constexpr auto wgs84 =
    R"(GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],)"
    R"(UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]])";

std::string utm_wkt(Index zone, bool is_south) {
  return fmt::format(
      R"(PROJCS["WGS 84 / UTM zone {}{}",{},PROJECTION["Transverse_Mercator"],)"
      R"(PARAMETER["latitude_of_origin",0],PARAMETER["central_meridian",{}],PARAMETER["scale_factor",0.9996],)"
      R"(PARAMETER["false_easting",500000],PARAMETER["false_northing",{}],UNIT["metre",1],AUTHORITY["EPSG","{}"]])",
      zone, is_south ? 'S' : 'N', wgs84, 6 * zone - 183, is_south ? 10'000'000 : 0, (is_south ? 32700 : 32600) + zone);
}

}  // namespace

Georeference parse_map_info(std::string_view text, std::string wkt) {
  std::vector<std::string> fields;
  double rotation = 0;
  bool is_metric = true;
  for (const auto typed : split(text, ',')) {
    const auto& field = fields.emplace_back(lower_case(trim(typed)));
    const auto value = trim(split(field, '=').back());
    if (field.starts_with("rotation")) rotation = parse_real(value).value_or(NAN);
    if (field.starts_with("units")) is_metric = value.starts_with("met");
  }
  fields.resize(std::max<std::size_t>(fields.size(), 10));
  const auto number = [&](int field) { return parse_real(fields[field]).value_or(NAN); };
  const double width = number(5);
  const double height = number(6);
  const double cosine = std::cos(rotation * degree);
  const double sine = std::sin(rotation * degree);
  Georeference place{{number(3) - (number(1) - 1) * width, cosine * width, sine * width,
                      number(4) + (number(2) - 1) * height, sine * height, -cosine * height},
                     std::move(wkt)};
  if (std::abs(rotation) == 180) place.transform = {place.transform[0], width, 0, place.transform[3], 0, height};
  if (!std::isfinite(place.transform[0] + place.transform[3] + rotation) || width * height == 0) {
    throw InputError("'map info' should give a projection, a pixel, its two coordinates and the two sizes of a pixel");
  }
  if (!place.wkt.empty()) return place;
  const auto is_wgs84 = [&](int field) { return fields[field].starts_with("wgs") && fields[field].ends_with("84"); };
  const Index zone = parse_integer(fields[7]).value_or(0);
  if (fields[0] == "utm" && zone >= 1 && zone <= 60 && is_wgs84(9) && is_metric)
    place.wkt = utm_wkt(zone, fields[8] == "south");
  if (fields[0].starts_with("geographic") && is_wgs84(7)) place.wkt = wgs84;
  return place;
}

std::string map_info_lines(const Georeference& place) {
  const auto& [x, across, x_down, y, y_across, down] = place.transform;
  const double width = std::hypot(across, x_down);
  const double angle = std::atan2(x_down, across);
  const double height = y_across * std::sin(angle) - down * std::cos(angle);
  if (std::abs(y_across * std::cos(angle) + down * std::sin(angle)) > 1e-6 * std::abs(height)) return {};
  auto text = fmt::format("map info = {{Arbitrary, 1, 1, {}, {}, {}, {}{}}}\n", x, y, width, height,
                          angle == 0 ? "" : fmt::format(", rotation={}", angle / degree));
  return place.wkt.empty() ? text : text + fmt::format("coordinate system string = {{{}}}\n", place.wkt);
}

}  // namespace tessera::io

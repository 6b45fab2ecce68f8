#include "io/cubes/map_info.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/rasters/raster.hpp"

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

std::vector<std::string> fields_in(std::string_view text, char separator) {
  std::vector<std::string> fields;
  for (const auto typed : split(text, separator)) fields.push_back(lower_case(trim(typed)));
  return fields;
}

/// Six numbers follow the projection's name, and then for some a zone. Decimal commas would make more.
bool has_its_numbers(const std::vector<std::string>& fields) {
  const auto is_number = [](const std::string& field) { return parse_real(field).has_value(); };
  const auto after = std::find_if_not(fields.begin() + 1, fields.end(), is_number);
  const bool has_zone = fields[0].starts_with("utm") || fields[0].starts_with("state plane") ||
                        (after != fields.end() && (*after == "north" || *after == "south"));
  const auto rotation = std::ranges::find_if(fields, [](const auto& field) { return field.starts_with("rotation"); });
  const bool splits_rotation = fields.end() - rotation > 1 && is_number(rotation[1]);
  return after - fields.begin() <= (has_zone ? 8 : 7) && !splits_rotation;
}

/// Commas between digits are decimal marks if blanks or semicolons set the fields apart.
std::vector<std::string> map_info_fields(std::string text) {
  const char separator = text.find(';') == std::string::npos ? ',' : ';';
  if (auto fields = fields_in(text, separator); separator == ',' && has_its_numbers(fields)) return fields;
  const auto is_digit = [&](std::size_t at) { return std::isdigit(static_cast<unsigned char>(text[at])) != 0; };
  for (std::size_t at = 1; at + 1 < text.size(); ++at) {
    if (text[at] == ',' && is_digit(at - 1) && is_digit(at + 1)) text[at] = '.';
  }
  auto fields = fields_in(text, separator);
  if (has_its_numbers(fields) && fields.size() >= 7 &&
      std::all_of(&fields[1], &fields[6] + 1, [](const auto& field) { return parse_real(field).has_value(); }))
    return fields;
  throw InputError("'map info' has too many numbers; write its decimals with a point");
}

/// ENVI writes North or South, and Resonon the letter of the zone's latitude band, where S lies at 32 to 40 north.
bool names_the_south(const std::string& field, double northing) {
  if (field == "s") return northing < 3.5e6 || northing > 4.45e6;
  return field == "south" || (field.size() == 1 && field[0] >= 'c' && field[0] < 'n');
}

}  // namespace

std::string wkt_of_epsg(double code) {
  if (!(code >= 1 && code < 1e6)) return "";
  const auto number = static_cast<Index>(code);
  if (number == 4326) return wgs84;
  if ((number / 100 == 326 || number / 100 == 327) && number % 100 >= 1 && number % 100 <= 60)
    return utm_wkt(number % 100, number / 100 == 327);
  return projection_by_gdal(ProjectionSource::name, fmt::format("EPSG:{}", number));
}

Georeference parse_map_info(std::string_view text, std::string wkt) {
  auto fields = map_info_fields(std::string(text));
  double rotation = 0;
  bool is_metric = true;
  for (const std::string_view field : fields) {
    // Resonon leaves out the equals sign.
    const auto value = field.substr(field.find_last_of("= \t") + 1);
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
  const auto is_finite = [](double term) { return std::isfinite(term); };
  if (!std::ranges::all_of(place.transform, is_finite) || width * height == 0) {
    throw InputError("'map info' should give a projection, a pixel, its two coordinates and the two sizes of a pixel");
  }
  if (!place.wkt.empty()) return place;
  const auto is_wgs84 = [&](int field) { return fields[field].starts_with("wgs") && fields[field].ends_with("84"); };
  const Index zone = parse_integer(fields[7]).value_or(0);
  if (fields[0] == "utm" && zone >= 1 && zone <= 60 && is_wgs84(9) && is_metric)
    place.wkt = utm_wkt(zone, names_the_south(fields[8], number(4)));
  if (fields[0].starts_with("geographic") && is_wgs84(7)) place.wkt = wgs84;
  return place;
}

void set_map_info(CubeFile& file, const std::string& map_info, const std::string& wkt,
                  const std::string& projection_info) try {
  auto& place = file.place.emplace(parse_map_info(map_info, wkt));
  if (!place.wkt.empty() || lower_case(trim(map_info)).starts_with("arbitrary")) return;
  auto fields = map_info_fields(map_info);
  if (fields[0] == "utm" && fields.size() > 8 && fields[8].size() == 1)
    fields[8] = names_the_south(fields[8], place.transform[3]) ? "south" : "north";
  // GDAL compares some names with their case, and takes UTM with no datum for NAD27.
  const auto typed = split(map_info, map_info.find(';') == std::string::npos ? ',' : ';');
  for (auto& field : fields) {
    const auto same = std::ranges::find(typed, field, [](std::string_view one) { return lower_case(trim(one)); });
    if (same != typed.end()) field = trim(*same);
  }
  const bool lacks_datum = lower_case(fields[0]) == "utm" && (fields.size() < 10 || fields[9].find('=') != wkt.npos);
  if (!lacks_datum) {
    place.wkt = projection_by_gdal(
        ProjectionSource::envi_keys,
        fmt::format("map info = {{{}}}\nprojection info = {{{}}}\n", fmt::join(fields, ", "), projection_info));
  }
  if (place.wkt.empty())
    file.warnings.emplace_back("the projection in 'map info' is not known; add a 'coordinate system string'");
} catch (const InputError& error) {
  file.place.reset();
  file.warnings.push_back(std::string(error.what()) + ", so the cube has no place on a map");
}

std::string map_info_lines(const Georeference& place) {
  const auto& [x, across, x_down, y, y_across, down] = place.transform;
  // GDAL takes a rotation of 180 degrees for a flip from north to south, so a grid that runs west gets a negative
  // width.
  const double width = place.is_rotated() ? std::hypot(across, x_down) : across;
  const double angle = place.is_rotated() ? std::atan2(x_down, across) : 0;
  const double height = y_across * std::sin(angle) - down * std::cos(angle);
  if (std::abs(y_across * std::cos(angle) + down * std::sin(angle)) > 1e-6 * std::abs(height)) return {};
  auto text = fmt::format("map info = {{Arbitrary, 1, 1, {}, {}, {}, {}{}}}\n", x, y, width, height,
                          angle == 0 ? "" : fmt::format(", rotation={}", angle / degree));
  return place.wkt.empty() ? text : text + fmt::format("coordinate system string = {{{}}}\n", place.wkt);
}

}  // namespace tessera::io

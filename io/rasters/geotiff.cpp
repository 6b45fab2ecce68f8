#include "io/rasters/geotiff.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <pugixml.hpp>

#include "base/text.hpp"
#include "io/cubes/map_info.hpp"
#include "io/cubes/side_files.hpp"
#include "io/rasters/tiff_samples.hpp"

// Each `read_` function here returns false for what it leaves to GDAL.
namespace tessera::io {
namespace {

constexpr std::uint32_t pixel_scale_tag = 33550;
constexpr std::uint32_t tie_points_tag = 33922;
constexpr std::uint32_t transformation_tag = 34264;
constexpr std::uint32_t geo_keys_tag = 34735;
constexpr std::uint32_t gdal_metadata_tag = 42112;
constexpr std::uint32_t gdal_no_data_tag = 42113;

/// libtiff gives a tag in one of three ways, depending on whether GDAL has told it of the tag in this process. Unset if
/// it has values of another type.
template <class Value>
std::optional<std::vector<Value>> tag_values(const TiffFile& tiff, std::uint32_t tag, TIFFDataType type) {
  const TIFFField* const field = TIFFFindField(tiff.get(), tag, TIFF_ANY);
  if (field == nullptr) return std::vector<Value>();
  if (TIFFFieldDataType(field) != type) return std::nullopt;
  Value* values = nullptr;
  std::uint32_t count = 0;
  if (TIFFFieldPassCount(field) == 0) {
    if (type != TIFF_ASCII) return std::nullopt;
    if (TIFFGetField(tiff.get(), tag, &values) != 0) count = std::strlen(reinterpret_cast<const char*>(values));
  } else if (TIFFFieldReadCount(field) == TIFF_VARIABLE2) {
    TIFFGetField(tiff.get(), tag, &count, &values);
  } else if (std::uint16_t short_count = 0; TIFFGetField(tiff.get(), tag, &short_count, &values) != 0) {
    count = short_count;
  }
  return values == nullptr ? std::vector<Value>() : std::vector<Value>(values, values + count);
}

std::optional<std::string> tag_text(const TiffFile& tiff, std::uint32_t tag) {
  const auto letters = tag_values<char>(tiff, tag, TIFF_ASCII);
  if (!letters) return std::nullopt;
  return std::string(letters->begin(), std::ranges::find(*letters, '\0'));
}

bool read_no_data(const TiffFile& tiff, CubeFile& file) {
  const auto text = tag_text(tiff, gdal_no_data_tag);
  const auto value = text ? parse_real(trim(*text)) : std::nullopt;
  if (!text || (!text->empty() && !value)) return false;
  file.validity.values.assign(file.cube.layout.bands, {.no_data = std::vector(value ? 1 : 0, value.value_or(0))});
  return true;
}

bool read_band_item(const pugi::xml_node& item, RasterBand& band) {
  const auto role = lower_case(item.attribute("role").value());
  const auto domain = lower_case(item.attribute("domain").value());
  const auto name = lower_case(item.attribute("name").value());
  const std::string value = item.text().get();
  if (role == "colorinterp") return lower_case(value) != "alpha";
  if (role == "scale" || role == "offset") {
    const auto number = parse_real(trim(value));
    (role == "scale" ? band.gain : band.offset) = number.value_or(NAN);
    return number.has_value();
  }
  if (role == "description") band.name = value;
  if (role.empty() && domain.empty()) band.metadata[name] = value;
  if (role.empty() && domain == "imagery") band.metadata.try_emplace(name, value);
  return true;
}

bool read_gdal_metadata(const TiffFile& tiff, Raster& raster) {
  raster.bands.resize(raster.file.cube.layout.bands);
  const auto text = tag_text(tiff, gdal_metadata_tag);
  pugi::xml_document document;
  if (!text || (!text->empty() && !document.load_string(text->c_str()))) return false;
  for (const auto& item : document.child("GDALMetadata").children("Item")) {
    const std::string value = item.text().get();
    // GDAL escapes its values twice.
    if (value.find('&') != std::string::npos) return false;
    if (value.empty()) continue;
    if (const auto sample = item.attribute("sample")) {
      const Index band = parse_integer(sample.value()).value_or(-1);
      if (band < 0 || band >= std::ssize(raster.bands) || !read_band_item(item, raster.bands[band])) return false;
    } else if (const auto domain = lower_case(item.attribute("domain").value()); domain.empty() || domain == "envi") {
      (domain.empty() ? raster.metadata : raster.envi_keys)[lower_case(item.attribute("name").value())] = value;
    }
  }
  // NODATA_VALUES masks a pixel by all its bands at once, which is left to GDAL.
  return !raster.metadata.contains("nodata_values");
}

/// The keys and their values are those of the OGC's GeoTIFF standard.
bool read_geo_keys(const std::vector<std::uint16_t>& directory, std::string& wkt, bool& pixels_are_points) {
  enum Key : std::uint16_t {
    model = 1024,
    raster_type = 1025,
    citation = 1026,
    geographic = 2048,
    geographic_citation = 2049,
    angular_units = 2054,
    semi_major_axis = 2057,
    inverse_flattening = 2059,
    projected = 3072,
    projected_citation = 3073,
    linear_units = 3076
  };
  constexpr int wgs84_code = 4326;
  if (directory.empty()) return true;
  if (directory.size() < 4 || directory.size() < 4 * (1 + std::size_t{directory[3]})) return false;
  std::map<int, int> keys;
  for (std::size_t at = 4; at <= 4 * std::size_t{directory[3]}; at += 4)
    keys[directory[at]] = directory[at + 1] == 0 ? directory[at + 3] : -1;
  const auto take = [&](Key key, int otherwise) {
    const auto found = keys.extract(key);
    return found ? found.mapped() : otherwise;
  };
  const int kind = take(model, 0);
  const int code = kind == 1 ? take(projected, 0) : kind == 2 ? take(geographic, 0) : 0;
  const bool is_utm = (code / 100 == 326 || code / 100 == 327) && code % 100 >= 1 && code % 100 <= 60;
  if (kind == 1 ? !is_utm : code != wgs84_code) return false;
  pixels_are_points = take(raster_type, 1) == 2;
  // GDAL writes these beside the code, which outweighs them.
  for (const Key key : {citation, geographic_citation, projected_citation, semi_major_axis, inverse_flattening})
    keys.erase(key);
  constexpr int degree_code = 9102;
  constexpr int metre_code = 9001;
  wkt = wkt_of_epsg(code);
  return take(geographic, wgs84_code) == wgs84_code && take(angular_units, degree_code) == degree_code &&
         take(linear_units, metre_code) == metre_code && keys.empty();
}

bool read_geotiff_place(const TiffFile& tiff, CubeFile& file) {
  const auto keys = tag_values<std::uint16_t>(tiff, geo_keys_tag, TIFF_SHORT);
  const auto scale = tag_values<double>(tiff, pixel_scale_tag, TIFF_DOUBLE);
  const auto tie = tag_values<double>(tiff, tie_points_tag, TIFF_DOUBLE);
  const auto matrix = tag_values<double>(tiff, transformation_tag, TIFF_DOUBLE);
  if (!keys || !scale || !tie || !matrix) return false;
  if (scale->empty() && tie->empty() && matrix->empty()) return true;
  Georeference place;
  bool pixels_are_points = false;
  if (!read_geo_keys(*keys, place.wkt, pixels_are_points)) return false;
  if (const auto& m = *matrix; m.size() == 16 && scale->empty() && tie->empty()) {
    place.transform = {m[3], m[0], m[1], m[7], m[4], m[5]};
  } else if (const auto& s = *scale, &t = *tie; m.empty() && s.size() >= 2 && t.size() == 6 && s[0] > 0 && s[1] > 0) {
    place.transform = {t[3] - t[0] * s[0], s[0], 0, t[4] + t[1] * s[1], 0, -s[1]};
  } else {
    return false;
  }
  if (pixels_are_points) place = place.from(-0.5, -0.5);
  if (place.transform != std::array<double, 6>{0, 1, 0, 0, 0, 1} || !place.wkt.empty()) file.place = place;
  return std::ranges::all_of(place.transform, [](double term) { return std::isfinite(term); });
}

bool has_alpha(const TiffFile& tiff) {
  std::uint16_t count = 0;
  std::uint16_t* kinds = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  return std::any_of(kinds, kinds + count, [](std::uint16_t kind) { return kind != EXTRASAMPLE_UNSPECIFIED; });
}

/// Moves `tiff` on from its first image.
bool has_only_overviews(const TiffFile& tiff) {
  std::uint16_t children = 0;
  std::uint64_t* offsets = nullptr;
  if (TIFFGetField(tiff.get(), TIFFTAG_SUBIFD, &children, &offsets) != 0) return false;
  while (TIFFLastDirectory(tiff.get()) == 0) {
    if (TIFFReadDirectory(tiff.get()) == 0 || tiff.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) != FILETYPE_REDUCEDIMAGE)
      return false;
  }
  return true;
}

}  // namespace

std::optional<GeoTiff> open_geotiff(const Path& path) {
  std::optional<TiffFile> tiff;
  try {
    // "c" keeps a large strip whole.
    tiff.emplace(path, "rmc");
  } catch (const InputError&) {
    return std::nullopt;
  }
  auto file = open_tiff_samples(*tiff, path);
  if (!file) return std::nullopt;
  GeoTiff found;
  auto& raster = found.raster;
  raster.file = std::move(*file);
  found.is_described = gdal_side_files(path).empty() && !has_alpha(*tiff) && read_no_data(*tiff, raster.file) &&
                       read_gdal_metadata(*tiff, raster) && read_geotiff_place(*tiff, raster.file) &&
                       has_only_overviews(*tiff);
  return found;
}

}  // namespace tessera::io

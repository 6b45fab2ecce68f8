#include "io/rasters/raster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/module.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "io/cubes/envi.hpp"
#include "io/cubes/gains.hpp"
#include "io/cubes/product_metadata.hpp"
#include "io/cubes/side_files.hpp"
#include "io/file_format.hpp"
#include "io/hdf5/library.hpp"
#include "io/rasters/geotiff.hpp"
#include "io/rasters/netcdf3.hpp"

namespace tessera::io {
namespace {

/// CRISM's labels do not declare it.
constexpr double crism_fill = 65535;

template <class... Arguments>
std::function<void(Arguments...)> under_lock(const Path& path, std::function<void(Arguments...)> read) {
  if (!read) return read;
  return [path, read](Arguments... arguments) {
    const auto lock = lock_format_libraries();
    with_prefix(path, [&] { read(arguments...); });
  };
}

std::string first_item(const Metadata& metadata, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto found = metadata.find(name); found != metadata.end()) return found->second;
  }
  return "";
}

/// From the bands that have one of the items. A value may have its unit after it.
std::vector<double> band_items(const Raster& raster, std::initializer_list<const char*> names) {
  std::vector<double> values;
  for (const auto& band : raster.bands) {
    const auto item = first_item(band.metadata, names);
    if (const auto value = parse_real(split(trim(item), ' ').front())) values.push_back(*value);
  }
  return values;
}

EnviHeader header_in_domain(const Raster& raster) {
  std::string text = "ENVI\n";
  for (const char* key : {"wavelength", "fwhm", "wavelength_units", "bbl", "reflectance_scale_factor"}) {
    auto value = first_item(raster.envi_keys, {key});
    std::erase_if(value, [](char letter) { return letter == '{' || letter == '}'; });
    text += fmt::format("{} = {{{}}}\n", key, value);
  }
  return EnviHeader(text);
}

void describe_raster_bands(const Raster& raster, const Path& path, CubeFile& file) {
  const auto header = header_in_domain(raster);
  const auto in_header = bands_in_header(header, path);
  const Index bands = file.cube.layout.bands;
  BandList list{band_items(raster, {"wavelength", "center_wavelength", "central_wavelength", "netcdf_dim_wavelength"}),
                band_items(raster, {"fwhm", "bandwidth"}),
                first_item(raster.bands.front().metadata, {"wavelength_units", "wavelength_unit"})};
  if (list.wavelengths.empty())
    list = {band_items(raster, {"central_wavelength_um"}), band_items(raster, {"fwhm_um"}), "um"};
  // The domain outlives a choice of bands, and then describes the cube that they were chosen from.
  const bool is_current = std::ssize(in_header.wavelengths) == bands;
  if (list.wavelengths.empty() && is_current) list = in_header;
  if (list.widths.empty() && list.wavelengths == in_header.wavelengths) list.widths = in_header.widths;
  if (list.wavelengths.empty()) {
    std::vector<std::string> names;
    for (const auto& band : raster.bands) names.push_back(band.name);
    list = wavelengths_in_names(names);
  }
  if (list.units.empty()) list.units = first_item(raster.metadata, {"wavelength_units"});
  if (!list.wavelengths.empty()) set_wavelengths(file, list.wavelengths, list.units, list.widths);

  const auto listed = with_prefix(path, [&] { return header.reals("bbl"); });
  for (Index band = 0; band < bands; ++band) {
    if (parse_real(first_item(raster.bands[band].metadata, {"bbl"})) == 0 ||
        (std::ssize(listed) == bands && listed[band] == 0))
      file.cube.flagged_bands.push_back(band);
  }
}

void describe_raster_values(const Raster& raster, CubeFile& file) {
  std::vector<double> gains;
  std::vector<double> offsets;
  for (const auto& band : raster.bands) {
    gains.push_back(band.gain);
    offsets.push_back(band.offset);
  }
  auto& cube = file.cube;
  set_gains(cube, gains, offsets);
  // Floats may have been divided by it since.
  if (cube.scale == 1 && cube.gains.empty() && !is_floating(cube.layout.type))
    cube.scale = header_in_domain(raster).real("reflectance scale factor").value_or(1);
  if (first_item(raster.metadata, {"instrument_id"}).find("CRISM") == std::string::npos) return;
  for (auto& valid : file.validity.values) valid.no_data.assign(1, crism_fill);
}

Raster open_by_gdal(const Path& path) {
  static const auto open = TESSERA_MODULE_FUNCTION("gdal", tessera_open_raster, "libgdal-dev");
  const auto lock = lock_format_libraries();
  Raster raster;
  // GDAL would take a name such as "NETCDF:x" for a driver's.
  open(absolute(path).c_str(), raster);
  return raster;
}

/// `failure` starts the message if GDAL cannot open it. A TIFF's samples bypass GDAL even where its description cannot.
Raster open_any_raster(const Path& path, const Path& label, const std::string& failure) {
  const auto tiff = label.empty() && has_own_header(path) ? open_geotiff(path) : std::nullopt;
  if (tiff && tiff->is_described) return tiff->raster;
  auto raster = with_prefix(failure, [&] { return open_by_gdal(label.empty() ? path : label); });
  auto& file = raster.file;
  file.cube.read = under_lock(path, file.cube.read);
  for (auto& mask : file.validity.masks) mask = under_lock(path, mask);
  if (!tiff) return raster;
  const auto& own = tiff->raster.file;
  // An alpha band or further pages make another cube of it.
  if (own.cube.layout.bands == file.cube.layout.bands && own.cube.layout.type == file.cube.layout.type)
    std::tie(file.cube, file.chunks) = std::tie(own.cube, own.chunks);
  return raster;
}

/// Null in a build with no GDAL.
template <class Load>
auto if_built(const Load& load) -> decltype(load()) try {
  return load();
} catch (const InputError&) {
  return nullptr;
}

}  // namespace

CubeFile open_raster(const Path& path) {
  const auto label = label_beside(path);
  const auto* failure = format_by_extension(path) || !label.empty() || !envi_companions(path).empty()
                            ? ": cannot be read as a raster"
                            : ": has no ENVI header (.hdr) beside it, and cannot be read as another raster";
  const auto raster = open_any_raster(path, label, path.string() + failure);
  auto file = raster.file;
  with_prefix(path, [&] {
    check_limits(file.cube.layout);
    describe_raster_values(raster, file);
  });
  describe_raster_bands(raster, path, file);
  if (has_own_header(path)) describe_by_header_beside(path, file);
  describe_by_product_metadata(path, file);
  return file;
}

ArrayFile open_gdal_arrays(const Path& path) {
  ArrayFile file;
  file.path = path;
  with_prefix(path, [&] {
    static const auto open = TESSERA_MODULE_FUNCTION("gdal", tessera_open_arrays, "libgdal-dev");
    const auto lock = lock_format_libraries();
    open(absolute(path).c_str(), file);
  });
  file.read_box = under_lock(path, file.read_box);
  if (!file.is_netcdf) return file;
  // GDAL before 3.7 gives signed bytes as Int16, whose default fill is another.
  file.storage = [storage = file.storage, signed_bytes = check_netcdf3(path)](const std::string& array) {
    auto found = storage(array);
    if (std::ranges::count(signed_bytes, array) > 0) found.unwritten = -127;
    return found;
  };
  return file;
}

std::string projection_by_gdal(ProjectionSource source, const std::string& text) {
  static const auto find = if_built([] { return TESSERA_MODULE_FUNCTION("gdal", tessera_find_projection, ""); });
  const auto lock = lock_format_libraries();
  std::string wkt;
  if (find != nullptr) find(source, text.c_str(), wkt);
  return wkt;
}

std::array<double, 2> reproject(std::array<double, 2> point, const std::string& from_wkt, const std::string& to_wkt) {
  if (from_wkt.empty() || to_wkt.empty() || from_wkt == to_wkt) return point;
  static const auto move = if_built([] { return TESSERA_MODULE_FUNCTION("gdal", tessera_reproject, ""); });
  const auto lock = lock_format_libraries();
  if (move != nullptr) move(from_wkt.c_str(), to_wkt.c_str(), point[0], point[1]);
  return point;
}

void write_geotiff(const Path& path, const MapStack& maps) {
  static const auto write = TESSERA_MODULE_FUNCTION("gdal", tessera_write_geotiff, "libgdal-dev");
  const auto lock = lock_format_libraries();
  write(absolute(path).c_str(), maps);
}

}  // namespace tessera::io

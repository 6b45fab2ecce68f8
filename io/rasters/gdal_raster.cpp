#include <cpl_conv.h>
#include <cpl_string.h>

#include <algorithm>
#include <cmath>

#include "io/cubes/band_axis.hpp"
#include "io/rasters/gdal_session.hpp"
#include "io/rasters/raster.hpp"

namespace tessera::io {
namespace {

using Dataset = std::shared_ptr<void>;

/// Pages beyond these are opened for each read, so that a long stack does not use up the process's files.
constexpr std::size_t max_open_pages = 256;

Dataset open_dataset(const std::string& name) {
  auto dataset = owned(GDALOpenEx(name.c_str(), GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR, nullptr, nullptr, nullptr));
  if (!dataset) throw InputError(CPLGetLastErrorMsg());
  return dataset;
}

Metadata metadata_of(GDALMajorObjectH object, const char* domain) {
  Metadata items;
  for (char** item = GDALGetMetadata(object, domain); item != nullptr && *item != nullptr; ++item) {
    const std::string text = *item;
    const auto equals = text.find('=');
    if (equals != std::string::npos) items[CPLString(text.substr(0, equals)).tolower()] = text.substr(equals + 1);
  }
  return items;
}

void describe_band(GDALRasterBandH band, Raster& raster) {
  auto metadata = metadata_of(band, nullptr);
  metadata.merge(metadata_of(band, "IMAGERY"));
  raster.bands.push_back(
      {GDALGetDescription(band), GDALGetRasterScale(band, nullptr), GDALGetRasterOffset(band, nullptr), metadata});
  int has_no_data = 0;
  const double no_data = GDALGetRasterNoDataValue(band, &has_no_data);
  raster.file.validity.values.push_back({.no_data = std::vector<double>(has_no_data != 0 ? 1 : 0, no_data)});
}

/// Bands that are not 0 where a pixel is valid.
ReadLines mask_reader(const Dataset& dataset, const std::vector<GDALRasterBandH>& masks) {
  if (masks.empty()) return nullptr;
  return [dataset, masks](LineRange lines, std::byte* keeps) {
    const Quiet quiet;
    const int width = GDALGetRasterXSize(dataset.get());
    const auto height = static_cast<int>(lines.count);
    std::vector<float> values(lines.count * width);
    std::fill_n(keeps, values.size(), std::byte{1});
    for (auto* const mask : masks) {
      check_read(GDALRasterIO(mask, GF_Read, 0, static_cast<int>(lines.first), width, height, values.data(), width,
                              height, GDT_Float32, 0, 0) == CE_None);
      for (std::size_t pixel = 0; pixel < values.size(); ++pixel) {
        if (!(values[pixel] > 0)) keeps[pixel] = std::byte{0};
      }
    }
  };
}

/// GDAL makes a mask of an alpha band only beside one or three others.
std::vector<ReadLines> masks_of(const Dataset& dataset, const std::vector<int>& numbers,
                                std::vector<GDALRasterBandH> shared) {
  const auto band = [&](int number) { return GDALGetRasterBand(dataset.get(), number); };
  const int flags = GDALGetMaskFlags(band(numbers.front()));
  if ((flags & GMF_PER_DATASET) != 0 && (flags & GMF_ALPHA) == 0)
    shared.push_back(GDALGetMaskBand(band(numbers.front())));
  if (std::ranges::none_of(numbers, [&](int number) { return GDALGetMaskFlags(band(number)) == 0; }))
    return std::vector<ReadLines>(shared.empty() ? 0 : 1, mask_reader(dataset, shared));
  std::vector<ReadLines> masks;
  for (const int number : numbers) {
    auto own = shared;
    if (GDALGetMaskFlags(band(number)) == 0) own.push_back(GDALGetMaskBand(band(number)));
    masks.push_back(mask_reader(dataset, own));
  }
  return masks;
}

void read_raster_lines(GDALDatasetH dataset, std::vector<int> numbers, GDALDataType type, const CubeLayout& layout,
                       LineRange lines, std::byte* samples) {
  const auto width = static_cast<int>(layout.samples);
  const auto height = static_cast<int>(lines.count);
  const Index bytes = sample_bytes(layout.type);
  check_read(GDALDatasetRasterIOEx(dataset, GF_Read, 0, static_cast<int>(lines.first), width, height, samples, width,
                                   height, type, static_cast<int>(numbers.size()), numbers.data(),
                                   layout.offset(0, 1, 0) * bytes, layout.line_bytes(), layout.offset(0, 0, 1) * bytes,
                                   nullptr) == CE_None);
}

/// Makes a band of each page of a TIFF that is like its first. Other pages are thumbnails.
void add_pages(const Dataset& first, GDALDataType type, Raster& raster) {
  auto& cube = raster.file.cube;
  const auto listed = metadata_of(first.get(), "SUBDATASETS");
  std::vector<std::pair<std::string, Dataset>> pages = {{"", first}};
  for (int number = 2; std::ssize(pages) <= max_bands; ++number) {
    const auto name = listed.find("subdataset_" + std::to_string(number) + "_name");
    if (name == listed.end()) break;
    const auto page = open_dataset(name->second);
    if (GDALGetRasterXSize(page.get()) != cube.layout.samples || GDALGetRasterYSize(page.get()) != cube.layout.lines ||
        GDALGetRasterCount(page.get()) != 1 || GDALGetRasterDataType(GDALGetRasterBand(page.get(), 1)) != type)
      continue;
    describe_band(GDALGetRasterBand(page.get(), 1), raster);
    pages.emplace_back(name->second, pages.size() < max_open_pages ? page : nullptr);
  }
  if (pages.size() == 1) return;
  cube.layout.bands = std::ssize(pages);
  cube.layout.bands_last = false;
  raster.file.interleave = by_pages;
  cube.read = [pages, type, layout = cube.layout](LineRange lines, std::byte* samples) {
    const Quiet quiet;
    for (const auto& [name, held] : pages) {
      read_raster_lines((held ? held : open_dataset(name)).get(), {1}, type, layout, lines, samples);
      samples += layout.line_bytes() / layout.bands;
    }
  };
}

void describe_raster(const Dataset& dataset, Raster& raster) {
  const int count = GDALGetRasterCount(dataset.get());
  std::vector<int> numbers;
  std::vector<GDALRasterBandH> alphas;
  auto type = GDALGetRasterDataType(GDALGetRasterBand(dataset.get(), 1));
  for (int number = 1; number <= count; ++number) {
    auto* const band = GDALGetRasterBand(dataset.get(), number);
    if (number > 1 && GDALGetRasterColorInterpretation(band) == GCI_AlphaBand) {
      alphas.push_back(band);
      continue;
    }
    numbers.push_back(number);
    type = GDALDataTypeUnion(type, GDALGetRasterDataType(band));
    if (std::ssize(numbers) <= max_bands) describe_band(band, raster);
  }
  auto* const first = GDALGetRasterBand(dataset.get(), 1);
  auto sample_type = sample_type_of(type);
  if (!sample_type) throw InputError("its samples are complex; only real ones are read");
  if (type == GDT_Byte && metadata_of(first, "IMAGE_STRUCTURE")["pixeltype"] == "SIGNEDBYTE")
    sample_type = SampleType::int8;

  auto& file = raster.file;
  auto& cube = file.cube;
  const bool by_pixel = metadata_of(dataset.get(), "IMAGE_STRUCTURE")["interleave"] == "PIXEL";
  cube.layout = {GDALGetRasterYSize(dataset.get()), GDALGetRasterXSize(dataset.get()), std::ssize(numbers),
                 *sample_type, by_pixel};
  file.interleave = by_pixel ? "bip" : "by bands";
  int block_samples = 0;
  int block_lines = 0;
  GDALGetBlockSize(first, &block_samples, &block_lines);
  cube.lines_per_read = std::max(1, block_lines);
  cube.read = [dataset, numbers, type, layout = cube.layout](LineRange lines, std::byte* samples) {
    const Quiet quiet;
    read_raster_lines(dataset.get(), numbers, type, layout, lines, samples);
  };
  if (cube.layout.bands > max_bands) return;
  file.validity.masks = masks_of(dataset, numbers, alphas);
  if (count == 1 && file.format == "GeoTIFF") add_pages(dataset, type, raster);
}

}  // namespace
}  // namespace tessera::io

void tessera_open_raster(const char* path, tessera::io::Raster& raster) {
  using namespace tessera;
  const io::Quiet quiet;
  const auto dataset = io::open_dataset(path);
  if (GDALGetRasterCount(dataset.get()) == 0)
    throw InputError("it has no bands of its own; gdal_translate -of VRT can make a cube of one of its subdatasets");
  raster.file.format = GDALGetDriverLongName(GDALGetDatasetDriver(dataset.get()));
  raster.metadata = io::metadata_of(dataset.get(), nullptr);
  raster.envi_keys = io::metadata_of(dataset.get(), "ENVI");
  io::describe_raster(dataset, raster);
  if (Georeference place; GDALGetGeoTransform(dataset.get(), place.transform.data()) == CE_None) {
    place.wkt = GDALGetProjectionRef(dataset.get());
    // Some drivers give this for a file with no transform.
    if (place.transform != std::array<double, 6>{0, 1, 0, 0, 0, 1} || !place.wkt.empty()) raster.file.place = place;
  }
}

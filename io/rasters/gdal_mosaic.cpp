#include <cpl_minixml.h>
#include <cpl_string.h>
#include <cpl_vsi.h>
#include <fmt/core.h>
#include <gdal_utils.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/rasters/gdal_session.hpp"
#include "io/rasters/mosaic.hpp"
#include "io/rasters/raster.hpp"

namespace tessera::io {
namespace {

using Dataset = std::shared_ptr<void>;
using Words = std::vector<std::string>;

constexpr auto warped_folder = "/vsimem/tessera-mosaic";

Dataset joined(GDALDatasetH dataset) {
  if (dataset == nullptr) throw InputError(std::string("cannot join the scenes: ") + CPLGetLastErrorMsg());
  return owned(dataset);
}

CPLStringList list_of(const Words& words) {
  CPLStringList list;
  for (const auto& word : words) list.AddString(word.c_str());
  return list;
}

Dataset open_scene(const std::string& file) { return joined(GDALOpen(file.c_str(), GA_ReadOnly)); }

Dataset warp(const Dataset& source, const std::string& path, Words options) {
  options.insert(options.end(), {"-of", "VRT", "-r", "near"});
  const std::unique_ptr<GDALWarpAppOptions, decltype(&GDALWarpAppOptionsFree)> parsed(
      GDALWarpAppOptionsNew(list_of(options).List(), nullptr), GDALWarpAppOptionsFree);
  auto* handle = source.get();
  return joined(GDALWarp(path.c_str(), nullptr, 1, &handle, parsed.get(), nullptr));
}

struct Footprint {
  explicit Footprint(const Dataset& dataset) : place{{}, GDALGetProjectionRef(dataset.get())} {
    GDALGetGeoTransform(dataset.get(), place.transform.data());
    const auto corner = place.from(GDALGetRasterXSize(dataset.get()), GDALGetRasterYSize(dataset.get())).transform;
    bounds = {place.transform[0], corner[3], corner[0], place.transform[3]};
  }

  [[nodiscard]] bool is_north_up() const {
    return !place.is_rotated() && place.transform[1] > 0 && place.transform[5] < 0;
  }
  [[nodiscard]] double longitude() const {
    double x = (bounds[0] + bounds[2]) / 2;
    double y = (bounds[1] + bounds[3]) / 2;
    tessera_reproject(place.wkt.c_str(), "EPSG:4326", x, y);
    return x;
  }

  Georeference place;
  std::array<double, 4> bounds{};  ///< west, south, east and north, if it is north up
};

/// The projection of the mosaic. Each scene that has it gets the same text for it.
std::string choose_projection(std::vector<Footprint>& scenes) {
  // A UTM zone's scale is 1% off at this distance from its meridian.
  constexpr double max_degrees_apart = 9;
  std::map<std::string, Index> counts;
  for (auto& scene : scenes) {
    auto& wkt = scene.place.wkt;
    for (const auto& [known, count] : counts.contains(wkt) ? decltype(counts)() : counts) {
      const auto one = projection_named(wkt);
      const auto other = projection_named(known);
      if (one && other && OSRIsSame(one.get(), other.get()) != 0) wkt = known;
    }
    ++counts[wkt];
  }
  const auto& commonest =
      *std::ranges::max_element(scenes, {}, [&](const Footprint& scene) { return counts[scene.place.wkt]; });
  const double longitude = commonest.longitude();
  const bool is_near = std::ranges::all_of(scenes, [&](const Footprint& scene) {
    return scene.place.wkt == commonest.place.wkt ||
           std::abs(std::remainder(scene.longitude() - longitude, 360)) <= max_degrees_apart;
  });
  return is_near ? commonest.place.wkt : wkt_of(projection_named("EPSG:4326").get());
}

/// The options of gdalwarp and gdalbuildvrt for the part of the anchor's grid that covers `bounds`.
Words grid_options(const Footprint& anchor, std::array<double, 4> bounds) {
  const auto& grid = anchor.place.transform;
  Words options = {"-tr", fmt::format("{}", grid[1]), fmt::format("{}", -grid[5]), "-te"};
  for (int side = 0; side < 4; ++side) {
    const double origin = grid[side % 2 == 0 ? 0 : 3];
    const double step = side % 2 == 0 ? grid[1] : -grid[5];
    const double cells = (bounds[side] - origin) / step;
    options.push_back(
        fmt::format("{}", origin + step * (side < 2 ? std::floor(cells + 1e-6) : std::ceil(cells - 1e-6))));
  }
  return options;
}

void rename_sources(CPLXMLNode* node, const std::map<std::string, std::string>& names) {
  for (; node != nullptr; node = node->psNext) {
    const std::string_view tag = node->pszValue;
    if (node->eType != CXT_Element) continue;
    if (tag != "SourceFilename" && tag != "SourceDataset") {
      rename_sources(node->psChild, names);
      continue;
    }
    CPLSetXMLValue(node, "#relativeToVRT", "1");
    auto* text = node->psChild;
    while (text->eType != CXT_Text) text = text->psNext;
    const auto& name = names.at(CPLGetFilename(text->pszValue));
    CPLFree(std::exchange(text->pszValue, CPLStrdup(name.c_str())));
  }
}

/// With the relative `names` in place of its sources, which go by their present file names.
std::string vrt_text(const Dataset& vrt, const std::map<std::string, std::string>& names) {
  const CPLXMLTreeCloser tree(CPLParseXMLString(GDALGetMetadata(vrt.get(), "xml:VRT")[0]));
  rename_sources(tree.get(), names);
  return std::unique_ptr<char, decltype(&VSIFree)>(CPLSerializeXMLTree(tree.get()), VSIFree).get();
}

}  // namespace
}  // namespace tessera::io

void tessera_join_rasters(tessera::io::Mosaic& mosaic) {
  using namespace tessera::io;
  const Quiet quiet;
  const std::unique_ptr<const char, decltype(&VSIRmdirRecursive)> remover(warped_folder, VSIRmdirRecursive);
  std::vector<Footprint> scenes;
  for (const auto& scene : mosaic.scenes) scenes.emplace_back(open_scene(scene.file));
  const auto wkt = choose_projection(scenes);
  const auto to_projection = wkt.empty() ? Words() : Words{"-t_srs", wkt};
  std::vector<bool> needs_warp;
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    needs_warp.push_back(scenes[i].place.wkt != wkt || !scenes[i].is_north_up());
    if (needs_warp[i]) scenes[i] = Footprint(warp(open_scene(mosaic.scenes[i].file), "", to_projection));
  }
  // Reprojecting changes a pixel's size a little, which is no reason to resample the scenes that need no warp.
  const auto anchor = *std::ranges::min_element(scenes, {}, [&](const Footprint& scene) {
    return scene.place.transform[1] * (needs_warp[&scene - scenes.data()] ? 1.1 : 1);
  });

  auto bounds = anchor.bounds;
  Words sources;
  std::map<std::string, std::string> names;
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    auto& scene = mosaic.scenes[i];
    const auto own = scenes[i].bounds;
    bounds = {std::min(bounds[0], own[0]), std::min(bounds[1], own[1]), std::max(bounds[2], own[2]),
              std::max(bounds[3], own[3])};
    sources.push_back(needs_warp[i] ? fmt::format("{}/{}.vrt", warped_folder, i) : scene.file.string());
    names[CPLGetFilename(sources[i].c_str())] = mosaic.folder + "/" + scene.name + (needs_warp[i] ? ".vrt" : ".tif");
    if (!needs_warp[i]) continue;
    auto options = grid_options(anchor, own);
    options.insert(options.end(), to_projection.begin(), to_projection.end());
    scene.warped =
        vrt_text(warp(open_scene(scene.file), sources[i], options), {{scene.file.filename(), scene.name + ".tif"}});
  }
  auto options = grid_options(anchor, bounds);
  // Without this, a source that does not fit is left out with only a warning.
  options.emplace_back("-strict");
  const std::unique_ptr<GDALBuildVRTOptions, decltype(&GDALBuildVRTOptionsFree)> parsed(
      GDALBuildVRTOptionsNew(list_of(options).List(), nullptr), GDALBuildVRTOptionsFree);
  const auto vrt = joined(
      GDALBuildVRT("", static_cast<int>(sources.size()), nullptr, list_of(sources).List(), parsed.get(), nullptr));
  const auto first = open_scene(mosaic.scenes.front().file);
  for (int band = 1; band <= GDALGetRasterCount(vrt.get()); ++band)
    GDALSetDescription(GDALGetRasterBand(vrt.get(), band), GDALGetDescription(GDALGetRasterBand(first.get(), band)));
  mosaic.vrt = vrt_text(vrt, names);
}

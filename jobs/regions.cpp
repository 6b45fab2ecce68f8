#include "jobs/regions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "hsi/regions/ground.hpp"
#include "hsi/regions/roc.hpp"
#include "io/cubes/map_info.hpp"
#include "io/cubes/mask.hpp"
#include "io/rasters/raster.hpp"
#include "io/spectra/spectra.hpp"

namespace tessera {
namespace {

/// Where the peaks of regions lie on the ground.
struct PeakPlaces {
  bool is_known = false;
  bool is_wgs84 = false;  ///< longitudes and latitudes, and not the coordinates of /crs
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> areas_m2;
};

PeakPlaces peak_places(const io::CubeFile& file, const std::vector<hsi::Region>& regions) {
  PeakPlaces places;
  const bool is_swath = !file.place && file.lookup && !file.lookup->grid.wkt.empty();
  if (!file.place && !is_swath) return places;
  const auto& grid = is_swath ? file.lookup->grid : *file.place;
  const bool in_degrees = grid.wkt.starts_with("GEOG") && (grid.wkt.find("WGS 84") != std::string::npos ||
                                                           grid.wkt.find("WGS_1984") != std::string::npos);
  places.is_known = true;
  places.is_wgs84 = in_degrees || is_swath;
  std::vector<hsi::GridPoint> cells;
  double cells_per_pixel = 1;
  if (!is_swath) {
    for (const auto& region : regions)
      cells.push_back({static_cast<double>(region.sample) + 0.5, static_cast<double>(region.line) + 0.5});
  } else if (!regions.empty()) {
    const auto lines = file.lookup->read(true);
    const auto samples = file.lookup->read(false);
    cells = hsi::cells_of_peaks(regions, lines, samples, file.lookup->samples);
    Index shown = 0;
    for (std::size_t cell = 0; cell < lines.size(); ++cell) shown += std::isnan(lines[cell] + samples[cell]) ? 0 : 1;
    cells_per_pixel = static_cast<double>(shown) / static_cast<double>(file.cube.layout.pixels());
  }
  for (std::size_t i = 0; i < regions.size(); ++i) {
    const auto centre = grid.from(cells[i][0], cells[i][1]).transform;
    std::array point{centre[0], centre[3]};
    places.areas_m2.push_back(static_cast<double>(regions[i].pixels) * cells_per_pixel *
                              hsi::cell_area_m2(grid, point[1]));
    if (is_swath && !in_degrees) point = io::reproject(point, grid.wkt, io::wkt_of_epsg(4326));
    places.x.push_back(point[0]);
    places.y.push_back(point[1]);
  }
  return places;
}

void add_region_table(engine::Result& result, const io::CubeFile& file, const std::vector<hsi::Region>& regions) {
  const auto places = peak_places(file, regions);
  std::vector<std::string> left_out;
  if (!places.is_known) left_out.emplace_back("regions/area");
  if (!places.is_wgs84) left_out.insert(left_out.end(), {"regions/longitude", "regions/latitude"});
  if (!places.is_known || places.is_wgs84) left_out.insert(left_out.end(), {"regions/easting", "regions/northing"});
  const auto spec = result.table_spec("region", left_out);

  std::vector<float> peaks(regions.size());
  std::vector<float> means(regions.size());
  std::vector<std::int32_t> targets(regions.size());
  std::array<std::vector<Index>, 7> counts;
  for (auto& column : counts) column.resize(regions.size());
  for (std::size_t row = 0; row < regions.size(); ++row) {
    const auto& region = regions[row];
    peaks[row] = region.peak;
    means[row] = static_cast<float>(region.sum / static_cast<double>(region.pixels));
    targets[row] = region.plane;
    const std::array values{region.pixels,    region.line,         region.sample,     region.first_line,
                            region.last_line, region.first_sample, region.last_sample};
    for (std::size_t i = 0; i < values.size(); ++i) counts[i][row] = values[i];
  }
  using engine::Table;
  std::vector<Table::Values> columns;
  if (spec.columns.front().name == "regions/target") columns.push_back(Table::values_of(targets));
  columns.insert(columns.end(), {Table::values_of(peaks), Table::values_of(means)});
  if (places.is_known) {
    columns.insert(columns.end(),
                   {Table::values_of(places.x), Table::values_of(places.y), Table::values_of(places.areas_m2)});
  }
  for (const auto& column : counts) columns.push_back(Table::values_of(column));
  result.add_table(spec).append_values(0, columns);
}

}  // namespace

void RegionOptions::declare(Fields& fields) {
  fields.add("threshold", threshold, "Pixels whose score passes this form regions. auto: from the scores' own spread",
             {.words = {"auto"}});
  fields.add("min_pixels", min_pixels, "The smallest region that is listed", {.min = 1});
  fields.add("truth", truth, "One band of the cube's size that is not 0 at the targets; gives the AUC and a ROC curve",
             {.takes_file = true});
}

Schema regions_schema(const std::string& units, const std::string& targets) {
  using enum SampleType;
  Schema schema{table_rows("region", "number of the region, from the strongest peak", "regions")};
  const auto column = [&](const std::string& name, const char* long_name, const std::string& unit, SampleType type) {
    schema.push_back({"regions/" + name, {"region"}, long_name, unit, Role::none, type});
  };
  if (!targets.empty()) {
    column("target", "target that scores best at the peak", "", int32);
    schema.back().indexes = targets;
  }
  column("peak", "best score in the region", units, float32);
  column("mean", "mean score of the region", units, float32);
  column("longitude", "longitude of the peak, in WGS 84", "degrees_east", float64);
  column("latitude", "latitude of the peak, in WGS 84", "degrees_north", float64);
  column("easting", "easting of the peak, in the coordinates of /crs", "", float64);
  column("northing", "northing of the peak, in the coordinates of /crs", "", float64);
  column("area", "area on the ground", "m2", float64);
  column("pixels", "size of the region", "pixel", int64);
  column("line", "line of the peak", "", int64);
  column("sample", "sample of the peak", "", int64);
  column("first_line", "first line of the region", "", int64);
  column("last_line", "last line of the region", "", int64);
  column("first_sample", "first sample of the region", "", int64);
  column("last_sample", "last sample of the region", "", int64);
  return schema + Schema{{"threshold", targets.empty() ? std::vector<std::string>() : std::vector{targets},
                          "score that the pixels of a region pass", units},
                         dimension("roc_point", "point of the ROC curve"),
                         {"roc/threshold", {"roc_point"}, "score that a detection reaches", units},
                         {"roc/false_alarm_rate", {"roc_point"}, "share of the background that is detected"},
                         {.name = "roc/detection_rate",
                          .dimensions = {"roc_point"},
                          .long_name = "share of the true pixels that is detected",
                          .role = Role::curve,
                          .title = "ROC curve",
                          .against = "roc/false_alarm_rate",
                          .range = std::pair{0.0, 1.0}}};
}

std::vector<std::string> region_figures() { return {"regions", "threshold", "auc"}; }

std::string describe_regions(const Json& summary, const std::string& units) {
  const auto count = summary.at("regions").get<Index>();
  auto text = fmt::format("{} {}", count, count == 1 ? "region passes" : "regions pass");
  const auto& threshold = summary.at("threshold");
  text += threshold.is_number() ? fmt::format(" the threshold of {:.4g}{}\n", threshold.get<double>(), units) : "\n";
  if (summary.contains("auc")) text += fmt::format("AUC against the truth: {:.4f}\n", summary.at("auc").get<double>());
  return text;
}

ReadLines open_pixel_mask(const ScoredCube& cube, const std::string& named, const Path& scratch_folder) {
  const io::SpectraSource source(named);
  const io::CubeRequest request{.path = source.path, .variable = source.variable, .scratch_folder = scratch_folder};
  if (!cube.window) return io::mask_for(cube.file, request).cube.read;
  auto whole = cube.request;
  whole.header_only = true;
  auto mask = io::mask_for(io::open_cube(whole), request);
  io::cut_window(mask, *cube.window);
  return mask.cube.read;
}

Regions::Regions(Run& run, const RegionOptions& options, const ScoredCube& cube, const hsi::Scores& scores)
    : run_(run),
      options_(options),
      file_(cube.file),
      truth_(options.truth.empty() ? nullptr : open_pixel_mask(cube, options.truth, run.task.scratch_folder())),
      map_(run.context, scores, file_.cube.layout.lines, file_.cube.layout.samples, run.task.scratch_folder()) {}

WriteLines Regions::watch(WriteLines write) {
  map_.clear();
  return [this, write = std::move(write)](LineRange lines, const float* values) {
    auto written = write(lines, values);
    map_.add(lines, values);
    return written;
  };
}

Json Regions::finish() {
  auto& team = run_.context.team();
  auto& result = run_.result;
  const auto thresholds =
      options_.threshold ? std::vector(map_.scores.planes, *options_.threshold) : map_.default_thresholds();
  double strictest = NAN;
  for (const double threshold : thresholds) strictest = std::fmax(strictest, map_.sign() * threshold);
  if (std::isnan(strictest)) team.warn("too few pixels have a score to set a threshold by; give --threshold");
  const auto found = hsi::find_regions(team, map_, thresholds, options_.min_pixels);
  if (found.count > hsi::max_listed_regions) {
    team.warn(fmt::format("{} regions pass the threshold, of which /regions lists the strongest {}", found.count,
                          hsi::max_listed_regions));
  }
  result.add("threshold", thresholds);
  add_region_table(result, file_, found.strongest);
  Json summary{{"regions", found.count}, {"threshold", map_.sign() * strictest}};
  if (!truth_) return summary;

  const auto roc = hsi::roc_of(team, map_, truth_);
  if (std::isnan(roc.auc)) {
    team.warn(fmt::format("{}: marks {} of the pixels that have a score, so there is no AUC", options_.truth,
                          roc.positives == 0 ? "none" : "all"));
    return summary;
  }
  result.add_counting_dimension("roc_point", std::ssize(roc.thresholds));
  result.add("roc/threshold", roc.thresholds);
  result.add("roc/false_alarm_rate", roc.false_alarm_rates);
  result.add("roc/detection_rate", roc.detection_rates);
  summary["auc"] = roc.auc;
  return summary;
}

}  // namespace tessera

#include "app/export/stereo_pixels.hpp"

#include <fmt/core.h>

#include <cmath>

#include "io/export/maps.hpp"

namespace tessera {
namespace {

/// `maps`, with NaN wherever the pixel of the dataset `judge` is not from `min` to `max`.
io::MapStack kept_where(io::MapStack maps, const io::StoredResult& result, const std::string& judge, double min,
                        double max) {
  const auto judges = stored_maps(result, judge);
  if (judges.lines != maps.lines || judges.samples != maps.samples || judges.names.size() != maps.names.size()) {
    result.refuse_as_damaged(fmt::format("/{} should have the shape of the other maps", judge));
  }
  maps.read = [read = maps.read, judges, min, max](Index plane, LineRange lines, float* values) {
    std::vector<float> marks(lines.count * judges.samples);
    judges.read(plane, lines, marks.data());
    read(plane, lines, values);
    for (const float mark : marks) {
      if (!(mark >= min && mark <= max)) *values = NAN;
      ++values;
    }
  };
  return maps;
}

}  // namespace

std::vector<Parameter> stereo_pixel_flags() {
  using enum Parameter::Kind;
  return {
      {.name = "include_filled", .kind = flag, .help = "Also write stereo's filled pixels, which were not measured"},
      {.name = "max_depth", .kind = real, .help = "Leave out stereo's pixels beyond so many metres", .min = 0},
      {.name = "min_confidence",
       .kind = real,
       .help = "Leave out stereo's pixels of less confidence, in per cent",
       .min = 0,
       .max = 100}};
}

void check_stereo_pixel_flags(const Path& source, const io::StoredResult& result, const Parameters& parameters) {
  if (parameters.find<double>("max_depth") && !result.has("depth")) {
    throw InputError(fmt::format("--max-depth: {} has no depth; run stereo with --calibration", source.string()));
  }
  if (parameters.find<double>("min_confidence") && !result.has("confidence")) {
    throw InputError(
        fmt::format("--min-confidence: {} has no /confidence; run stereo with --confidence on", source.string()));
  }
}

io::MapStack chosen_pixels(const Export& run, const std::string& dataset, Filled filled) {
  auto maps = stored_maps(run.result, dataset);
  if (run.result.job() != "stereo" || (dataset != "disparity" && dataset != "depth")) return maps;
  if (filled == Filled::if_asked && !run.parameters.get<bool>("include_filled")) {
    maps = kept_where(std::move(maps), run.result, "valid", 1, 1);
  }
  if (const auto max = run.parameters.find<double>("max_depth")) {
    maps = kept_where(std::move(maps), run.result, "depth", 0, *max);
  }
  if (const auto min = run.parameters.find<double>("min_confidence")) {
    maps = kept_where(std::move(maps), run.result, "confidence", *min, 100);
  }
  return maps;
}

}  // namespace tessera

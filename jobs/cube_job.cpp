#include "jobs/cube_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "engine/preloader.hpp"
#include "io/cubes/mask.hpp"
#include "io/file_format.hpp"
#include "jobs/band_wavelengths.hpp"
#include "jobs/cube_cache.hpp"

namespace tessera {

void CubeInput::declare(Fields& fields) {
  const Rules list{.splits_at_commas = true};
  fields.add("variable", variable, "The array to read, where a file has several that could be the cube");
  fields.choice("band_axis", band_axis,
                "Which axis of an array holds the bands. auto: as the file says, else the last if that is plain",
                {.words = {"auto", "first", "middle", "last"}});
  fields.add("shape", shape, "LINES,SAMPLES of the image that a matrix of bands and pixels holds", list);
  fields.add("scale", scale, "Stored values are divided by this. Default: the file's gains and offsets, else 1",
             {.min = 1e-30, .max = 1e30});
  fields.add("nodata", no_data, "The stored value that means no data. Default: what the file says",
             {.words = {"none"}});
  fields.add("valid_range", valid_range,
             "LO,HI: stored values outside this range are no data. Default: what the file says", list);
  fields.add("wavelengths", wavelengths,
             "A list of the bands' wavelengths, and perhaps their widths. Default: what the file says",
             {.takes_file = true});
  fields.add("window", window, "Use only X,Y,WIDTH,HEIGHT: the first sample and line, from 0, and how many of each",
             list);
  fields.add("mask", mask, "One band of the cube's size and place; pixels where it is 0 are left out",
             {.takes_file = true});
  fields.add("use_bands", use_bands, "Use only these bands, from 0 and with both ends: 2-102,113-146", list);
  fields.add("exclude_wavelengths", exclude_wavelengths,
             "Ranges of nanometres to leave out, such as 1340-1460,1790-1960", list);
}

void CubeOptions::declare(Fields& fields) {
  declare_input(fields);
  declare_division(fields);
}

void CubeOptions::declare_input(Fields& fields) {
  CubeInput::declare(fields);
  fields.choice(
      "screen", screens,
      "Leave out fill, saturated pixels and bands of noise. off: only what the file marks, NaN and constant bands",
      {.words = {"on", "off"}});
}

void CubeOptions::declare_division(Fields& fields) {
  fields.choice("reduce", reduce, "How ranks add up their moments. auto: nccl if each has a GPU of its own, else mpi",
                {.words = {"auto", "nccl", "mpi"}, .changes_result = false});
  fields.add("tile_lines", tile_lines, "Most lines in a tile", {.min = 1, .words = {"auto"}, .changes_result = false});
}

io::CubeRequest CubeInput::request(const Path& path, const Path& scratch_folder) const {
  io::CubeRequest made{.path = path,
                       .variable = variable,
                       .scale = scale,
                       .band_axis = band_axis,
                       .no_data = no_data.text == "none" ? std::optional<double>(NAN) : no_data.number,
                       .valid_range = io::parse_valid_range(valid_range),
                       .shape = io::parse_shape(shape),
                       .scratch_folder = scratch_folder};
  io::parse_window(window);
  io::parse_band_ranges(use_bands);
  std::ranges::for_each(exclude_wavelengths, io::parse_wavelength_range);
  if (wavelengths.empty()) return made;
  const io::SpectraSource source(wavelengths);
  made.wavelengths_path = source.path;
  made.wavelengths_variable = source.variable;
  return made;
}

void CubeInput::narrow(io::CubeFile& file, const Path& scratch_folder) const {
  auto& cube = file.cube;
  if (const auto ranges = io::parse_band_ranges(use_bands); !ranges.empty()) io::flag_other_bands(cube, ranges);
  if (!exclude_wavelengths.empty() && cube.wavelengths.empty()) {
    throw InputError(
        fmt::format("{}: has no wavelengths, so --exclude-wavelengths cannot apply; give --wavelengths", cube.name));
  }
  for (const auto& word : exclude_wavelengths) {
    const auto [min_nm, max_nm] = io::parse_wavelength_range(word);
    io::flag_wavelengths(cube, min_nm, max_nm);
  }
  if (!mask.empty()) {
    const io::SpectraSource source(mask);
    io::apply_mask(file, {.path = source.path, .variable = source.variable, .scratch_folder = scratch_folder});
  }
  if (const auto part = io::parse_window(window)) io::cut_window(file, *part);
}

io::CubeFile CubeInput::open(const io::CubeRequest& request) const {
  auto file = io::open_cube(request);
  narrow(file, request.scratch_folder);
  if (file.is_library) throw InputError(fmt::format("{}: is a spectral library, not a cube", file.cube.name));
  if (file.format == "NumPy" && file.cube.layout.bands == 1) {
    throw InputError(fmt::format("{}: has one band; if it is a matrix of bands and pixels, give --shape LINES,SAMPLES",
                                 file.cube.name));
  }
  return file;
}

std::vector<Path> source_files(const std::vector<std::string>& sources) {
  std::vector<Path> files;
  for (const auto& source : sources) {
    if (!source.empty()) std::ranges::copy(io::cube_files(io::SpectraSource(source).path), std::back_inserter(files));
  }
  return files;
}

std::vector<Path> cube_job_files(const Task& task, const CubeInput& input, const std::vector<std::string>& others) {
  auto files = io::cube_files(input.request(task.inputs.front(), {}).path);
  std::ranges::copy(source_files({input.mask, input.wavelengths}), std::back_inserter(files));
  std::ranges::copy(source_files(others), std::back_inserter(files));
  return files;
}

io::CubeFile check_cube_job(const Task& task, const CubeInput& input, const std::vector<std::string>& others) {
  auto request = input.request(task.inputs.front(), task.scratch_folder());
  request.header_only = true;
  auto file = input.open(request);
  for (const auto& source : others) {
    if (!source.empty()) File::open_input(io::SpectraSource(source).path);
  }
  return file;
}

Schema cube_schema() {
  return {dimension("band", "position of the band in the file"),
          {"wavelength", {"band"}, "centre wavelength", "nm"},
          {"fwhm", {"band"}, "full width at half maximum", "nm"},
          dimension("map_row", "row of the map grid"),
          dimension("map_column", "column of the map grid"),
          {"lookup/line", {"map_row", "map_column"}, "line of the pixel that shows this cell", ""},
          {"lookup/sample", {"map_row", "map_column"}, "sample of the pixel that shows this cell", ""}};
}

Dimension add_bands(engine::Result& result, const Cube& cube, const std::vector<Index>& bands) {
  const auto add = [&](const char* name, const std::vector<double>& values) {
    auto spec = result.spec(name);
    spec.units = cube.wavelength_units;
    result.add(spec, values.empty() ? std::vector<double>(bands.size(), NAN) : select(values, bands));
  };
  result.add("band", bands);
  add("wavelength", cube.wavelengths);
  if (!cube.widths.empty()) add("fwhm", cube.widths);
  return {"band", std::ssize(bands)};
}

CubeTask::CubeTask(Run& run, const CubeOptions& options)
    : settings{.tile_lines = options.tile_lines, .scratch_folder = run.task.scratch_folder()},
      run_(run),
      screens_(options.screens),
      scene_(run.context.kept<hsi::Scene>()) {
  scene_.reducer.choose(options.reduce);
  run.context.timers().begin_stage("statistics");
  auto& preloader = run.context.kept<engine::Preloader>();
  auto request = options.request(run.task.inputs.front(), settings.scratch_folder);
  request.memory_bytes = run.context.budget().left(engine::Pool::host);
  auto& cache = run.context.kept<CubeCache>();
  request.chunk_cache = [&](const io::CacheNeeds& needs) { return cache.provide(needs, request); };
  {
    const Timers::Busy busy(run.context.timers(), Activity::read);
    const auto preloaded = preloader.take([&] { return io::cube_files(request.path); });
    file = options.open(request);
    settings.is_pinned = preloaded.on_host != nullptr && file.is_raw && !io::parse_window(options.window);
    if (settings.is_pinned)
      std::tie(file.cube.preloaded, file.cube.on_gpu) = std::pair(preloaded.on_host, preloaded.on_gpu);
  }
  if (!file.decode_ahead) cache.release();
  if (cache.is_pinned()) settings.is_pinned = true;
  if (run.task.next) read_ahead(*run.task.next);
  preloader.draw_on_budget();
  warnings = file.warnings;
  run.result.set_attribute("source", absolute(request.path).string());
}

void CubeTask::read_ahead(const Task& next) try {
  auto& preloader = run_.context.kept<engine::Preloader>();
  const auto input = options_from<CubeInput>(next.parameters);
  auto request = input.request(next.inputs.front(), next.scratch_folder());
  request.header_only = true;
  // Other formats are read under the lock that the writer of the last result needs.
  if (run_.context.team().size() == 1 && io::format_of(request.path) == io::FileFormat::envi) {
    const auto files = engine::Preloader::stamp(io::cube_files(request.path));
    const auto header = io::open_cube(request);
    if (header.is_raw && preloader.start(header.cube, files)) return;
  }
  preloader.warm_page_cache([next, input] { return cube_job_files(next, input); });
} catch (const Error&) {
  return;  // Its own task will say what is wrong.
}

hsi::Scene& CubeTask::scene() {
  if (std::exchange(is_open_, true)) return scene_;
  scene_.open(file.cube, settings);
  if (file.decode_ahead) run_.context.kept<CubeCache>().fill(file, scene_.strip().lines, scene_.progress());
  return scene_;
}

void CubeTask::use_only(const std::vector<Index>& bands, const std::string& cause) {
  require(!is_open_, "bands are flagged after the scene was opened");
  auto& flagged = file.cube.flagged_bands;
  auto& unused = unused_bands_[cause];
  for (Index band = 0; band < cube().layout.bands; ++band) {
    if (std::ranges::count(bands, band) > 0 || std::ranges::count(flagged, band) > 0) continue;
    flagged.push_back(band);
    unused.push_back(band);
  }
  std::ranges::sort(flagged);
  std::ranges::sort(unused);
}

const hsi::Measurement& CubeTask::measure(hsi::ScreenSettings screening) {
  screening.screens = screens_;
  return scene().measure(screening);
}

const hsi::Measurement& CubeTask::screen(const hsi::Scene::Pass& pass, hsi::ScreenSettings screening) {
  screening.screens = screens_;
  return scene().screen(screening, pass);
}

void CubeTask::start_over() {
  run_.result.start_over();
  run_.result.set_attribute("source", absolute(run_.task.inputs.front()).string());
  has_image_dimensions_ = false;
}

void CubeTask::add_image_dimensions() {
  if (std::exchange(has_image_dimensions_, true)) return;
  auto& result = run_.result;
  if (const auto& lookup = file.lookup) {
    result.add_counting_dimension("map_row", lookup->lines);
    result.add_counting_dimension("map_column", lookup->samples);
    result.add_grid_mapping("lookup/crs", lookup->grid);
    result.add("lookup/line", lookup->read(true));
    result.add("lookup/sample", lookup->read(false));
  }
  result.add_image_dimensions(cube().layout.lines, cube().layout.samples, file.place);
}

WriteLines CubeTask::add_maps(const std::vector<std::string>& names) {
  add_image_dimensions();
  std::vector<ArraySpec> maps;
  maps.reserve(names.size());
  for (const auto& name : names) maps.push_back(run_.result.spec(name));
  return add_map_specs(maps);
}

WriteLines CubeTask::add_map_specs(const std::vector<ArraySpec>& maps) {
  return run_.result.add_maps(maps, scene().strip().tile_lines);
}

Json CubeTask::summary() {
  const auto& layout = cube().layout;
  const auto& measured = scene_.measurement();
  const auto& pixels = measured.screened;
  scene_.count_compute_time();
  Json fields = {{"lines", layout.lines},
                 {"samples", layout.samples},
                 {"bands", layout.bands},
                 {"scale", cube().scale},
                 {"input_bytes", layout.lines * layout.line_bytes()},
                 {"bands_used", measured.moments.bands.size()},
                 {"pixels_used", measured.moments.pixels},
                 {"pixels_left_out",
                  {{"no_data", pixels.no_data},
                   {"flat", pixels.flat},
                   {"saturated", pixels.saturated},
                   {"repeated", pixels.repeated}}},
                 {"pixels_with_gaps_filled", pixels.gaps_filled},
                 {"shared_gpu", scene_.reducer.shares_gpu()},
                 {"reduce", scene_.reducer.name()},
                 {"reduced_bytes", scene_.reduced_bytes()},
                 {"serial_seconds", scene_.serial_seconds},
                 {"warnings", warnings}};
  fields.update(dropped_fields(measured.dropped, cube()));
  auto flagged = measured.dropped.flagged;
  for (const auto& entry : unused_bands_) {
    set_dropped(fields, entry.first, cube(), entry.second);
    std::erase_if(flagged, [&](Index band) { return std::ranges::binary_search(entry.second, band); });
  }
  set_dropped(fields, "flagged", cube(), flagged);
  set_wavelength_range(fields, cube(), measured.moments.bands);
  if (!file.variable.empty()) fields["variable"] = file.variable;
  return fields;
}

Json cover_fields(const std::vector<std::string>& names, const hsi::SceneCover& cover) {
  auto fields = Json::object();
  for (std::size_t i = 0; i < names.size(); ++i) {
    auto name = names[i];
    for (int use = 2; fields.contains(name); ++use) name = fmt::format("{} ({})", names[i], use);
    fields[name]["mean"] = cover.means[i];
    if (!std::isnan(cover.areas_m2[i])) fields[name]["area_m2"] = cover.areas_m2[i];
  }
  return fields;
}

Json dropped_fields(const hsi::DroppedBands& dropped, const Cube& cube) {
  const Json causes = {{"flagged", dropped.flagged},
                       {"no_data", dropped.empty},
                       {"constant", dropped.constant},
                       {"often_no_data", dropped.often_missing},
                       {"noise", dropped.noise}};
  std::vector<Index> all;
  for (const auto& bands : causes) all.insert(all.end(), bands.begin(), bands.end());
  std::ranges::sort(all);
  Json fields = {{"dropped_bands", all}};
  for (const auto& cause : causes.items())
    set_dropped(fields, cause.key(), cube, cause.value().get<std::vector<Index>>());
  return fields;
}

std::string describe_dropped(const Json& summary) {
  std::string text;
  for (const auto& [key, reason] : {std::pair{"flagged", "flagged bad"},
                                    {"no_data", "all no-data"},
                                    {"constant", "constant"},
                                    {"often_no_data", "no-data or saturated in many pixels"},
                                    {"noise", "noise"},
                                    {"uncovered", "not in the spectra or the background"},
                                    {"outside_windows", "outside the gas's windows or its table"},
                                    {"dependent", "combinations of the others"}}) {
    const auto bands = summary.at("dropped_because").value(key, std::vector<Index>{});
    const auto ends_nm = summary.value("dropped_wavelengths_nm", Json::object()).value(key, std::vector<double>{});
    if (!bands.empty()) text += fmt::format("Dropped bands ({}): {}\n", reason, describe_bands(bands, ends_nm));
  }
  return text;
}

std::string describe_cube(const Json& summary) {
  const auto number = [&](const char* key) { return summary.at(key).get<Index>(); };
  auto text = summary.contains("variable") ? fmt::format("Array: {}\n", summary.at("variable").get<std::string>()) : "";
  text += fmt::format("Used {} of {} bands{} and {} of {} pixels ({} lines x {} samples)\n", number("bands_used"),
                      number("bands"), describe_wavelength_range(summary), number("pixels_used"),
                      number("lines") * number("samples"), number("lines"), number("samples"));
  text += describe_dropped(summary);
  const auto left_out = summary.value("pixels_left_out", Json::object());
  for (const auto& [key, reason] : {std::pair{"no_data", "no-data"},
                                    {"flat", "fill, flat across the bands"},
                                    {"repeated", "fill, one spectrum repeated over a border"},
                                    {"saturated", "saturated"}}) {
    if (const Index count = left_out.value(key, Index{0}); count > 0)
      text += fmt::format("Pixels left out ({}): {}\n", reason, count);
  }
  if (const Index count = summary.value("pixels_with_gaps_filled", Index{0}); count > 0)
    text += fmt::format("Pixels kept, with a few no-data bands predicted from their others: {}\n", count);
  return text;
}

}  // namespace tessera

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "app/commands/command.hpp"
#include "base/text.hpp"
#include "hsi/band_survey.hpp"
#include "io/cubes/cube_file.hpp"
#include "io/file_format.hpp"
#include "io/hdf5/reader.hpp"
#include "io/images/frame_files.hpp"
#include "io/images/frames.hpp"
#include "io/images/image_file.hpp"
#include "io/matlab/reader.hpp"
#include "io/result/format_version.hpp"
#include "io/spectra/spectra.hpp"
#include "jobs/jobs.hpp"
#include "jobs/unmix/request.hpp"
#include "jobs/unmix/summary.hpp"

namespace tessera {
namespace {

/// The same facts for a script and for a reader.
struct Description {
  Json fields;
  std::string text;
};

void add_arrays(Description& description, const std::vector<io::ArrayInfo>& arrays) {
  auto& listed = description.fields["arrays"] = Json::object();
  description.text += "Arrays:\n";
  for (const auto& array : arrays) {
    listed[array.name] = {{"shape", array.shape}, {"type", array.type_name}};
    description.text += fmt::format("  {}\n", array.describe());
  }
}

void add_scan(Description& description, const Cube& cube) {
  Progress progress(true);
  const auto scan = hsi::scan_cube(cube, progress);
  description.fields.update({{"sum", scan.sum}, {"bands_used", scan.bands_used}, {"pixels_used", scan.pixels_used}});
  description.fields.update(dropped_fields(scan.dropped));
  description.text += fmt::format("Sum of the stored values: {:.15g}\nUsable: {} of {} bands, {} of {} pixels\n{}",
                                  scan.sum, scan.bands_used, cube.layout.bands, scan.pixels_used, cube.layout.pixels(),
                                  describe_dropped(description.fields));
}

Description describe_cube(const io::CubeFile& file, bool scan) {
  const auto& cube = file.cube;
  const auto& layout = cube.layout;
  Description description{{{"kind", file.is_library ? "spectra" : "cube"},
                           {"format", file.format},
                           {"variable", file.variable},
                           {"lines", layout.lines},
                           {"samples", layout.samples},
                           {"bands", layout.bands},
                           {"type", name_of(layout.type)},
                           {"interleave", file.interleave},
                           {"scale", cube.scale},
                           {"no_data", cube.no_data},
                           {"flagged_bands", cube.flagged_bands},
                           {"wavelengths", cube.wavelengths},
                           {"wavelength_units", cube.wavelength_units},
                           {"warnings", file.warnings}},
                          {}};
  auto& text = description.text;
  text = file.is_library
             ? fmt::format("ENVI library: {} spectra x {} bands", layout.lines, layout.samples)
             : fmt::format("{} cube{}{}: {} lines x {} samples x {} bands", file.format,
                           file.variable.empty() ? "" : " ", file.variable, layout.lines, layout.samples, layout.bands);
  text += fmt::format(", {}, {}, {}\nScale: {}\n", name_of(layout.type), file.interleave,
                      format_bytes(static_cast<double>(layout.lines * layout.line_bytes())), cube.scale);
  if (!std::isnan(cube.no_data)) text += fmt::format("No-data value: {}\n", cube.no_data);
  if (!cube.wavelengths.empty()) {
    text += fmt::format("Wavelengths: {:g} to {:g} ({})\n", cube.wavelengths.front(), cube.wavelengths.back(),
                        cube.wavelength_units == "nm" ? "nm" : "no unit given");
  }
  if (const auto place = file.lookup ? file.lookup->grid : file.place) {
    description.fields[file.lookup ? "lookup_grid" : "place"] = {{"transform", place->transform}, {"wkt", place->wkt}};
    const auto names = split(place->wkt, '"');
    text += fmt::format("On the map{}: {}, from {}, {}\n", file.lookup ? ", through a lookup table" : "",
                        names.size() > 1 ? names[1] : "no projection", place->transform[0], place->transform[3]);
  }
  if (!cube.flagged_bands.empty() && !scan) text += fmt::format("Flagged bad: {}\n", format_ranges(cube.flagged_bands));
  for (const auto& warning : file.warnings) text += fmt::format("Warning: {}\n", warning);
  if (scan) add_scan(description, cube);
  return description;
}

Description describe_frames(const Path& path) {
  const auto frames = io::find_frames(path);
  const auto& [size, channels, type] = frames.layout;
  Description description;
  auto& [fields, text] = description;
  if (frames.is_video()) {
    const auto header = io::open_video(path)->header();
    fields = {{"kind", "video"},
              {"format", header.container},
              {"codec", header.codec},
              {"frames_per_second", header.frames_per_second}};
    text = fmt::format("Video ({}): {} frames at {:.4g} a second, ", header.codec, frames.count(),
                       header.frames_per_second);
  } else if (io::names_a_set(path)) {
    fields = {{"kind", "images"}, {"first", frames.name(0)}, {"last", frames.name(frames.count() - 1)}};
    text = fmt::format("{} images, from {} to {}: ", frames.count(), frames.name(0), frames.name(frames.count() - 1));
  } else {
    const auto format = io::image_format_of(path).value();
    fields = {{"kind", "image"}, {"format", format}};
    text = fmt::format("{} image: ", format);
  }
  fields.update({{"frames", frames.count()},
                 {"width", size.columns},
                 {"height", size.rows},
                 {"channels", channels},
                 {"type", name_of(type)},
                 {"warnings", frames.warnings}});
  text += fmt::format("{}, {}, {}\n", io::to_text(size), channels == 1 ? "grey" : "colour", name_of(type));
  for (const auto& warning : frames.warnings) text += fmt::format("Warning: {}\n", warning);
  return description;
}

std::optional<Description> describe_result(const Path& path, const io::Hdf5Reader& reader) {
  const auto version = reader.number_attribute("/", "format_version");
  if (version.empty() || reader.text_attribute("/", "tessera_version").empty()) return std::nullopt;
  io::refuse_newer_format(reader, path);
  try {
    const auto text_of = [&](const char* name) { return reader.text_attribute("/", name).at(0); };
    Description description{{{"kind", "result"},
                             {"format_version", static_cast<Index>(version.front())},
                             {"job", text_of("job")},
                             {"tessera_version", text_of("tessera_version")},
                             {"inputs", reader.text_attribute("/", "inputs")},
                             {"parameters", Json::parse(text_of("parameters"))},
                             {"summary", Json::parse(text_of("summary"))}},
                            fmt::format("Result of {}, by tessera {}\n", text_of("job"), text_of("tessera_version"))};
    for (const auto& input : reader.text_attribute("/", "inputs"))
      description.text += fmt::format("Input: {}\n", input);
    const auto job = std::ranges::find(all_jobs(), text_of("job"), &Job::name);
    if (job != all_jobs().end()) description.text += job->describe(description.fields["summary"]);
    add_arrays(description, reader.datasets());
    return description;
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{}: its attributes are damaged: {}", path.string(), error.what()));
  }
}

bool is_tiff_cube(const Path& path, bool scan) {
  if (io::image_format_of(path) != "TIFF") return false;
  try {
    io::read_image_layout(path);
    return scan;
  } catch (const InputError&) {
    return true;
  }
}

Description describe_file(const Path& path, const Parameters& parameters) {
  const bool scan = parameters.get<bool>("scan");
  if (io::names_a_set(path) || io::has_video_extension(path) ||
      (io::has_image_extension(path) && !is_tiff_cube(path, scan)))
    return describe_frames(path);
  const io::CubeRequest request{.path = path,
                                .variable = parameters.find<std::string>("variable").value_or(""),
                                .band_axis = parameters.get<std::string>("band_axis"),
                                .header_only = !scan,
                                .scratch_folder = std::filesystem::temp_directory_path()};
  const auto format = io::format_of(path);
  if (format == io::FileFormat::envi || format == io::FileFormat::raster)
    return describe_cube(io::open_cube(request), scan);
  if (format == io::FileFormat::text) {
    const auto spectra = io::read_spectra(io::SpectraSource(path), {});
    const auto& values = spectra.values;
    return {{{"kind", "spectra"}, {"spectra", values.rows()}, {"bands", values.columns()}, {"names", spectra.names}},
            fmt::format("Table: {} spectra x {} bands\n", values.rows(), values.columns())};
  }

  std::vector<io::ArrayInfo> arrays;
  if (format == io::FileFormat::hdf5) {
    const io::Hdf5Reader reader(path);
    if (auto result = describe_result(path, reader); result && request.variable.empty()) return *result;
    arrays = reader.datasets();
  } else {
    arrays = io::MatlabReader(path).arrays();
  }
  Description description;
  try {
    description = describe_cube(io::open_cube(request), scan);
  } catch (const InputError& error) {
    // A library or a file of several cubes is still worth listing.
    if (scan || !request.variable.empty()) throw;
    description = {{{"kind", "arrays"}, {"not_a_cube", error.what()}}, "No single cube\n"};
  }
  add_arrays(description, arrays);
  return description;
}

}  // namespace

Command info_command() {
  auto parameters = unmix_parameters();
  std::erase_if(parameters, [](const Parameter& row) {
    return row.name != "variable" && row.name != "band_axis" && row.name != "json";
  });
  parameters.push_back(
      {.name = "scan", .kind = Parameter::Kind::flag, .help = "Read the data, and say what unmix would drop"});
  return {.name = "info",
          .help = "Describe an input or a result",
          .input_names = {"FILE"},
          .parameters = parameters,
          .run = [](const Invocation& invocation, Team& world) {
            if (!world.is_first()) return ExitCode::done;
            const auto description = describe_file(invocation.inputs.front(), invocation.parameters);
            fmt::print("{}",
                       invocation.parameters.get<bool>("json") ? to_text(description.fields) + "\n" : description.text);
            return ExitCode::done;
          }};
}

}  // namespace tessera

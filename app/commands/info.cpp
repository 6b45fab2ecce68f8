#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "app/commands/command.hpp"
#include "app/commands/terminal.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "hsi/band_survey.hpp"
#include "io/cubes/cube_file.hpp"
#include "io/file_format.hpp"
#include "io/hdf5/reader.hpp"
#include "io/images/frame_files.hpp"
#include "io/images/frames.hpp"
#include "io/images/image_file.hpp"
#include "io/matlab/reader.hpp"
#include "io/recordings/columns.hpp"
#include "io/recordings/recording_file.hpp"
#include "io/result/format_version.hpp"
#include "io/spectra/spectra.hpp"
#include "io/tables/delimited.hpp"
#include "jobs/band_wavelengths.hpp"
#include "jobs/cube_job.hpp"
#include "jobs/jobs.hpp"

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
  Progress progress(progress_on_stderr(true));
  const auto scan = hsi::scan_cube(cube, progress);
  description.fields.update({{"sum", scan.sum}, {"bands_used", scan.bands_used}, {"pixels_used", scan.pixels_used}});
  description.fields.update(dropped_fields(scan.dropped, cube));
  description.text += fmt::format("Sum of the stored values: {:.15g}\nUsable: {} of {} bands, {} of {} pixels\n{}",
                                  scan.sum, scan.bands_used, cube.layout.bands, scan.pixels_used, cube.layout.pixels(),
                                  describe_dropped(description.fields));
}

std::string span_of_values(const std::vector<double>& values) {
  const auto [min, max] = std::ranges::minmax(values);
  return min == max ? fmt::format("{:g}", min) : fmt::format("{:g} to {:g}", min, max);
}

/// In WKT, a projection's name is the first text in quotes, and the unit of its coordinates is named last.
std::string describe_place(const Georeference& place) {
  const auto& wkt = place.wkt;
  const auto& transform = place.transform;
  const auto first_quoted = [](std::string_view text, std::string_view otherwise) {
    const auto parts = split(text, '"');
    return parts.size() > 1 ? parts[1] : otherwise;
  };
  const auto unit = first_quoted(std::string_view(wkt).substr(std::min(wkt.rfind("UNIT["), wkt.size())), "unknown");
  return fmt::format("{}; first corner at {:.10g}, {:.10g}; pixels of {:g} x {:g} (unit: {})",
                     first_quoted(wkt, "no projection"), transform[0], transform[3],
                     std::hypot(transform[1], transform[4]), std::hypot(transform[2], transform[5]), lower_case(unit));
}

Description describe_cube_file(const io::CubeFile& file, bool scan) {
  const auto& cube = file.cube;
  const auto& layout = cube.layout;
  // The cube's own may only be a mark for what a mask or a range rules out.
  const auto& valid = file.validity.values.front();
  const double no_data = valid.no_data.empty() ? NAN : valid.no_data.front();
  Description description{{{"kind", file.is_library ? "spectra" : "cube"},
                           {"format", file.format},
                           {"variable", file.variable},
                           {"lines", layout.lines},
                           {"samples", layout.samples},
                           {"bands", layout.bands},
                           {"type", name_of(file.stored_type)},
                           {"interleave", file.interleave},
                           {"scale", cube.scale},
                           {"gains", cube.gains},
                           {"offsets", cube.offsets},
                           {"no_data", no_data},
                           {"flagged_bands", cube.flagged_bands},
                           {"wavelengths", cube.wavelengths},
                           {"widths", cube.widths},
                           {"wavelength_units", cube.wavelength_units},
                           {"warnings", file.warnings}},
                          {}};
  auto& text = description.text;
  text = file.is_library
             ? fmt::format("ENVI library: {} spectra x {} bands", layout.lines, layout.samples)
             : fmt::format("{} cube{}{}: {} lines x {} samples x {} bands", file.format,
                           file.variable.empty() ? "" : " ", file.variable, layout.lines, layout.samples, layout.bands);
  text +=
      fmt::format(", {}, {}, {}\n", name_of(file.stored_type), file.interleave,
                  format_bytes(static_cast<double>(layout.pixels() * layout.bands * sample_bytes(file.stored_type))));
  if (cube.scale != 1) text += fmt::format("Scale: stored values are divided by {}\n", cube.scale);
  if (!cube.gains.empty())
    text += fmt::format("Gains: {}; offsets: {}\n", span_of_values(cube.gains), span_of_values(cube.offsets));
  if (!std::isnan(no_data)) text += fmt::format("No-data value: {}\n", no_data);
  if (std::isfinite(valid.min) || std::isfinite(valid.max)) {
    description.fields["valid_range"] = {valid.min, valid.max};
    text += fmt::format("Valid range: {:g} to {:g}\n", valid.min, valid.max);
  }
  if (!file.validity.masks.empty()) text += "A mask in the file marks the valid pixels\n";
  const char* const unit = cube.wavelength_units == "nm" ? "nm" : "(no unit given)";
  if (!cube.wavelengths.empty()) text += fmt::format("Wavelengths: {} {}\n", span_of_values(cube.wavelengths), unit);
  if (!cube.widths.empty()) text += fmt::format("Band widths: {} {}\n", span_of_values(cube.widths), unit);
  if (const auto place = file.lookup ? file.lookup->grid : file.place) {
    description.fields[file.lookup ? "lookup_grid" : "place"] = {{"transform", place->transform}, {"wkt", place->wkt}};
    text += fmt::format("Georeferenced{}: {}\n", file.lookup ? ", through a lookup table" : "", describe_place(*place));
  }
  if (const auto& flagged = cube.flagged_bands; !flagged.empty() && !scan)
    text += fmt::format("Bands flagged bad: {}\n", describe_bands(flagged, wavelengths_of_runs_nm(cube, flagged)));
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
  text += fmt::format("{} pixels, {}, {}\n", io::to_text(size), channels == 1 ? "grey" : "colour", name_of(type));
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

struct InfoOptions {
  CubeInput input;
  bool json = false;
  bool scan = false;

  void declare(Fields& fields) {
    input.declare(fields);
    fields.add("json", json, "Print the summary as one JSON object", {.changes_result = false});
    fields.add("scan", scan, "Read the data, and say what unmix would drop");
  }

  /// Any file that reads as a cube: a library or a single band too.
  [[nodiscard]] io::CubeFile open(const Path& path) const {
    auto request = input.request(path, std::filesystem::temp_directory_path());
    request.header_only = !scan;
    auto file = io::open_cube(request);
    input.narrow(file, request.scratch_folder);
    return file;
  }
};

/// A TIFF that would do as an image is a cube all the same if it has more pages than an image has channels.
bool is_tiff_cube(const Path& path, const InfoOptions& options) {
  if (io::image_format_of(path) != "TIFF") return false;
  try {
    io::read_image_layout(path);
  } catch (const InputError&) {
    return true;
  }
  try {
    return options.scan || options.open(path).cube.layout.bands > 4;
  } catch (const InputError&) {
    return false;
  }
}

/// Whether a line near the top heads three columns with x, y and z.
bool heads_three_axes(const Path& path) {
  const auto start = first_bytes(path, 8192);
  for (const auto line : io::split_rows(start)) {
    if (std::ranges::count(line, '"') % 2 == 1) continue;
    const auto rows = io::parse_delimited(line, io::separator_in(line, ' '));
    if (rows.empty() || std::ranges::any_of(rows[0].cells, io::names_wavelengths)) continue;
    try {
      if (io::axis_columns(rows[0].cells)) return true;
    } catch (const InputError&) {
      return true;  // It heads several such sets.
    }
  }
  return false;
}

/// Nothing unless the table's headings, or the gravity in its numbers, show an accelerometer.
std::optional<Description> describe_recording(const Path& path) {
  const bool is_headed = heads_three_axes(path);
  io::RecordingFile file;
  try {
    file = io::read_recording(path, {}, {});
  } catch (const InputError& error) {
    if (!is_headed) return std::nullopt;
    return Description{{{"kind", "recording"}, {"warnings", Json::array({error.what()})}},
                       fmt::format("Accelerometer table\nWarning: {}\n", error.what())};
  }
  std::vector<double> magnitudes;
  for (std::size_t at = 0; at < file.accelerations.size(); at += 3) {
    const double magnitude = std::hypot(file.accelerations[at], file.accelerations[at + 1], file.accelerations[at + 2]);
    if (!std::isnan(magnitude)) magnitudes.push_back(magnitude);
  }
  std::ranges::sort(magnitudes);
  const double median_g = magnitudes.empty() ? NAN : magnitudes[magnitudes.size() / 2];
  if (!is_headed && !(median_g > 0.7 && median_g < 1.5)) return std::nullopt;
  const double seconds = file.times.back() + file.step;
  Description description{
      {{"kind", "recording"},
       {"samples", file.times.size()},
       {"rate", 1 / file.step},
       {"seconds", seconds},
       {"median_g", median_g},
       {"warnings", file.warnings}},
      fmt::format("Accelerometer table: {} samples at {:.4g} a second, over {:.4g} s; median {:.3g} g\n",
                  file.times.size(), 1 / file.step, seconds, median_g)};
  for (const auto& warning : file.warnings) description.text += fmt::format("Warning: {}\n", warning);
  return description;
}

Description describe_table(const Path& path) {
  if (auto recording = describe_recording(path)) return *recording;
  const auto spectra = io::read_spectra(io::SpectraSource(path), {});
  const auto& values = spectra.values;
  Description description{{{"kind", "spectra"},
                           {"spectra", values.rows()},
                           {"bands", values.columns()},
                           {"names", spectra.names},
                           {"wavelengths", spectra.wavelengths}},
                          fmt::format("Table: {} spectra x {} bands\n", values.rows(), values.columns())};
  if (!spectra.wavelengths.empty())
    description.text += fmt::format("Wavelengths: {} nm\n", span_of_values(in_nanometres(spectra.wavelengths)));
  return description;
}

Description describe_file(const Path& path, const InfoOptions& options) {
  if (extension_of(path) == ".toml")
    throw InputError(path.string() + ": info describes data; tessera plan and tessera status describe a campaign");
  const bool scan = options.scan;
  const auto request = options.input.request(path, {});
  if ((io::names_a_set(path) && !io::is_zarr_folder(path)) || io::has_video_extension(path) ||
      (io::has_image_extension(path) && !is_tiff_cube(path, options)))
    return describe_frames(path);
  const auto format = io::format_of(path);
  if (format == io::FileFormat::text) return describe_table(path);
  if (format != io::FileFormat::hdf5 && format != io::FileFormat::matlab)
    return describe_cube_file(options.open(path), scan);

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
    description = describe_cube_file(options.open(path), scan);
  } catch (const InputError& error) {
    // A library or a file of several cubes is still worth listing.
    if (scan || !request.variable.empty()) throw;
    const std::string cause = error.what();
    const bool has_none = cause.find("no array could be") != std::string::npos;
    description = {{{"kind", "arrays"}, {"not_a_cube", cause}},
                   has_none ? "No single cube\n" : fmt::format("No single cube: {}\n", cause)};
  }
  add_arrays(description, arrays);
  return description;
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .help = "Describe an input or a result",
          .input_names = {"FILE"},
          .parameters = parameters_of<InfoOptions>(),
          .run = [](const Invocation& invocation, Team& world) {
            if (!world.is_first()) return ExitCode::done;
            const auto options = options_from<InfoOptions>(invocation.parameters);
            const auto description = describe_file(invocation.inputs.front(), options);
            fmt::print("{}", options.json ? to_text(description.fields) + "\n" : description.text);
            return ExitCode::done;
          }};
}

}  // namespace tessera

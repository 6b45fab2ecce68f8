#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "engine/stream.hpp"
#include "hsi/plumes/synthetic.hpp"
#include "hsi/synthetic.hpp"
#include "io/cubes/envi.hpp"
#include "io/cubes/envi_writer.hpp"
#include "io/gases/gas_tables.hpp"
#include "io/result/write_back.hpp"
#include "jobs/presentations.hpp"
#include "jobs/unmix/findings.hpp"

namespace tessera {
namespace {

struct SynthOptions {
  Index lines = 512;
  Index samples = 614;
  std::optional<Index> bands;
  std::string type = "int16";
  std::string interleave = "bil";
  std::optional<double> scale;
  Index materials = 8;
  std::string library;
  std::optional<double> concentration;
  std::optional<Index> patch_size;
  bool pure_pixels = false;
  std::optional<double> snr_db = 30;
  Path absorption;
  std::optional<double> plume;
  Path noise;

  void declare(Fields& fields) {
    fields.add("lines", lines, "Height in pixels", {.min = 1});
    fields.add("samples", samples, "Width in pixels", {.min = 1});
    fields.add("bands", bands, "Number of bands. Default: the library's, else 224", {.min = 1, .max = io::max_bands});
    fields.choice("type", type, "Sample type", {.words = {sample_type_names.begin() + 1, sample_type_names.end()}});
    fields.choice("interleave", interleave, "Order of the samples", {.words = {"bsq", "bil", "bip"}});
    fields.add("scale", scale,
               "Reflectance is stored times this. Default: 10000 for integers, 200 for uint8, 1 for floats",
               {.min = 1e-30, .max = 1e30});
    fields.add("materials", materials, "Number of spectra mixed", {.min = 1, .max = hsi::max_endmembers});
    fields.add("library", library, "FILE[:VARIABLE] to draw the spectra from. Default: smooth random ones",
               {.takes_file = true});
    fields.add("concentration", concentration,
               "Dirichlet parameter of the fractions; smaller gives purer pixels. Default: 1 / materials",
               {.min = 1e-6, .max = 1e6});
    fields.add("patch_size", patch_size,
               "Lay the materials out in patches about so many pixels across, which are mixed where they meet. "
               "Default: every pixel is mixed at random",
               {.min = 1});
    fields.add("pure_pixels", pure_pixels, "Give each material one pixel to itself");
    fields.add("snr", snr_db, "Signal-to-noise ratio in dB; inf for no noise",
               {.min = -100, .max = 300, .words = {"inf"}});
    fields.add("absorption", absorption,
               "A gas's table, as plumes takes it. The scene is then radiance, under a plume of that gas");
    fields.add("plume", plume, "The plume's peak in ppm m. Default: 3000", {.min = 0, .max = 1e6});
    fields.add("noise", noise, "The sensor's noise by wavelength, for radiance, in place of --snr");
  }
};

Schema synth_schema() {
  return mixture_schema() +
         Schema{{"plume", {"y", "x"}, "gas above the background", "ppm m", Role::map, SampleType::float32, "Plume"},
                {.name = "cube",
                 .dimensions = {"band", "y", "x"},
                 .long_name = "scaled values of the scene, if it has no file of its own",
                 .role = Role::map}};
}

/// The output names any one of the three files, or their stem.
struct SceneFiles {
  explicit SceneFiles(const Path& output) : truth(output), data(output), header(output) {
    const auto extension = lower_case(output.extension().string());
    const bool names_data = !extension.empty() && io::is_envi_data_extension(extension);
    const bool has_extension = names_data || extension == ".hdr" || extension == ".h5";
    const std::string stem = has_extension ? Path(output).replace_extension() : output;
    if (extension != ".h5") truth = stem + ".truth.h5";
    if (extension != ".hdr") header = stem + ".hdr";
    if (!names_data) data = stem + ".img";
  }

  Path truth;
  Path data;
  Path header;
};

struct Recipe {
  io::EnviDescription cube;
  io::Spectra spectra;
  std::optional<hsi::plumes::SyntheticRadiance> radiance{};
};

io::Spectra draw_from_library(const io::SpectraSource& source, const SynthOptions& options, Index seed) {
  io::SpectraHints hints;
  if (const auto bands = options.bands) hints.band_counts = {*bands};
  auto library = io::read_spectra(source, hints);
  auto whole = first_indices(library.values.rows());
  std::erase_if(whole,
                [&](Index row) { return !std::isfinite(dot(library.values.row(row), library.values.row(row))); });
  const Index materials = options.materials;
  if (materials > std::ssize(whole)) {
    throw InputError(fmt::format("{}: holds {} spectra with no gaps, fewer than --materials {}", source.path.string(),
                                 whole.size(), materials));
  }
  auto chosen = select(whole, hsi::choose_distinct(materials, std::ssize(whole), seed));
  std::ranges::sort(chosen);
  library.values = library.values.select_rows(chosen);
  if (!library.names.empty()) library.names = select(library.names, chosen);
  library.wavelengths = in_nanometres(library.wavelengths);
  return library;
}

io::Spectra invent_spectra(const SynthOptions& options, Index seed) {
  const Index bands = options.bands.value_or(224);
  io::Spectra spectra{hsi::smooth_spectra(options.materials, bands, seed), {}, {}};
  for (Index band = 0; band < bands; ++band) {
    spectra.wavelengths.push_back(400 +
                                  2100 * static_cast<double>(band) / std::max(1.0, static_cast<double>(bands - 1)));
  }
  return spectra;
}

void add_radiance(Recipe& recipe, const SynthOptions& options, Index seed) {
  auto& cube = recipe.cube;
  if (cube.wavelengths_nm.size() < 2) throw InputError("--absorption needs spectra of at least 2 known wavelengths");
  // Neighbouring bands overlap, as EMIT's do.
  cube.widths_nm = hsi::plumes::band_spacings(cube.wavelengths_nm);
  for (double& width : cube.widths_nm) width *= 1.15;
  recipe.radiance.emplace(
      io::read_gas_table(options.absorption), hsi::plumes::SensorBands{cube.wavelengths_nm, cube.widths_nm},
      options.noise.empty() ? std::vector<hsi::plumes::BandNoiseModel>()
                            : io::read_noise(options.noise, cube.wavelengths_nm),
      hsi::plumes::SyntheticRadiance::Settings{options.lines, options.samples, options.plume.value_or(3000), seed});
  if (!options.scale && !is_floating(cube.layout.type))
    cube.scale = (cube.layout.type == SampleType::uint8 ? 200 : 30000) / recipe.radiance->max_radiance();
  cube.description = "Synthetic radiance with a plume, made by tessera synth";
}

Recipe recipe_of(const Task& task, const SynthOptions& options) {
  const Index seed = common_options(task).seed;
  Recipe recipe{{},
                options.library.empty() ? invent_spectra(options, seed)
                                        : draw_from_library(io::SpectraSource(options.library), options, seed)};
  auto& cube = recipe.cube;
  const auto type =
      static_cast<SampleType>(std::ranges::find(sample_type_names, options.type) - sample_type_names.begin());
  cube.interleave = options.interleave;
  cube.layout = {options.lines, options.samples, recipe.spectra.values.columns(), type, cube.interleave == "bip"};
  with_prefix(task.output.empty() ? "the scene" : task.output.string(), [&] { io::check_limits(cube.layout); });
  const double integer_scale = type == SampleType::uint8 ? 200 : 10000;
  cube.scale = options.scale.value_or(is_floating(type) ? 1 : integer_scale);
  cube.wavelengths_nm = recipe.spectra.wavelengths;
  cube.description = "Synthetic linear mixtures, made by tessera synth";
  if (!options.absorption.empty()) {
    add_radiance(recipe, options, seed);
  } else if (options.plume || !options.noise.empty()) {
    throw InputError("--plume and --noise are for radiance; give the gas's --absorption too");
  }
  return recipe;
}

void check_recipe(const Task& task, const SynthOptions& options) {
  const auto recipe = recipe_of(task, options);
  if (task.output.empty()) return;
  const auto& layout = recipe.cube.layout;
  const auto needed = static_cast<double>(layout.lines * layout.line_bytes());
  const auto free = static_cast<double>(space(folder_of(task.output)).available);
  if (needed > free) {
    throw InputError(fmt::format("{}: a scene of this size needs {}, but the disk has {} free", task.output.string(),
                                 format_bytes(needed), format_bytes(free)));
  }
}

/// Collective. Adds the header and the data file beside the result, and returns where the second is written.
Path begin_envi_scene(Run& run, const SceneFiles& files, const io::EnviDescription& cube) {
  auto data = run.result.add_companion(files.data);
  const auto header = run.result.add_companion(files.header);
  const auto text = io::envi_header_text(cube);
  if (run.context.team().is_first()) File::open_output(header).write(0, std::as_bytes(std::span(text)));
  return data;
}

/// With no `files`, the scene goes into the result.
Json make_scene(Run& run, const SynthOptions& options, const std::optional<SceneFiles>& files) {
  auto& team = run.context.team();
  auto& result = run.result;
  run.context.timers().begin_stage("scene");
  const auto recipe = recipe_of(run.task, options);
  const auto& layout = recipe.cube.layout;
  const hsi::SyntheticScene scene(
      recipe.spectra.values,
      {.pixels = layout.pixels(),
       .concentration = options.concentration.value_or(1 / static_cast<double>(options.materials)),
       .snr_db = options.noise.empty() ? options.snr_db.value_or(HUGE_VAL) : HUGE_VAL,
       .pure_pixels = options.pure_pixels,
       .seed = run.common.seed,
       .radiance = recipe.radiance ? &*recipe.radiance : nullptr,
       .patch_size = options.patch_size.value_or(0),
       .samples = layout.samples});

  const Index line_bytes =
      layout.line_bytes() +
      bytes_of<float>((options.materials + (recipe.radiance ? 1 : 0) + (files ? 0 : layout.bands)) * layout.samples);
  const Index tile_bytes = std::min(4 * mebibyte, run.context.budget().left(engine::Pool::host));
  const auto strip = deal_lines(layout.lines, std::max<Index>(1, tile_bytes / line_bytes), team.rank(), team.size());
  Cube described;
  described.wavelengths = recipe.cube.wavelengths_nm;
  described.widths = recipe.cube.widths_nm;
  if (!described.wavelengths.empty()) described.wavelength_units = "nm";
  add_bands(result, described, first_indices(layout.bands));
  add_endmembers(result, recipe.spectra.values, recipe.spectra.names);
  result.add_image_dimensions(layout.lines, layout.samples);
  std::vector maps = {result.spec("abundances")};
  if (recipe.radiance) maps.push_back(result.spec("plume"));
  if (!files) maps.push_back(result.spec("cube"));
  const auto write_maps = result.add_maps(maps, strip.tile_lines);
  std::optional<io::WriteBack> data;
  if (files) data.emplace(begin_envi_scene(run, *files, recipe.cube), 32 * mebibyte);

  const engine::Source<hsi::SyntheticTile> tiles{
      .reading = {.label = "scene",
                  .own = {strip.rounds, std::identity()},
                  .name = [](Index /*round*/) { return "a line of the scene"; },
                  .bytes = [&](Index /*round*/) { return strip.tile_lines * line_bytes; }},
      .read = [&](Index round) { return scene.make_tile(layout, recipe.cube.scale, strip.tile(round), !files); }};
  Index clipped = 0;
  engine::stream(run.context, tiles, {}, [&](engine::Batch<hsi::SyntheticTile>& batch) {
    const auto& [round, tile] = batch.front();
    const Timers::Busy busy(run.context.timers(), Activity::write);
    write_maps(strip.tile(round), tile.planes.data()).wait();
    if (data) {
      io::write_envi_lines(data->file(), recipe.cube, strip.tile(round), tile.samples.data());
      data->count(std::ssize(tile.samples));
    }
    clipped += tile.clipped;
  });
  if (data) data->wait();
  // The first rank's sync covers only what its own node wrote.
  if (data && team.size() > 1) data->file().sync();
  team.sum(std::span(&clipped, 1));

  Json summary = {{"lines", layout.lines},      {"samples", layout.samples},
                  {"bands", layout.bands},      {"materials", options.materials},
                  {"scale", recipe.cube.scale}, {"noise_deviation", scene.noise_deviation()},
                  {"clipped_samples", clipped}, {"backend", "openmp"}};
  if (files) summary.update({{"cube", files->header.string()}, {"data", files->data.string()}});
  if (clipped > layout.pixels() * layout.bands / 100) {
    summary["warnings"].push_back(fmt::format(
        "{} samples did not fit {} and were clipped; try another --scale or --type", clipped, name_of(layout.type)));
  }
  return summary;
}

/// The result is the truth, which lies beside the scene that the task's output names.
std::shared_future<Outcome> run_synth(engine::Context& context, const Task& task) {
  const auto files = task.output.empty() ? std::nullopt : std::optional(SceneFiles(task.output));
  auto truth = task;
  if (files) truth.output = files->truth;
  return run_task(context, truth, "synth", synth_schema,
                  [&](Run& run) { return make_scene(run, options_from<SynthOptions>(task.parameters), files); });
}

std::string describe_scene(const Json& summary) {
  const auto number = [&](const char* key) { return summary.at(key).get<Index>(); };
  return fmt::format("Scene: {} ({} lines x {} samples x {} bands, {} materials)\n", summary.value("cube", "/cube"),
                     number("lines"), number("samples"), number("bands"), number("materials"));
}

}  // namespace

Job synth_job() {
  auto job = declare<SynthOptions>({
      .name = "synth",
      .group = "Hyperspectral",
      .help = "Write a synthetic ENVI scene, with its true spectra and abundances beside it",
      .input_names = {},
      .figures = {"noise_deviation", "clipped_samples", "seconds.scene"},
      .schema = synth_schema,
      .presentation = synth_presentation,
      .files_read =
          [](const Task&, const SynthOptions& options) {
            return source_files({options.library, options.absorption, options.noise});
          },
      .files_written =
          [](const Task& task, const SynthOptions&) {
            const SceneFiles files(task.output);
            return task.output.empty() ? std::vector{task.output} : std::vector{files.truth, files.data, files.header};
          },
      .check = check_recipe,
      .run = nullptr,
      .describe = describe_scene,
  });
  job.run = run_synth;
  return job;
}

}  // namespace tessera

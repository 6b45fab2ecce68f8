#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/thread_share.hpp"
#include "hsi/synthetic.hpp"
#include "io/cubes/envi.hpp"
#include "io/cubes/envi_writer.hpp"
#include "io/spectra/spectra.hpp"
#include "jobs/old_runner.hpp"
#include "jobs/summary_fields.hpp"
#include "jobs/unmix/datasets.hpp"

namespace tessera {
namespace {

std::vector<Parameter> synth_parameters() {
  using enum Parameter::Kind;
  return with_common_parameters({
      {.name = "lines", .kind = integer, .default_value = "512", .help = "Height in pixels", .min = 1},
      {.name = "samples", .kind = integer, .default_value = "614", .help = "Width in pixels", .min = 1},
      {.name = "bands",
       .kind = integer,
       .help = "Number of bands. Default: the library's, else 224",
       .min = 1,
       .max = io::max_bands},
      {.name = "type",
       .kind = word,
       .default_value = "int16",
       .help = "Sample type",
       .words = {sample_type_names.begin() + 1, sample_type_names.end()}},
      {.name = "interleave",
       .kind = word,
       .default_value = "bil",
       .help = "Order of the samples",
       .words = {"bsq", "bil", "bip"}},
      {.name = "scale",
       .kind = real,
       .help = "Reflectance is stored times this. Default: 10000 for integers, 200 for uint8, 1 for floats",
       .min = 1e-30,
       .max = 1e30},
      {.name = "materials",
       .kind = integer,
       .default_value = "8",
       .help = "Number of spectra mixed",
       .min = 1,
       .max = hsi::max_endmembers},
      {.name = "library",
       .kind = text,
       .help = "FILE[:VARIABLE] to draw the spectra from. Default: smooth random ones",
       .takes_file = true},
      {.name = "concentration",
       .kind = real,
       .help = "Dirichlet parameter of the fractions; smaller gives purer pixels. Default: 1 / materials",
       .min = 1e-6,
       .max = 1e6},
      {.name = "pure_pixels", .kind = flag, .help = "Give each material one pixel to itself"},
      {.name = "snr",
       .kind = real,
       .default_value = "30",
       .help = "Signal-to-noise ratio in dB; inf for no noise",
       .min = -100,
       .max = 300,
       .words = {"inf"}},
  });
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
};

io::Spectra draw_from_library(const io::SpectraSource& source, const Parameters& parameters) {
  io::SpectraHints hints;
  if (const auto bands = parameters.find<Index>("bands")) hints.band_counts = {*bands};
  auto library = io::read_spectra(source, hints);
  auto whole = first_indices(library.values.rows());
  std::erase_if(whole,
                [&](Index row) { return !std::isfinite(dot(library.values.row(row), library.values.row(row))); });
  const Index materials = parameters.get<Index>("materials");
  if (materials > std::ssize(whole)) {
    throw InputError(fmt::format("{}: holds {} spectra with no gaps, fewer than --materials {}", source.path.string(),
                                 whole.size(), materials));
  }
  auto chosen = select(whole, hsi::choose_distinct(materials, std::ssize(whole), parameters.get<Index>("seed")));
  std::ranges::sort(chosen);
  library.values = library.values.select_rows(chosen);
  if (!library.names.empty()) library.names = select(library.names, chosen);
  // No spectrometer of reflectance measures below 100 nm, so such numbers are micrometres.
  for (double& wavelength : library.wavelengths) wavelength *= wavelength < 100 ? 1000 : 1;
  return library;
}

io::Spectra invent_spectra(const Parameters& parameters) {
  const Index bands = parameters.find<Index>("bands").value_or(224);
  io::Spectra spectra{
      hsi::smooth_spectra(parameters.get<Index>("materials"), bands, parameters.get<Index>("seed")), {}, {}};
  for (Index band = 0; band < bands; ++band) {
    spectra.wavelengths.push_back(400 +
                                  2100 * static_cast<double>(band) / std::max(1.0, static_cast<double>(bands - 1)));
  }
  return spectra;
}

Recipe recipe_of(const Task& task) {
  const auto& parameters = task.parameters;
  const auto library = parameters.find<std::string>("library");
  Recipe recipe{{}, library ? draw_from_library(io::SpectraSource(*library), parameters) : invent_spectra(parameters)};
  auto& cube = recipe.cube;
  const auto type = static_cast<SampleType>(std::ranges::find(sample_type_names, parameters.get<std::string>("type")) -
                                            sample_type_names.begin());
  cube.interleave = parameters.get<std::string>("interleave");
  cube.layout = {parameters.get<Index>("lines"), parameters.get<Index>("samples"), recipe.spectra.values.columns(),
                 type, cube.interleave == "bip"};
  with_prefix(task.output, [&] { io::check_limits(cube.layout); });
  const double integer_scale = type == SampleType::uint8 ? 200 : 10000;
  cube.scale = parameters.find<double>("scale").value_or(is_floating(type) ? 1 : integer_scale);
  cube.wavelengths_nm = recipe.spectra.wavelengths;
  cube.description = "Synthetic linear mixtures, made by tessera synth";
  return recipe;
}

void check_recipe(const Task& task) {
  const auto recipe = recipe_of(task);
  const auto& layout = recipe.cube.layout;
  const auto needed = static_cast<double>(layout.lines * layout.line_bytes());
  const auto free = static_cast<double>(space(folder_of(task.output)).available);
  if (needed > free) {
    throw InputError(fmt::format("{}: a scene of this size needs {}, but the disk has {} free", task.output.string(),
                                 format_bytes(needed), format_bytes(free)));
  }
}

template <class Sample>
Sample to_sample(double value, Index& clipped) {
  if constexpr (std::is_floating_point_v<Sample>) {
    return static_cast<Sample>(value);
  } else {
    using Limits = std::numeric_limits<Sample>;
    const double held = std::clamp<double>(value, std::max<double>(Limits::min(), -0x1p53),
                                           std::min(static_cast<double>(Limits::max()), 0x1p53));
    clipped += std::abs(held - value) > 0.5 ? 1 : 0;
    return static_cast<Sample>(std::llrint(held));
  }
}

/// Fills `samples` in the cube's layout and `fractions` as (material, line, sample). Returns how many were clipped.
Index make_tile(const hsi::SyntheticScene& scene, const Recipe& recipe, LineRange lines, int threads,
                std::byte* samples, float* fractions) {
  const auto& layout = recipe.cube.layout;
  const Index pixels = lines.count * layout.samples;
  std::atomic<Index> all_clipped = 0;
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    share_among_threads(pixels, threads, [&](Index /*thread*/, Index begin, Index end) {
      std::vector<double> mixture(recipe.spectra.values.rows());
      std::vector<double> spectrum(layout.bands);
      Index clipped = 0;
      for (Index pixel = begin; pixel < end; ++pixel) {
        scene.make_pixel(lines.first * layout.samples + pixel, mixture, spectrum);
        for (Index m = 0; m < std::ssize(mixture); ++m) fractions[m * pixels + pixel] = static_cast<float>(mixture[m]);
        Sample* stored =
            reinterpret_cast<Sample*>(samples) + layout.offset(pixel / layout.samples, pixel % layout.samples, 0);
        const Index step = layout.offset(0, 0, 1);
        for (Index band = 0; band < layout.bands; ++band) {
          stored[band * step] = to_sample<Sample>(spectrum[band] * recipe.cube.scale, clipped);
        }
      }
      all_clipped += clipped;
    });
  });
  return all_clipped;
}

class SynthRunner : public Runner {
 public:
  explicit SynthRunner(Team& team) : team_(team), writer_(team, "synth") {}

  std::shared_future<Outcome> run(const Task& task, Progress& progress) override {
    const SceneFiles files(task.output);
    auto truth_task = task;
    truth_task.output = files.truth;
    return writer_.write(truth_task, [&](engine::Result& file, Timers& timers) {
      timers.begin_stage("scene");
      return make_scene(task, files, file, timers, progress);
    });
  }

 private:
  Json make_scene(const Task& task, const SceneFiles& files, engine::Result& truth, Timers& timers,
                  Progress& progress) {
    const auto& parameters = task.parameters;
    const auto recipe = recipe_of(task);
    const auto& layout = recipe.cube.layout;
    const Index materials = recipe.spectra.values.rows();
    const hsi::SyntheticScene scene(
        recipe.spectra.values,
        {.pixels = layout.pixels(),
         .concentration = parameters.find<double>("concentration").value_or(1 / static_cast<double>(materials)),
         .snr_db = parameters.find<double>("snr").value_or(HUGE_VAL),
         .pure_pixels = parameters.get<bool>("pure_pixels"),
         .seed = parameters.get<Index>("seed")});

    const Index bytes_per_line = layout.line_bytes() + bytes_of<float>(materials * layout.samples);
    const Index tile_bytes = std::min(team_.memory_budget_bytes(parameters) / 2, 16 * mebibyte);
    const auto strip =
        deal_lines(layout.lines, std::max<Index>(1, tile_bytes / bytes_per_line), team_.rank(), team_.size());
    Cube described;
    described.wavelengths = recipe.cube.wavelengths_nm;
    if (!described.wavelengths.empty()) described.wavelength_units = "nm";
    const auto band = add_bands(truth, described, first_indices(layout.bands));
    const auto endmember = add_endmembers(truth, band, recipe.spectra.values, recipe.spectra.names);
    const auto [y, x] = truth.add_image_dimensions(layout.lines, layout.samples);
    const auto write_fractions = truth.add_maps({abundances_spec(endmember, y, x)}, strip.tile_lines);

    const auto data = File::open_output(truth.add_companion(files.data));
    const auto header = truth.add_companion(files.header);
    const auto header_text = io::envi_header_text(recipe.cube);
    if (team_.is_first()) File::open_output(header).write(0, std::as_bytes(std::span(header_text)));

    std::vector<std::byte> samples(strip.tile_lines * layout.line_bytes());
    std::vector<float> fractions(strip.tile_lines * layout.samples * materials);
    Index clipped = 0;
    progress.begin("scene", strip.rounds);
    for (Index round = 0; round < strip.rounds; ++round) {
      team_.poll_stop();
      const auto lines = strip.tile(round);
      {
        const Timers::Busy busy(timers, Activity::compute);
        clipped += make_tile(scene, recipe, lines, team_.placement().threads, samples.data(), fractions.data());
      }
      const Timers::Busy busy(timers, Activity::write);
      io::write_envi_lines(data, recipe.cube, lines, samples.data());
      write_fractions(lines, fractions.data()).wait();
      progress.advance();
    }
    // The first rank's sync covers only what its own node wrote.
    if (team_.size() > 1) data.sync();
    team_.sum(std::span(&clipped, 1));

    std::vector<std::string> warnings;
    if (clipped > layout.pixels() * layout.bands / 100) {
      warnings.push_back(fmt::format("{} samples did not fit {} and were clipped; try another --scale or --type",
                                     clipped, name_of(layout.type)));
    }
    Json summary = {{"cube", files.header.string()}, {"data", files.data.string()},
                    {"lines", layout.lines},         {"samples", layout.samples},
                    {"bands", layout.bands},         {"materials", materials},
                    {"scale", recipe.cube.scale},    {"noise_deviation", scene.noise_deviation()},
                    {"clipped_samples", clipped},    {"input_bytes", 0},
                    {"warnings", warnings}};
    summary.update(machine_fields("openmp", team_));
    return summary;
  }

  Team& team_;
  io::ResultWriter writer_;
};

}  // namespace

Job synth_job() {
  return {.name = "synth",
          .help = "Write a synthetic ENVI scene, with its true spectra and abundances beside it",
          .input_names = {},
          .parameters = synth_parameters(),
          .figures = {"noise_deviation", "clipped_samples", "seconds.scene"},
          .files_read =
              [](const Task& task) {
                const auto library = task.parameters.find<std::string>("library");
                return library ? io::cube_files(io::SpectraSource(*library).path) : std::vector<Path>{};
              },
          .files_written =
              [](const Task& task) {
                const SceneFiles files(task.output);
                return std::vector{files.truth, files.data, files.header};
              },
          .check = check_recipe,
          .make_runner = [](Team& team) { return std::make_unique<SynthRunner>(team); },
          .describe =
              [](const Json& summary) {
                const auto number = [&](const char* key) { return summary.at(key).get<Index>(); };
                return fmt::format("Scene: {} ({} lines x {} samples x {} bands, {} materials)\n",
                                   summary.at("cube").get<std::string>(), number("lines"), number("samples"),
                                   number("bands"), number("materials"));
              }};
}

}  // namespace tessera

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "hsi/cover/line_sample.hpp"
#include "hsi/cover/mesma.hpp"
#include "hsi/cover/monte_carlo.hpp"
#include "hsi/pixel_sample.hpp"
#include "io/spectra/classes.hpp"
#include "jobs/cube_job.hpp"
#include "jobs/presentations.hpp"
#include "jobs/summary_fields.hpp"

namespace tessera {
namespace {

struct CoverOptions {
  std::string library;
  std::string classes;
  std::optional<double> library_scale;
  bool is_mesma = true;
  hsi::MesmaSettings mesma;
  hsi::DrawSettings draws;
  CubeOptions cube;

  void declare(Fields& fields) {
    fields.add("library", library, "The spectra, as FILE or FILE:VARIABLE", {.takes_file = true});
    fields.add(
        "classes", classes,
        "Each spectrum's class, as FILE or FILE:COLUMN. Default: a column of the library, or of the CSV beside it",
        {.takes_file = true});
    fields.add("library_scale", library_scale,
               "The library's values are divided by this. auto: 1, 100 or 10000, by their size",
               {1e-12, 1e12, {"auto"}});
    fields.choice("method", is_mesma,
                  "The best of all models of a few spectra and shade, or the mean over random draws",
                  {.words = {"mesma", "monte-carlo"}});
    fields.add("max_classes", mesma.max_classes, "MESMA: the most classes in a pixel, besides shade",
               {1, hsi::max_model_classes});
    fields.add("min_fraction", mesma.min_fraction, "MESMA: a model passes with no fraction under this");
    fields.add("max_fraction", mesma.max_fraction, "MESMA: and none over this");
    fields.add("min_shade", mesma.min_shade, "MESMA: a model passes with at least so much shade");
    fields.add("max_shade", mesma.max_shade, "MESMA: and at most so much");
    fields.add("max_rmse", mesma.max_rmse, "MESMA: a model passes with at most this RMSE, in reflectance",
               {1e-6, 1e12});
    fields.add("min_gain", mesma.min_gain, "MESMA: a model of more classes must lower the RMSE by this", {0, 1e12});
    fields.add("normalise_shade", mesma.normalises_shade,
               "MESMA: divide the fractions by their sum, so that shade takes none");
    fields.add("draws", draws.draws, "Monte Carlo: how many times spectra are drawn", {2, 1000});
    fields.add(
        "draw_size", draws.spectra,
        "Monte Carlo: the spectra in a draw, shared evenly among the classes. auto: 30, but at most half of any class",
        {1, 256, {"auto"}});
    cube.declare(fields);
  }
};

Schema cover_schema() {
  const auto map = [](const char* name, std::vector<std::string> dimensions, const char* long_name, const char* title) {
    return Dataset{
        .name = name, .dimensions = std::move(dimensions), .long_name = long_name, .role = Role::map, .title = title};
  };
  auto fractions = map("fractions", {"class", "y", "x"}, "fraction of the pixel", "Fractions");
  auto shade = map("shade", {"y", "x"}, "one less the sum of the model's fractions", "Shade");
  fractions.range = shade.range = {0, 1};
  auto model = map("model", {"class", "y", "x"}, "the model's spectrum of this class; -1 for none", "");
  model.units = "";
  model.indexes = "spectrum_name";
  return Schema{fractions,
                map("fraction_sd", {"class", "y", "x"}, "standard deviation of the fraction over the draws",
                    "Uncertainty of the cover"),
                shade,
                map("residual", {"y", "x"}, "RMS over the bands of the pixel less its model", "Residual"),
                model,
                dimension("class", "name of the class"),
                {.name = "class_spectra",
                 .dimensions = {"class", "band"},
                 .long_name = "mean of the class's spectra",
                 .role = Role::spectra,
                 .title = "Mean spectra of the classes"},
                dimension("spectrum", "row of the library"),
                {"spectrum_name", {"spectrum"}, "name of the spectrum", ""},
                {.name = "spectrum_class",
                 .dimensions = {"spectrum"},
                 .long_name = "class of the spectrum",
                 .units = "",
                 .indexes = "class"},
                dimension("draw", "number of the draw"),
                dimension("member", "place in a draw"),
                {.name = "drawn",
                 .dimensions = {"draw", "member"},
                 .long_name = "spectrum that was drawn",
                 .units = "",
                 .indexes = "spectrum_name"}} +
         cube_schema();
}

std::vector<Path> cover_files(const Task& task, const CoverOptions& options) {
  auto files = cube_job_files(task, options.cube, {options.library, options.classes});
  const auto beside = io::class_table_beside(io::SpectraSource(options.library).path);
  if (beside && options.classes.empty()) files.push_back(*beside);
  return files;
}

void check_cover_options(const CoverOptions& options) {
  if (options.library.empty()) throw InputError("cover needs --library FILE");
  if (options.mesma.min_fraction > options.mesma.max_fraction)
    throw InputError("--min-fraction exceeds --max-fraction");
  if (options.mesma.min_shade > options.mesma.max_shade) throw InputError("--min-shade exceeds --max-shade");
}

/// A library as its files have it, and the part of it that is used.
struct LibraryFiles {
  std::vector<std::string> names;
  hsi::Classes classes;
  hsi::Library used;
  double scale = 1;
};

LibraryFiles read_library(const CoverOptions& options, const Cube& cube, std::vector<std::string>& warnings) {
  const io::SpectraSource source(options.library);
  auto bands = first_indices(cube.layout.bands);
  std::erase_if(bands, [&](Index band) { return std::ranges::binary_search(cube.flagged_bands, band); });
  const auto spectra = read_spectra_for(source, cube, bands);
  auto labels = options.classes.empty() ? io::find_classes(source.path, spectra)
                                        : io::read_classes(io::SpectraSource(options.classes), spectra);
  auto names = spectra.names;
  while (std::ssize(names) < spectra.values.rows()) names.push_back(std::to_string(names.size()));
  std::vector<std::string> findings;
  if (labels.empty()) {
    labels = names;
    if (std::set(names.begin(), names.end()).size() == names.size())
      findings.emplace_back("names no classes, so each spectrum is one; --classes FILE:COLUMN groups them");
  }
  return with_prefix(source.path, [&] {
    const hsi::Classes classes(labels);
    LibraryFiles library{names, classes, hsi::usable_library(spectra.values, bands, classes, findings)};
    // Monte Carlo cover scales each spectrum to unit length.
    if (options.library_scale || options.is_mesma)
      library.scale = options.library_scale ? *options.library_scale : hsi::reflectance_scale(library.used.spectra);
    for (double& value : library.used.spectra.values()) value /= library.scale;
    for (const auto& finding : findings) warnings.push_back(source.path.string() + ": " + finding);
    return library;
  });
}

void refuse_unless_reflectance(const Cube& cube, const hsi::Moments& moments) {
  const double brightest = std::ranges::max(moments.mean);
  if (brightest <= 2) return;
  throw InputError(
      fmt::format("{}: a band's mean is {:.4g}, but MESMA's limits are for reflectance from 0 to 1; give what a "
                  "reflectance of 1 is stored as, such as --scale {}",
                  cube.name, brightest, brightest > 150 ? 10000 : 100));
}

/// Collective. One pass with the kept `Solver`, whose planes start with so many `fractions` and the residual.
template <class Solver, class Settings>
hsi::SceneCover map_cover(CubeTask& cube, const hsi::Library& library, const Settings& settings, Index fractions,
                          const WriteLines& write) {
  auto& scene = cube.scene();
  auto& solver = scene.context.kept<Solver>();
  solver.prepare(scene, library, settings);
  scene.select(library.bands, std::vector<double>(library.bands.size()));
  return scene.context.kept<hsi::CoverSums>().write_maps(
      scene, "fractions", fractions, cube.settings.planes, cube.file.place, write,
      [&](const hsi::Chunk& chunk, const hsi::Maps& maps) { solver.solve(scene, chunk, maps); });
}

/// Single precision, as in the maps, hides the order in which the ranks' sums were added.
double rms_residual(const hsi::SceneCover& cover) {
  return static_cast<float>(std::sqrt(cover.squared_residuals / static_cast<double>(cover.pixels)));
}

/// Collective. The cover leaves out these pixels, which as a rule are all of one or two kinds of ground.
void warn_of_unmodelled(CubeTask& cube, const hsi::Library& library, const hsi::MesmaSettings& settings,
                        double percent) {
  constexpr double negligible_percent = 1;
  if (percent < negligible_percent) return;
  auto& scene = cube.scene();
  const double dark_percent = 100 * hsi::share_too_dark(scene.sample(hsi::PixelSample::few_pixels),
                                                        library.on_bands(scene.measurement().moments.bands), settings);
  cube.warnings.push_back(fmt::format(
      "no model passes for {:.0f}% of the pixels, which the cover leaves out; {}", percent,
      2 * dark_percent > percent
          ? "most are darker than --max-shade lets any spectrum be, as clear water and deep shadow are. Add spectra "
            "of them to the library"
          : "does the library hold the scene's materials, and are both in reflectance? A higher --max-rmse or "
            "--max-shade, or a lower --min-shade, lets more pass"));
}

hsi::SceneCover run_mesma(Run& run, const CoverOptions& options, CubeTask& cube, const hsi::Library& library,
                          Json& figures) {
  const Index classes = library.class_count();
  const Index models = hsi::count_models(library, options.mesma.max_classes);
  const auto tables = run.context.budget().take(engine::Pool::device, hsi::Mesma::table_bytes(library, options.mesma),
                                                fmt::format("the products of {} spectra", library.spectra.rows()));
  // A fault that the sample missed would double the search, so only a short one does without the moments' pass.
  constexpr Index max_models_in_one_pass = 5000;
  // Which lines of a cube in chunks are cheap to sample would depend on --memory.
  const auto sampled = models <= max_models_in_one_pass && !cube.file.chunks
                           ? hsi::moments_of_sound_sample(run.context, cube.cube(), options.cube.screens)
                           : std::nullopt;
  cube.settings.planes = 2 * classes + 2;
  cube.settings.work_rows = library.spectra.rows();
  cube.settings.keeps_tiles = !sampled;
  const auto& moments = sampled ? *sampled : cube.measure({.needs_full_rank = false}).moments;
  if (!options.cube.scale) refuse_unless_reflectance(cube.cube(), moments);

  run.context.timers().begin_stage("fractions");
  const auto write = cube.add_maps({"fractions", "shade", "residual", "model"});
  hsi::SceneCover cover;
  const auto pass = [&](const std::vector<Index>& bands) {
    cover = map_cover<hsi::Mesma>(cube, library.on_bands(bands), options.mesma, classes + 1, write);
  };
  if (sampled) {
    cube.screen(pass);
  } else {
    pass(moments.bands);
  }

  const double modelled =
      100 * static_cast<double>(cover.pixels) / static_cast<double>(cube.scene().measurement().moments.pixels);
  figures.update({{"models", models}, {"modelled_percent", modelled}, {"mean_shade", cover.means.back()}});
  warn_of_unmodelled(cube, library, options.mesma, 100 - modelled);
  // Shade is no kind of ground, so the classes share out the whole area.
  const double lit = std::reduce(cover.means.begin(), cover.means.begin() + classes);
  for (Index own = 0; own < classes; ++own) {
    cover.means[own] /= lit;
    cover.areas_m2[own] /= lit;
  }
  return cover;
}

hsi::SceneCover run_monte_carlo(Run& run, const CoverOptions& options, CubeTask& cube, const hsi::Library& library,
                                Json& figures) {
  const Index classes = library.class_count();
  const hsi::Draws draws(library, options.draws, run.common.seed);
  const auto tables =
      run.context.budget().take(engine::Pool::device, draws.table_bytes(library.spectra.columns()), "the draws");
  cube.settings.planes = 2 * classes + 1;
  cube.settings.work_rows = draws.work_rows();
  const auto& moments = cube.measure({.needs_full_rank = false}).moments;

  run.context.timers().begin_stage("fractions");
  auto cover = map_cover<hsi::MonteCarloCover>(cube, library.on_bands(moments.bands), draws, classes,
                                               cube.add_maps({"fractions", "residual", "fraction_sd"}));
  run.result.add_counting_dimension("draw", options.draws.draws);
  run.result.add_counting_dimension("member", draws.size());
  run.result.add("drawn", select(library.rows, draws.members));

  figures.update({{"draws", options.draws.draws}, {"draw_size", draws.size()}});
  if (draws.size() == library.spectra.rows()) {
    cube.warnings.push_back(
        fmt::format("every draw holds the whole library, so /fraction_sd is 0; give {}",
                    draws.size() == classes ? "several spectra of each class" : "a smaller --draw-size"));
  }
  const double signal = std::sqrt(dot(moments.mean, moments.mean) / static_cast<double>(moments.mean.size()));
  constexpr double max_typical_share = 0.2;
  if (const double share = rms_residual(cover) / signal; share > max_typical_share) {
    cube.warnings.push_back(
        fmt::format("the library leaves a residual of {:.0f}% of the signal; does it hold the scene's "
                    "materials, and are both in reflectance?",
                    100 * share));
  }
  return cover;
}

Json run_cover(Run& run, const CoverOptions& options) {
  check_cover_options(options);
  CubeTask cube(run, options.cube);
  const auto [names, classes, library, scale] = read_library(options, cube.cube(), cube.warnings);
  // The solvers make two more copies, on the bands that remain.
  const auto copies = run.context.budget().take(
      engine::Pool::host, 3 * bytes_of<double>(std::ssize(library.spectra.values())), "the library");
  cube.use_only(library.bands);
  run.result.add("class", classes.names);
  run.result.add_counting_dimension("spectrum", std::ssize(names));
  run.result.add("spectrum_name", names);
  run.result.add("spectrum_class", classes.of_spectrum);

  Json figures{{"method", options.is_mesma ? "mesma" : "monte-carlo"},
               {"library_spectra", library.spectra.rows()},
               {"library_scale", scale}};
  const auto cover = (options.is_mesma ? run_mesma : run_monte_carlo)(run, options, cube, library, figures);
  const auto& bands = cube.scene().measurement().moments.bands;
  cube.add_bands(bands);
  run.result.add("class_spectra", library.on_bands(bands).class_means().values());
  auto summary = cube.summary();
  summary.update(figures);
  summary.update({{"rms_residual", rms_residual(cover)}, {"cover", cover_fields(classes.names, cover)}});
  return summary;
}

std::string describe_cover(const Json& summary) {
  const auto count = [&](const char* key) { return summary.at(key).get<Index>(); };
  auto text = describe_cube(summary) +
              fmt::format("Library: {} spectra in {} classes", count("library_spectra"), summary.at("cover").size());
  if (const double scale = figure_of(summary, "library_scale"); scale != 1)
    text += fmt::format(", divided by {:g}", scale);
  text += summary.contains("models")
              ? fmt::format("\nMESMA: {}% of the pixels pass one of {} models; mean shade {}%",
                            figure_text(summary, "modelled_percent", 1), count("models"),
                            figure_text(summary, "mean_shade", 1, 100))
              : fmt::format("\nMonte Carlo: {} draws of {} spectra", count("draws"), count("draw_size"));
  text += fmt::format("; RMS residual {:.3g} in reflectance\nMean cover:\n", figure_of(summary, "rms_residual"));
  for (const auto& item : summary.at("cover").items()) {
    text += fmt::format("  {:<20} {:>5}%", item.key(), figure_text(item.value(), "mean", 1, 100));
    text += item.value().contains("area_m2") ? fmt::format("  {:.4g} ha\n", figure_of(item.value(), "area_m2") / 1e4)
                                             : "\n";
  }
  return text;
}

}  // namespace

Job cover_job() {
  return declare<CoverOptions>({
      .name = "cover",
      .group = "Hyperspectral",
      .help = "Map the cover of classes such as soil and vegetation, from a library with many spectra of each",
      .input_names = {"CUBE"},
      .figures = {"modelled_percent", "rms_residual", "mean_shade", "seconds.statistics", "seconds.fractions"},
      .schema = cover_schema,
      .presentation = cover_presentation,
      .files_read = cover_files,
      .check =
          [](const Task& task, const CoverOptions& options) {
            check_cover_options(options);
            check_cube_job(task, options.cube, {options.library, options.classes});
          },
      .run = run_cover,
      .describe = describe_cover,
  });
}

}  // namespace tessera

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "hsi/band_selection.hpp"
#include "hsi/spectra_check.hpp"
#include "jobs/presentations.hpp"
#include "jobs/unmix/findings.hpp"
#include "jobs/unmix/truth.hpp"

namespace tessera {
namespace {

constexpr std::array constraint_names = {"fcls", "nnls", "ucls", "scaled"};

struct UnmixOptions {
  enum class Stage { statistics, endmembers, abundances };

  CubeOptions cube;
  hsi::AnalysisSettings analysis;
  NumberOr<Index> keep_bands{.text = "all"};
  bool writes_cube = false;
  NumberOr<Index> endmembers{.text = "auto"};
  bool shade = false;
  hsi::Constraint constraint = hsi::Constraint::fcls;
  EndmemberOptions finding;
  std::string truth;
  Stage last_stage = Stage::abundances;
  Index repeat = 1;

  void declare(Fields& fields) {
    cube.declare_input(fields);
    declare_analysis(fields, analysis);
    fields.add("keep_bands", keep_bands,
               "Unmix on so many of the best bands alone, skipping those that repeat a better one. auto: the virtual "
               "dimensionality",
               {.min = 1, .words = {"all", "auto"}});
    fields.add("write_cube", writes_cube, "Store the kept bands as /cube");
    fields.add("endmembers", endmembers,
               "How many to extract, or FILE[:VARIABLE] with their spectra. auto: the number of distinct materials, "
               "or with --estimator or --false-alarm the virtual dimensionality",
               {.min = 1, .words = {"auto", "dimensionality"}, .takes_file = true});
    fields.add("shade", shade, "Add a black endmember, which takes up shadow and slope");
    fields.choice(
        "constraint", constraint,
        "Abundances are non-negative and sum to one (fcls), non-negative (nnls), free (ucls), or nnls divided "
        "by its sum (scaled)",
        {.words = words_of(constraint_names)});
    finding.declare(fields);
    fields.add("truth", truth, "True spectra, and perhaps abundances, to compare with", {.takes_file = true});
    fields.choice("stop_after", last_stage, "The last stage to run",
                  {.words = {"statistics", "endmembers", "abundances"}});
    fields.add("repeat", repeat,
               "Work on so many copies of the cube, one below another; weak scaling studies grow their load with it",
               {.min = 1, .max = 1 << 20});
    cube.declare_division(fields);
  }

  [[nodiscard]] bool keeps_all_bands() const { return keep_bands.text == "all"; }
  /// Whether the count is the virtual dimensionality, and not the number of materials.
  [[nodiscard]] bool counts_dimensions() const {
    const bool names_estimator = analysis.estimator || !analysis.false_alarms.empty();
    return endmembers.text == "dimensionality" || (endmembers.text == "auto" && names_estimator);
  }
  /// The file of given endmembers, or "".
  [[nodiscard]] std::string spectra() const {
    return endmembers.text == "auto" || endmembers.text == "dimensionality" ? "" : endmembers.text;
  }
  [[nodiscard]] std::vector<std::string> other_files() const { return {spectra(), finding.library, truth}; }
};

Schema unmix_schema() {
  return mixture_schema() + statistics_schema() +
         Schema{{"endmember_line", {"endmember"}, "line of the pixel that was chosen", ""},
                {"endmember_sample", {"endmember"}, "sample of the pixel that was chosen", ""},
                {.name = "residual",
                 .dimensions = {"y", "x"},
                 .long_name = "RMS over the kept bands of what the mixture leaves",
                 .role = Role::map,
                 .title = "Residual"},
                {.name = "abundance_sum",
                 .dimensions = {"y", "x"},
                 .long_name = "what the abundances were divided by",
                 .role = Role::map,
                 .title = "Sum of the abundances"},
                {.name = "cube",
                 .dimensions = {"selected_band", "y", "x"},
                 .long_name = "scaled values of the selected bands",
                 .role = Role::map,
                 .title = "Best bands"}};
}

/// Refuses more endmembers than the limit, or than `bands`, which are "usable bands" or the like.
void check_counts(const std::string& file, Index endmembers, Index bands, const char* kind_of_bands) {
  if (endmembers > bands) {
    throw InputError(fmt::format("{}: {} endmembers are more than the {} {}", file, endmembers, bands, kind_of_bands));
  }
  if (endmembers > hsi::max_endmembers) {
    throw InputError(fmt::format("{}: {} endmembers are over the limit of {}", file, endmembers, hsi::max_endmembers));
  }
}

/// One band holds one endmember at most, which would then be all of every pixel.
void refuse_one_band(const std::string& file, Index bands, const char* kind_of_band) {
  if (bands > 1) return;
  throw InputError(
      fmt::format("{}: has only one {}, and unmixing tells materials apart by their spectra; give a multispectral or "
                  "hyperspectral cube",
                  file, kind_of_band));
}

void check_unmix(const Task& task, const UnmixOptions& options) {
  if (options.shade && options.constraint != hsi::Constraint::fcls)
    throw InputError(
        "--shade needs --constraint fcls: under the others, abundances already rise and fall with the light");
  const bool finds_endmembers = options.last_stage != UnmixOptions::Stage::statistics;
  const auto cube =
      check_cube_job(task, options.cube, finds_endmembers ? options.other_files() : std::vector<std::string>{}).cube;
  if (!finds_endmembers) return;
  refuse_one_band(cube.name, cube.layout.bands, "band");
  const Index endmembers = options.endmembers.number.value_or(1);
  check_counts(cube.name, endmembers, cube.layout.bands, "bands");
  if (options.keep_bands.number) check_counts(cube.name, endmembers, *options.keep_bands.number, "bands kept");
  if (!options.truth.empty() && options.repeat > 1)
    throw InputError("--truth is of one copy of the cube, so it cannot go with --repeat");
}

void stack_copies(Cube& cube, Index copies) {
  if (copies == 1) return;
  cube.preloaded = cube.on_gpu = nullptr;
  cube.read = [read = cube.read, layout = cube.layout](LineRange lines, std::byte* samples) {
    for (Index done = 0; done < lines.count;) {
      const Index first = (lines.first + done) % layout.lines;
      const Index count = std::min(lines.count - done, layout.lines - first);
      read({first, count}, samples + done * layout.line_bytes());
      done += count;
    }
  };
  cube.layout.lines *= copies;
  with_prefix(cube.name, [&] { io::check_limits(cube.layout); });
}

/// One task's way through the chain, from the cube to the summary. All calls are collective.
class UnmixChain {
 public:
  UnmixChain(Run& run, const UnmixOptions& options) : run_(run), options_(options), input_(run, options.cube) {}

  Json run() {
    using enum UnmixOptions::Stage;
    auto& timers = run_.context.timers();
    stack_copies(input_.file.cube, options_.repeat);
    find_statistics();
    if (options_.writes_cube) {
      timers.begin_stage("cube");
      unmixer_.copy_bands(best_first_, input_.add_maps({"cube"}));
    }
    if (options_.last_stage >= endmembers) {
      timers.begin_stage("endmembers");
      find_endmembers();
    }
    if (options_.last_stage >= abundances) {
      timers.begin_stage("abundances");
      find_abundances();
    }
    if (truth_) {
      summary_.update({{"truth_matches", truth_->matches},
                       {"spectral_angles", truth_->angles},
                       {"mean_spectral_angle", truth_->mean_angle}});
      if (const auto rmse = truth_->abundance_rmse(run_.context.team())) summary_["abundance_rmse"] = *rmse;
    }
    std::ranges::copy(unmixer_.warnings, std::back_inserter(input_.warnings));
    summary_.update(input_.summary());
    return summary_;
  }

 private:
  void find_statistics() {
    // Given spectra on all bands need nothing that the covariance decides.
    const bool needs_full_rank = options_.spectra().empty() || !options_.keeps_all_bands() ||
                                 options_.last_stage == UnmixOptions::Stage::statistics;
    const auto& measured = input_.measure({.needs_full_rank = needs_full_rank,
                                           .needs_histograms = options_.analysis.criterion == hsi::Criterion::id,
                                           .needs_eigensystems = true});
    const auto analysis = unmixer_.analyse(options_.analysis);
    used_ = measured.moments.bands;
    dimensionality_ = analysis.dimensionality.front();
    const Index usable = std::ssize(used_);
    const Index count =
        options_.keeps_all_bands() ? usable : or_dimensionality(options_.keep_bands.number, "--keep-bands");
    if (count > usable)
      throw InputError(fmt::format("{}: --keep-bands {} is more than the {} usable bands", cube_.name, count, usable));
    best_first_ = hsi::distinct_bands(analysis.ranking, measured.moments.covariance, count);
    run_.context.team().broadcast(std::span(best_first_));
    kept_ = best_first_;
    std::ranges::sort(kept_);
    summary_ = add_statistics(run_.result, cube_, measured, options_.analysis, analysis, best_first_);
    summary_["bands_kept"] = count;
  }

  io::Spectra read_endmembers(const io::SpectraSource& source) {
    auto spectra = read_spectra_for(source, cube_, used_);
    keep_covered_bands(source.path, spectra.values, kept_, input_.warnings);
    check_count(source.path, spectra.values.rows());
    const auto asked = options_.finding.library_scale;
    const auto nm =
        cube_.wavelengths.empty() ? cube_.wavelengths : select(in_nanometres(cube_.wavelengths), select(used_, kept_));
    if (const auto finding = hsi::other_quantity(unmixer_, spectra.values.select_columns(kept_), kept_, nm)) {
      const auto message = fmt::format("{}: {}", source.path.string(), *finding);
      if (!asked)
        throw InputError(message +
                         ". Correct the cube for the atmosphere, or take the spectra from it; if they are the same "
                         "quantity, give --library-scale");
      input_.warnings.push_back(message);
    }
    const double scale = asked ? *asked : hsi::plain_scale(unmixer_, spectra.values.select_columns(kept_), kept_);
    for (double& value : spectra.values.values()) value /= scale;
    summary_.update({{"bands_kept", kept_.size()}, {"extractor", "given"}, {"library_scale", scale}});
    return spectra;
  }

  hsi::Extraction extract_endmembers() {
    const auto asked = options_.endmembers.number;
    const bool counts_materials = !asked && !options_.counts_dimensions();
    const Index count =
        counts_materials ? std::min(unmixer_.materials(), std::ssize(kept_)) : or_dimensionality(asked, "--endmembers");
    if (count == 0) {
      throw InputError(fmt::format(
          "{}: the pixels differ by noise alone, so there are no materials to tell apart; give --endmembers a number",
          cube_.name));
    }
    check_count(cube_.name, count);
    auto found = unmixer_.extract(options_.finding.settings(run_, count), kept_);
    summary_.update({{"extractor", options_.finding.extractor()},
                     {"count", counts_materials ? "materials" : (asked ? "given" : "dimensionality")},
                     {"endmembers_are_upper_estimate", options_.counts_dimensions()},
                     {"averaged", found.is_refined},
                     {"snr_db", found.snr_db},
                     {"vca_branch", found.projective ? "projective" : "mean-removed"}});
    return found;
  }

  void find_endmembers() {
    refuse_one_band(cube_.name, std::ssize(used_), "usable band");
    io::Spectra spectra;
    std::vector<Index> pixels;
    if (options_.spectra().empty()) {
      auto found = extract_endmembers();
      spectra.values = std::move(found.spectra);
      pixels = std::move(found.pixels);
    } else {
      spectra = read_endmembers(io::SpectraSource(options_.spectra()));
    }
    if (!options_.truth.empty())
      truth_ =
          read_true_mixture(io::SpectraSource(options_.truth), run_.task, options_.cube, cube_, used_, spectra.values);

    const bool adds_shade = options_.shade && !hsi::has_shade(spectra.values.select_columns(kept_));
    if (adds_shade) {
      spectra.values = hsi::with_shade(spectra.values);
      check_count(cube_.name, spectra.values.rows());
    }
    const auto matches = options_.finding.match(spectra.values, cube_, used_);
    if (matches && spectra.names.empty()) spectra.names = matches->endmember_names();
    names_ = spectra.names;
    while (std::ssize(names_) < spectra.values.rows()) names_.push_back(fmt::format("endmember {}", names_.size()));
    if (adds_shade) {
      names_.back() = "shade";
      spectra.names = names_;
    }

    summary_.update({{"endmembers", spectra.values.rows()}, {"shade", adds_shade}});
    add_endmembers(run_.result, spectra.values, spectra.names);
    if (!pixels.empty()) add_chosen_pixels(pixels, spectra.values.rows());
    if (matches) summary_["library"] = add_matches(run_.result, *matches);
    kept_spectra_ = spectra.values.select_columns(kept_);
  }

  void add_chosen_pixels(const std::vector<Index>& pixels, Index endmembers) {
    // Shade is no pixel.
    std::vector<Index> lines(endmembers, -1);
    auto samples = lines;
    for (std::size_t e = 0; e < pixels.size(); ++e) {
      lines[e] = pixels[e] / cube_.layout.samples;
      samples[e] = pixels[e] % cube_.layout.samples;
    }
    run_.result.add("endmember_line", lines);
    run_.result.add("endmember_sample", samples);
  }

  void find_abundances() {
    const auto constraint = options_.constraint;
    const bool are_given = !options_.spectra().empty();
    with_prefix(are_given ? io::SpectraSource(options_.spectra()).path.string() : cube_.name, [&] {
      unmixer_.check(kept_spectra_, kept_, constraint);
      if (are_given) hsi::refuse_if_foreign(unmixer_, kept_spectra_, kept_, constraint);
    });
    if (constraint == hsi::Constraint::fcls && !hsi::has_shade(kept_spectra_)) {
      if (auto advice = hsi::better_model(unmixer_, kept_spectra_, kept_))
        input_.warnings.push_back(std::move(*advice));
    }
    std::vector<std::string> maps = {"abundances", "residual"};
    if (constraint == hsi::Constraint::scaled) maps.emplace_back("abundance_sum");
    const auto store = input_.add_maps(maps);
    const WriteLines compare_and_store = [&](LineRange lines, const float* planes) {
      truth_->compare(lines, planes);
      return store(lines, planes);
    };
    const auto cover =
        unmixer_.map(kept_spectra_, kept_, constraint, truth_ ? compare_and_store : store, input_.file.place);
    const auto pixels = static_cast<double>(input_.scene().measurement().moments.pixels);
    // Single precision, as in the maps, hides the order in which the sums were added.
    const double residual = static_cast<float>(std::sqrt(cover.squared_residuals / pixels));
    summary_["cover"] = cover_fields(names_, cover);
    summary_.update({{"constraint", constraint_names[static_cast<int>(constraint)]},
                     {"rms_residual", residual},
                     {"relative_residual", static_cast<float>(residual / unmixer_.brightness(kept_))}});
  }

  void check_count(const std::string& file, Index endmembers) const {
    check_counts(file, endmembers, std::ssize(kept_), options_.keeps_all_bands() ? "usable bands" : "bands kept");
  }

  [[nodiscard]] Index or_dimensionality(std::optional<Index> asked, const char* flag) const {
    if (const Index count = asked.value_or(dimensionality_); count > 0) return count;
    throw InputError(
        fmt::format("{}: the virtual dimensionality is 0, as for pure noise; give {} a number", cube_.name, flag));
  }

  Run& run_;
  const UnmixOptions& options_;
  CubeTask input_;
  const Cube& cube_ = input_.cube();
  hsi::Unmixer& unmixer_ = run_.context.kept<hsi::Unmixer>();
  Json summary_;
  Index dimensionality_ = 0;
  std::vector<Index> used_;        ///< positions in the file
  std::vector<Index> best_first_;  ///< the kept bands, as indices into those used
  std::vector<Index> kept_;        ///< the same, ascending
  Matrix kept_spectra_;
  std::vector<std::string> names_;
  std::optional<hsi::TrueMixture> truth_;
};

std::string describe_unmixing(const Json& summary) {
  const auto real = [&](const char* key) { return summary.at(key).get<double>(); };
  auto text = describe_cube(summary) + describe_findings(summary);
  if (summary.contains("rms_residual")) {
    text += fmt::format("Abundances ({}): RMS residual {:.4g} in the cube's units{}\n",
                        summary.at("constraint").get<std::string>(), real("rms_residual"),
                        summary.contains("relative_residual")
                            ? fmt::format(", {:.1f}% of the signal", 100 * real("relative_residual"))
                            : "");
  }
  if (summary.contains("mean_spectral_angle"))
    text += fmt::format("Mean angle to the true spectra: {:.4f} rad\n", real("mean_spectral_angle"));
  if (summary.contains("abundance_rmse"))
    text += fmt::format("RMSE from the true abundances: {:.4f} of a pixel\n", real("abundance_rmse"));
  return text;
}

}  // namespace

Job unmix_job() {
  return declare<UnmixOptions>({
      .name = "unmix",
      .group = "Hyperspectral",
      .help = "Count a hyperspectral cube's materials, rank its bands, and find spectra and abundance maps",
      .input_names = {"CUBE"},
      .figures = {"rms_residual", "relative_residual", "endmembers", "snr_db", "bands_used", "bands_kept",
                  "pixels_used", "virtual_dimensionality", "mean_spectral_angle", "abundance_rmse",
                  "seconds.statistics", "seconds.endmembers", "seconds.abundances"},
      .schema = unmix_schema,
      .presentation = unmix_presentation,
      .files_read =
          [](const Task& task, const UnmixOptions& options) {
            return cube_job_files(task, options.cube, options.other_files());
          },
      .check = check_unmix,
      .run = [](Run& run, const UnmixOptions& options) { return UnmixChain(run, options).run(); },
      .describe = describe_unmixing,
  });
}

}  // namespace tessera

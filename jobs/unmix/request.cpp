#include "jobs/unmix/request.hpp"

#include <algorithm>

namespace tessera {
namespace {

/// The words of a choice are listed in the order of its enumeration.
template <class Enum>
Enum choice(const Parameters& parameters, const std::string& name) {
  static const auto table = unmix_parameters();
  const auto& words = std::ranges::find(table, name, &Parameter::name)->words;
  return static_cast<Enum>(std::ranges::find(words, parameters.get<std::string>(name)) - words.begin());
}

}  // namespace

std::vector<Parameter> unmix_parameters() {
  using enum Parameter::Kind;
  auto table = with_common_parameters({
      {.name = "screen",
       .kind = word,
       .default_value = "on",
       .help =
           "Leave out fill, saturated pixels and bands of noise. off: only what the file marks, NaN and constant bands",
       .words = {"on", "off"}},
      {.name = "estimator",
       .kind = word,
       .help = "Estimator of the virtual dimensionality. Default: hfc",
       .words = {"hfc", "nwhfc", "hysime"}},
      {.name = "false_alarm",
       .kind = reals,
       .help = "False-alarm rates of hfc and nwhfc; the first gives the count that dimensionality stands for. "
               "Default: 1e-3 1e-4 1e-5",
       .min = 1e-300,
       .max = 0.5},
      {.name = "criterion",
       .kind = word,
       .default_value = "snr",
       .help = "How bands are ranked",
       .words = {"variance", "snr", "id"}},
      {.name = "keep_bands",
       .kind = integer,
       .default_value = "all",
       .help = "Unmix on so many of the best bands alone, skipping those that repeat a better one. auto: the virtual "
               "dimensionality",
       .min = 1,
       .words = {"all", "auto"}},
      {.name = "write_cube", .kind = flag, .help = "Store the kept bands as /cube"},
      {.name = "endmembers",
       .kind = integer,
       .default_value = "auto",
       .help = "How many to extract, or FILE[:VARIABLE] with their spectra. auto: the number of distinct materials, "
               "or with --estimator or --false-alarm the virtual dimensionality",
       .min = 1,
       .words = {"auto", "dimensionality"},
       .takes_file = true},
      {.name = "shade", .kind = flag, .help = "Add a black endmember, which takes up shadow and slope"},
      {.name = "extractor",
       .kind = word,
       .default_value = "refined",
       .help = "How endmembers are found",
       .words = {"refined", "vca", "atgp", "nfindr"}},
      {.name = "restarts",
       .kind = integer,
       .default_value = "8",
       .help = "Runs of VCA, of which the best fitting is kept",
       .min = 1,
       .max = 256},
      {.name = "constraint",
       .kind = word,
       .default_value = "fcls",
       .help = "Abundances are non-negative and sum to one (fcls), non-negative (nnls), free (ucls), or nnls divided "
               "by its sum (scaled)",
       .words = {"fcls", "nnls", "ucls", "scaled"}},
      {.name = "library", .kind = text, .help = "Spectra to name the endmembers by", .takes_file = true},
      {.name = "library_scale",
       .kind = real,
       .default_value = "auto",
       .help = "The spectra of --library and --endmembers are divided by this. auto: by 100, 10000 or their inverses, "
               "where that is plainly how they differ from the cube",
       .min = 1e-30,
       .max = 1e30,
       .words = {"auto"}},
      {.name = "max_angle",
       .kind = real,
       .default_value = "0.2",
       .help = "An endmember is unidentified if no spectrum of --library is within so many radians",
       .min = 0,
       .max = 3.15},
      {.name = "truth",
       .kind = text,
       .help = "True spectra, and perhaps abundances, to compare with",
       .takes_file = true},
      {.name = "stop_after",
       .kind = word,
       .default_value = "abundances",
       .help = "The last stage to run",
       .words = {"statistics", "endmembers", "abundances"}},
      {.name = "repeat",
       .kind = integer,
       .default_value = "1",
       .help = "Work on so many copies of the cube, one below another; weak scaling studies grow their load with it",
       .min = 1,
       .max = 1 << 20},
      {.name = "reduce",
       .kind = word,
       .default_value = "auto",
       .help = "How ranks add up their moments. auto: nccl if each has a GPU of its own, else mpi",
       .words = {"auto", "nccl", "mpi"},
       .changes_result = false},
      {.name = "tile_lines",
       .kind = integer,
       .default_value = "auto",
       .help = "Most lines in a tile",
       .min = 1,
       .words = {"auto"},
       .changes_result = false},
  });
  const auto reading = cube_parameters();
  table.insert(table.begin(), reading.begin(), reading.end());
  return table;
}

hsi::StatisticsSettings statistics_settings(const Parameters& parameters) {
  return {.estimator = parameters.find<std::string>("estimator") ? choice<hsi::Estimator>(parameters, "estimator")
                                                                 : hsi::Estimator::hfc,
          .false_alarms = parameters.find<std::vector<double>>("false_alarm").value_or(std::vector{1e-3, 1e-4, 1e-5}),
          .criterion = choice<hsi::Criterion>(parameters, "criterion"),
          .screens = parameters.is("screen", "on")};
}

hsi::ExtractionSettings extraction_settings(const Parameters& parameters, Index endmembers) {
  return {endmembers, choice<hsi::Method>(parameters, "extractor"), parameters.get<Index>("restarts"),
          parameters.get<Index>("seed")};
}

UnmixRequest::UnmixRequest(const Task& task)
    : input(task.inputs.front(), task.parameters, folder_of(task.output)),
      statistics(statistics_settings(task.parameters)),
      keeps_all_bands(task.parameters.is("keep_bands", "all")),
      kept_bands(task.parameters.find<Index>("keep_bands")),
      endmembers(task.parameters.find<Index>("endmembers")),
      constraint(choice<hsi::Constraint>(task.parameters, "constraint")),
      last_stage(choice<Stage>(task.parameters, "stop_after")),
      reduce(choice<engine::Reduce>(task.parameters, "reduce")) {
  const auto& parameters = task.parameters;
  const bool names_estimator =
      parameters.find<std::string>("estimator") || parameters.find<std::vector<double>>("false_alarm");
  counts_dimensions =
      parameters.is("endmembers", "dimensionality") || (parameters.is("endmembers", "auto") && names_estimator);
  if (!endmembers && !counts_dimensions && !parameters.is("endmembers", "auto"))
    spectra.emplace(parameters.get<std::string>("endmembers"));
  if (parameters.get<bool>("shade") && constraint != hsi::Constraint::fcls)
    throw InputError(
        "--shade needs --constraint fcls: under the others, abundances already rise and fall with the light");
  if (const auto named = parameters.find<std::string>("library")) library.emplace(*named);
  if (const auto named = parameters.find<std::string>("truth")) truth.emplace(*named);
  // Given spectra on all bands need nothing that the covariance decides.
  statistics.needs_full_rank = !spectra || !keeps_all_bands || last_stage == Stage::statistics;
}

}  // namespace tessera

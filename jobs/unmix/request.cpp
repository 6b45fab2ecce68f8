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
      {.name = "estimator",
       .kind = word,
       .default_value = "hfc",
       .help = "Estimator of the virtual dimensionality",
       .words = {"hfc", "nwhfc", "hysime"}},
      {.name = "false_alarm",
       .kind = reals,
       .default_value = "1e-3 1e-4 1e-5",
       .help = "False-alarm rates of hfc and nwhfc; the first gives the count that auto stands for",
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
       .help = "Unmix on so many of the best bands alone. auto: the virtual dimensionality",
       .min = 1,
       .words = {"all", "auto"}},
      {.name = "write_cube", .kind = flag, .help = "Store the kept bands as /cube"},
      {.name = "endmembers",
       .kind = integer,
       .default_value = "auto",
       .help = "How many to extract, or FILE[:VARIABLE] with spectra in the units of the scaled cube",
       .min = 1,
       .words = {"auto"},
       .takes_file = true},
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
      {.name = "gpu_memory",
       .kind = bytes,
       .default_value = "auto",
       .help = "Most memory for a rank's buffers on its GPU. auto: its share of what is free",
       .min = 1,
       .words = {"auto"},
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
  return {choice<hsi::Estimator>(parameters, "estimator"), parameters.get<std::vector<double>>("false_alarm"),
          choice<hsi::Criterion>(parameters, "criterion")};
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
  if (!endmembers && !parameters.is("endmembers", "auto")) spectra.emplace(parameters.get<std::string>("endmembers"));
  if (const auto named = parameters.find<std::string>("library")) library.emplace(*named);
  if (const auto named = parameters.find<std::string>("truth")) truth.emplace(*named);
  // Given spectra on all bands need nothing that the covariance decides.
  statistics.needs_full_rank = !spectra || !keeps_all_bands || last_stage == Stage::statistics;
}

}  // namespace tessera

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "app/campaign/summary.hpp"
#include "base/wording.hpp"
#include "campaign/select.hpp"
#include "io/tables/csv_writer.hpp"

namespace tessera {
namespace {

using campaign::Campaign;
using campaign::Choice;

Parameters parameters_at(const Campaign& campaign, std::size_t setting) {
  auto parameters = campaign.parameters;
  for (const auto& [name, value] : campaign.sweep[setting]) parameters.set(name, value);
  return parameters;
}

/// A figure of the worst input, for a limit on it.
struct Extreme {
  std::string name;  ///< "max.rms_residual"
  std::size_t figure;
  std::vector<double> campaign::Candidate::*values;
};

std::vector<Extreme> extremes_of(const Campaign& campaign, const Choice& choice) {
  std::vector<Extreme> extremes;
  for (const auto& limit : campaign.selection->limits) {
    if (!limit.is_on_worst) continue;
    const bool is_upper = std::isfinite(limit.max);
    const std::size_t figure = std::ranges::find(choice.figures, limit.figure) - choice.figures.begin();
    extremes.push_back({(is_upper ? "max." : "min.") + limit.figure, figure,
                        is_upper ? &campaign::Candidate::maxima : &campaign::Candidate::minima});
  }
  return extremes;
}

void write_candidates(const campaign::Survey& survey, const Choice& choice, const std::string& owner) {
  const auto& campaign = survey.campaign();
  const auto extremes = extremes_of(campaign, choice);
  const auto names = swept_names(campaign);
  auto headings = names;
  for (const auto& figure : choice.figures) headings.push_back("mean." + figure);
  for (const auto& extreme : extremes) headings.push_back(extreme.name);
  headings.insert(headings.end(), {"inputs", "complete", "within_limits", "best"});
  const bool has_front = campaign.selection->goals.size() == 2;
  if (has_front) headings.emplace_back("pareto");
  const std::set front(choice.pareto_front.begin(), choice.pareto_front.end());
  io::CsvWriter writer(campaign.output / "selection.csv", owner);
  writer.add_row(headings);
  for (std::size_t setting = 0; setting < choice.candidates.size(); ++setting) {
    const auto& candidate = choice.candidates[setting];
    const auto parameters = parameters_at(campaign, setting);
    std::vector<std::string> cells(names.size());
    std::ranges::transform(names, cells.begin(),
                           [&](const std::string& name) { return to_text(parameters.value(name)); });
    for (const double mean : candidate.means) cells.push_back(candidate.inputs > 0 ? fmt::format("{}", mean) : "");
    for (const auto& [name, figure, values] : extremes)
      cells.push_back(candidate.inputs > 0 ? fmt::format("{}", (candidate.*values)[figure]) : "");
    cells.push_back(std::to_string(candidate.inputs));
    for (const bool holds : {candidate.is_complete, candidate.is_within_limits, choice.best == setting}) {
      cells.push_back(fmt::format("{}", holds));
    }
    if (has_front) cells.push_back(fmt::format("{}", front.contains(setting)));
    writer.add_row(cells);
  }
  if (is_latest(survey)) writer.publish();
}

Json fields_of(const Campaign& campaign, const Choice& choice, std::size_t setting) {
  const auto& candidate = choice.candidates[setting];
  const auto parameters = parameters_at(campaign, setting).to_json();
  Json fields = {{"setting", Json::object()}, {"inputs", candidate.inputs}};
  for (const auto& name : swept_names(campaign)) fields["setting"][name] = parameters[name];
  for (std::size_t i = 0; i < choice.figures.size(); ++i) fields["means"][choice.figures[i]] = candidate.means[i];
  for (const auto& [name, figure, values] : extremes_of(campaign, choice))
    fields["worst"][name] = (candidate.*values)[figure];
  return fields;
}

std::string why_none_is_best(const Choice& choice) {
  if (std::ranges::any_of(choice.candidates, &campaign::Candidate::is_complete))
    return "no setting keeps within the limits";
  if (std::ranges::any_of(choice.candidates, [](const auto& candidate) { return candidate.inputs > 0; })) {
    return "no setting has finished on every input";
  }
  return "no finished task reports all the figures that [select] names";
}

}  // namespace

void write_selection(const campaign::Survey& survey, const std::string& owner, Findings& findings) {
  const auto& campaign = survey.campaign();
  const auto choice = campaign::choose(survey, *campaign.selection);
  write_candidates(survey, choice, owner);

  const bool is_final = survey.count(campaign::State::pending) + survey.count(campaign::State::running) == 0;
  Json best = {{"goal", campaign.selection->goals.front().maximise ? "maximise" : "minimise"},
               {"figure", choice.figures.front()},
               {"final", is_final},
               {"setting", nullptr}};
  if (choice.best) {
    const auto& candidate = choice.candidates[*choice.best];
    best.update(fields_of(campaign, choice, *choice.best));
    findings.text +=
        fmt::format("Best setting{}: {}\n", is_final ? "" : " so far", campaign::to_text(campaign.sweep[*choice.best]));
    for (std::size_t i = 0; i < choice.figures.size(); ++i) {
      findings.text += fmt::format("    mean {} over {}: {:.6g}\n", choice.figures[i],
                                   counted(candidate.inputs, "input"), candidate.means[i]);
    }
    for (const auto& [name, figure, values] : extremes_of(campaign, choice))
      findings.text += fmt::format("    worst {}: {:.6g}\n", choice.figures[figure], (candidate.*values)[figure]);
    if (!choice.pareto_front.empty())
      findings.text += fmt::format("Pareto front of {} and {}:\n", choice.figures[0], choice.figures[1]);
    for (const auto setting : choice.pareto_front) {
      const auto& means = choice.candidates[setting].means;
      best["pareto"].push_back(fields_of(campaign, choice, setting));
      findings.text +=
          fmt::format("  {:>12.6g} {:>12.6g}  {}\n", means[0], means[1], campaign::to_text(campaign.sweep[setting]));
    }
  } else {
    best["reason"] = why_none_is_best(choice);
    findings.text += fmt::format("No best setting: {}; see selection.csv\n", why_none_is_best(choice));
  }
  if (is_latest(survey)) campaign::replace_file(campaign.output / "best.json", owner, to_text(best) + "\n");
  findings.fields["best"] = best;
}

}  // namespace tessera

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "app/report/sections.hpp"
#include "base/text.hpp"
#include "base/wording.hpp"
#include "campaign/scaling.hpp"
#include "campaign/select.hpp"
#include "campaign/survey.hpp"

namespace tessera::report {
namespace {

using campaign::Choice;
using campaign::State;
using campaign::Survey;
using io::Chart;
using enum io::Series::Style;

constexpr std::size_t max_failures = 200;
constexpr std::size_t max_curves = 4;
constexpr std::size_t max_categories = 100;

void add_progress(io::Page& page, const Survey& survey) {
  std::vector<io::Fact> counts = {{"tasks", std::to_string(survey.entries().size())}};
  for (const auto state : {State::done, State::failed, State::running, State::pending})
    counts.push_back(
        {std::string(campaign::state_names[static_cast<int>(state)]), std::to_string(survey.count(state))});
  counts.push_back({"with warnings", std::to_string(gather_warnings(survey).tasks)});
  page.add_key_figures(counts);
}

void add_failures(io::Page& page, const Survey& survey) {
  std::vector<std::vector<std::string>> rows;
  for (std::size_t task = 0; task < survey.entries().size() && rows.size() < max_failures; ++task) {
    if (survey[task].state == State::failed)
      rows.push_back({label_of(survey.campaign(), survey.entries()[task]), survey.cause(task)});
  }
  if (rows.empty()) return;
  page.add_heading(std::ssize(rows) < survey.count(State::failed)
                       ? fmt::format("The first {} failures; summary.csv has all", rows.size())
                       : "Failures");
  page.add_table({"task", "cause"}, rows);
}

void add_warnings(io::Page& page, const Survey& survey) {
  if (const Index outdated = survey.count(&campaign::TaskStatus::is_outdated)) {
    page.add_heading("Outdated results");
    page.add_text(fmt::format("A default has been corrected since it was used for {}, which tessera plan lists.",
                              counted(outdated, "result")));
  }
  const auto warnings = gather_warnings(survey);
  if (warnings.count == 0) return;
  page.add_heading(fmt::format("{} in {}", counted(warnings.count, "warning"), counted(warnings.tasks, "task")));
  std::vector<std::vector<std::string>> rows;
  for (const auto& [text, tasks, first] : warnings.distinct) {
    if (rows.size() < max_failures)
      rows.push_back({text, std::to_string(tasks), label_of(survey.campaign(), survey.entries()[first])});
  }
  if (rows.size() < warnings.distinct.size())
    page.add_text(fmt::format("The {} commonest; summary.csv has all.", rows.size()));
  page.add_table({"warning", "tasks", "first task"}, rows);
}

std::string value_in(const campaign::Setting& setting, const std::string& name) {
  const auto found = std::ranges::find(setting, name, &campaign::Setting::value_type::first);
  return found == setting.end() ? "" : to_text(found->second);
}

/// A figure against one swept parameter, where the others are as in the setting `anchor`.
Chart sweep_curve(const Survey& survey, const Choice& choice, std::size_t figure, const std::string& name,
                  std::size_t anchor) {
  const auto& sweep = survey.campaign().sweep;
  auto others = sweep[anchor];
  std::erase_if(others, [&](const auto& entry) { return entry.first == name; });
  std::vector<std::size_t> settings;
  for (std::size_t setting = 0; setting < sweep.size(); ++setting) {
    const bool is_on_curve =
        std::ranges::all_of(others, [&](const auto& entry) { return std::ranges::count(sweep[setting], entry) > 0; });
    if (is_on_curve && choice.candidates[setting].inputs > 0) settings.push_back(setting);
  }
  const auto number_of = [&](std::size_t setting) { return parse_real(value_in(sweep[setting], name)); };
  const bool is_numeric =
      std::ranges::all_of(settings, [&](std::size_t setting) { return number_of(setting).has_value(); });
  if (is_numeric) std::ranges::stable_sort(settings, {}, number_of);
  if (!is_numeric) settings.resize(std::min(settings.size(), max_categories));

  Chart chart{others.empty() ? choice.figures[figure] : "With " + campaign::to_text(others),
              name,
              "mean " + choice.figures[figure],
              {{choice.figures[figure], {}, {}, is_numeric ? line : points}, {"best setting", {}, {}, mark}}};
  for (const auto setting : settings) {
    const double mean = choice.candidates[setting].means[figure];
    if (!is_numeric) chart.categories.push_back(Path(value_in(sweep[setting], name)).filename());
    for (auto& series : chart.series) {
      const bool is_shown = series.style != mark || choice.best == setting;
      if (is_numeric && is_shown) series.x.push_back(*number_of(setting));
      if (is_shown || !is_numeric) series.y.push_back(is_shown ? mean : NAN);
    }
  }
  if (!choice.best) chart.series.pop_back();
  return chart;
}

void add_front(io::Page& page, const Survey& survey, const Choice& choice) {
  if (choice.pareto_front.empty()) return;
  page.add_heading("Pareto front");
  Chart chart{
      "Every setting", choice.figures[0], choice.figures[1], {{"front", {}, {}, line}, {"settings", {}, {}, points}}};
  const auto add = [&](io::Series& series, const campaign::Candidate& candidate) {
    series.x.push_back(candidate.means[0]);
    series.y.push_back(candidate.means[1]);
  };
  std::vector<std::vector<std::string>> rows;
  for (const auto setting : choice.pareto_front) {
    const auto& candidate = choice.candidates[setting];
    add(chart.series[0], candidate);
    if (rows.size() < max_categories)
      rows.push_back({campaign::to_text(survey.campaign().sweep[setting]), fmt::format("{:.6g}", candidate.means[0]),
                      fmt::format("{:.6g}", candidate.means[1])});
  }
  for (const auto& candidate : choice.candidates) {
    if (candidate.inputs > 0) add(chart.series[1], candidate);
  }
  page.add(chart);
  page.add_table({"setting", choice.figures[0], choice.figures[1]}, rows);
}

/// Without a `[select]`, the first figures that a finished task has.
Choice figures_of(const Survey& survey) {
  const auto& own = survey.campaign();
  if (own.selection) return choose(survey, *own.selection);
  campaign::Selection shown{{{"seconds.total"}}, {}};
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    if (survey[task].state != State::done) continue;
    for (const auto& figure : own.job->figures) {
      if (shown.limits.size() < 2 && campaign::figure_in(survey.summary(task), figure))
        shown.limits.push_back({figure});
    }
    break;
  }
  auto choice = choose(survey, shown);
  choice.best.reset();
  return choice;
}

void add_sweep(io::Page& page, const Survey& survey) {
  const auto& sweep = survey.campaign().sweep;
  if (sweep.size() < 2 || survey.count(State::done) == 0) return;
  const auto choice = figures_of(survey);
  page.add_heading("Sweep");
  if (choice.best) page.add_text("Best setting: " + campaign::to_text(sweep[*choice.best]));
  const auto finished =
      std::ranges::find_if(choice.candidates, [](const auto& candidate) { return candidate.inputs > 0; });
  if (finished == choice.candidates.end()) return;
  const std::size_t anchor = choice.best.value_or(finished - choice.candidates.begin());
  for (std::size_t figure = 0; figure < std::min(max_curves, choice.figures.size()); ++figure) {
    for (const auto& [name, value] : std::span(sweep[anchor]).first(std::min(max_curves, sweep[anchor].size()))) {
      if (const auto chart = sweep_curve(survey, choice, figure, name, anchor); chart.series.front().y.size() > 1)
        page.add(chart);
    }
  }
  add_front(page, survey, choice);
}

void add_scaling(io::Page& page, const Survey& survey) {
  const auto& study = *survey.campaign().study;
  auto all = measure_scaling(survey);
  all.resize(std::min(all.size(), 2 * max_curves));
  for (const auto& [first, sizes] : all) {
    page.add_heading(
        fmt::format("{} scaling of {}", study.weak ? "Weak" : "Strong", label_of(survey.campaign(), first)));
    Chart chart{"Speed-up",
                study.unit,
                "speed-up",
                {{"measured", {}, {}, line}, {"ideal", {}, {}, dashed}, {"projection, not measured", {}, {}, points}},
                {},
                true};
    std::vector<std::vector<std::string>> rows;
    for (const auto& row : sizes) {
      for (const int series : {row.is_projection ? 2 : 0, 1}) {
        chart.series[series].x.push_back(static_cast<double>(row.point.size));
        chart.series[series].y.push_back(series == 1 ? row.speedup / row.efficiency : row.speedup);
      }
      rows.push_back({std::to_string(row.point.size), fmt::format("{:.4g}", row.seconds),
                      fmt::format("{:.2f}", row.speedup), fmt::format("{:.0f}%", 100 * row.efficiency), row.reduce,
                      row.is_projection  ? "projection"
                      : row.shared_cores ? "shared cores"
                      : row.shared_gpu   ? "shared a GPU"
                                         : ""});
    }
    if (chart.series.back().x.empty()) chart.series.pop_back();
    page.add(chart);
    page.add_table({study.unit, "seconds", "speed-up", "efficiency", "reduce", ""}, rows);
  }
}

}  // namespace

void add_campaign(io::Page& page, const Survey& survey, const StopFlag& stop) {
  const auto& own = survey.campaign();
  add_progress(page, survey);
  add_failures(page, survey);
  own.study ? add_scaling(page, survey) : add_sweep(page, survey);
  if (!own.study) add_scenes(page, survey, own.selection ? choose(survey, *own.selection).best : std::nullopt, stop);
  add_warnings(page, survey);
  std::vector<io::Fact> stated;
  for (const auto& [name, place] : own.stated) stated.push_back({name, to_text(own.parameters.value(name))});
  if (!stated.empty()) page.add_details("Parameters", stated);
}

}  // namespace tessera::report

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "app/report/sections.hpp"
#include "campaign/select.hpp"

namespace tessera::report {
namespace {

constexpr std::size_t max_cards = 24;
constexpr std::size_t max_table_rows = 200;

struct Scene {
  std::size_t task;
  std::string name;
  Json summary;
};

void add_cover_chart(io::Page& page, const std::vector<Scene>& scenes) {
  io::Chart chart{"Mean cover of each scene", "", "percent"};
  chart.is_stacked = true;
  for (const auto& scene : scenes) {
    const auto cover = cover_in(scene.summary);
    if (cover.empty()) continue;
    chart.categories.push_back(Path(scene.name).filename());
    for (const auto& material : cover) {
      auto series = std::ranges::find(chart.series, material.name, &io::Series::label);
      if (series == chart.series.end())
        series = chart.series.insert(series, {material.name, {}, {}, io::Series::Style::bars, material.plane});
      series->y.resize(chart.categories.size());
      series->y.back() = 100 * material.mean;
    }
  }
  if (chart.categories.size() < 2) return;
  page.add_heading("Cover");
  page.add(chart);
}

void add_figure_table(io::Page& page, const Job& job, const std::vector<Scene>& scenes) {
  constexpr std::size_t max_columns = 10;
  std::vector<std::string> figures;
  for (const auto& figure : job.figures) {
    const auto has_it = [&](const Scene& scene) { return campaign::figure_in(scene.summary, figure).has_value(); };
    if (figures.size() < max_columns && !figure.starts_with("seconds.") && std::ranges::any_of(scenes, has_it))
      figures.push_back(figure);
  }
  figures.emplace_back("seconds.total");
  std::vector<std::vector<std::string>> rows;
  for (const auto& scene : scenes) {
    auto& row = rows.emplace_back(1, scene.name);
    for (const auto& figure : figures) {
      const auto value = campaign::figure_in(scene.summary, figure);
      row.push_back(value ? io::shown_number(*value) : "");
    }
  }
  std::ranges::transform(figures, figures.begin(), in_words);
  figures.insert(figures.begin(), "task");
  page.add_table(figures, rows);
}

}  // namespace

void add_scenes(io::Page& page, const campaign::Survey& survey, std::optional<std::size_t> setting,
                const StopFlag& stop) {
  const auto& campaign = survey.campaign();
  std::vector<std::size_t> tasks;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    const std::size_t own = survey.entries()[task].setting;
    if (survey[task].state == campaign::State::done && (setting = setting.value_or(own)) == own) tasks.push_back(task);
  }
  if (tasks.empty()) return;
  std::vector<Scene> scenes;
  for (std::size_t i = 0; i < std::min(tasks.size(), max_table_rows); ++i) {
    const auto task = tasks[i * tasks.size() / std::min(tasks.size(), max_table_rows)];
    const auto& inputs = campaign.sources[survey.entries()[task].source].inputs;
    scenes.push_back({task, inputs.empty() ? campaign.job->name : inputs.front(), survey.summary(task)});
  }
  const auto note = [&](std::size_t shown) {
    return (campaign.sweep.size() > 1 ? "With " + campaign::to_text(campaign.sweep[*setting]) + ". " : "") +
           (shown < tasks.size() ? fmt::format("{} of {}, evenly spread; summary.csv has all.", shown, tasks.size())
                                 : "");
  };
  add_cover_chart(page, scenes);

  const auto cards = std::min(scenes.size(), max_cards);
  bool has_heading = false;
  for (std::size_t i = 0; i < cards; ++i) {
    stop.throw_if_set();
    const auto& scene = scenes[i * scenes.size() / cards];
    std::vector<io::Quicklook> looks;
    auto facts = key_figures(*campaign.job, scene.summary, 3);
    try {
      looks = thumbnails(ResultView(result_of(campaign, survey.entries()[scene.task])));
    } catch (const InputError& error) {
      page.add_warning(error.what());
    }
    if (looks.empty()) continue;
    auto cover = cover_in(scene.summary);
    for (Index place = 0; place < std::min<Index>(4, std::ssize(cover)); ++place)
      facts.insert(facts.begin() + place,
                   {cover[place].name, fmt::format("{:.1f}%", 100 * cover[place].mean), cover[place].plane});
    if (!std::exchange(has_heading, true)) page.add_heading("Scenes", note(cards));
    page.add_card(scene.name, looks, facts);
  }
  page.add_heading("Figures", note(scenes.size()));
  add_figure_table(page, *campaign.job, scenes);
}

}  // namespace tessera::report

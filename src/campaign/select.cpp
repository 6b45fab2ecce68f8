#include "campaign/select.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "base/timers.hpp"

namespace tessera::campaign {
namespace {

/// Empty unless the summary has them all.
std::vector<double> figures_in(const Json& summary, const std::vector<std::string>& names) {
  std::vector<double> values;
  for (const auto& name : names) {
    const auto value = figure_in(summary, name);
    if (!value) return {};
    values.push_back(*value);
  }
  return values;
}

/// A figure that is better by a smaller share than this is no reason to choose a setting.
constexpr double noise = 0.005;

double relative_difference(double one, double other) {
  return one == other ? 0 : std::abs(one - other) / std::max(std::abs(one), std::abs(other));
}

/// A front without the settings that are on it by noise alone. The best stays.
template <class Costs>
std::vector<std::size_t> without_noise(const std::vector<std::size_t>& front, const Costs& costs) {
  std::vector<std::size_t> kept;
  // That of the setting which first had the last place, so that many small steps cannot add up.
  double first_cost = 0;
  for (const auto setting : front) {
    const auto own = costs(setting);
    if (!kept.empty() && own != costs(kept.back())) {
      const auto last = costs(kept.back());
      const double loss = relative_difference(own[0], first_cost);
      const double gain = relative_difference(own[1], last[1]);
      if (gain < noise && gain <= loss) continue;
      if (loss < noise && last != costs(front.front())) {
        std::erase_if(kept, [&](std::size_t other) { return costs(other) == last; });
        kept.push_back(setting);
        continue;
      }
    }
    kept.push_back(setting);
    first_cost = own[0];
  }
  return kept;
}

void rank(std::vector<std::size_t> settings, const std::vector<Goal>& goals, Choice& choice) {
  const auto costs = [&](std::size_t setting) {
    std::array<double, 2> own{};
    for (std::size_t i = 0; i < goals.size(); ++i)
      own[i] = (goals[i].maximise ? -1 : 1) * choice.candidates[setting].means[i];
    return own;
  };
  std::ranges::stable_sort(settings, {}, costs);
  if (!settings.empty()) choice.best = settings.front();
  if (goals.size() < 2) return;
  auto& front = choice.pareto_front;
  for (const auto setting : settings) {
    if (front.empty() || costs(setting)[1] < costs(front.back())[1] || costs(setting) == costs(front.back()))
      front.push_back(setting);
  }
  front = without_noise(front, costs);
}

}  // namespace

std::vector<std::string> figure_names(const Job& job) {
  auto names = job.figures;
  names.insert(names.end(), {"input_bytes", "output_bytes", "seconds.total"});
  for (const auto activity : activity_names) names.push_back("busy_seconds." + std::string(activity));
  return names;
}

std::optional<double> figure_in(const Json& summary, const std::string& name) {
  const Json* found = &summary;
  for (const auto key : split(name, '.')) {
    const auto child = found->find(key);
    if (child == found->end()) return std::nullopt;
    found = &*child;
  }
  if (found->is_array() && !found->empty()) found = &found->front();
  return found->is_number() ? std::optional(found->get<double>()) : std::nullopt;
}

Choice choose(const Survey& survey, const Selection& selection) {
  Choice choice;
  auto& figures = choice.figures;
  for (const auto& goal : selection.goals) figures.push_back(goal.figure);
  for (const auto& limit : selection.limits) {
    if (std::ranges::count(figures, limit.figure) == 0) figures.push_back(limit.figure);
  }
  choice.candidates.assign(survey.campaign().sweep.size(), {.means = std::vector<double>(figures.size())});

  std::set<std::uint32_t> usable_sources;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    if (survey[task].state != State::done) continue;
    const auto values = figures_in(survey.summary(task), figures);
    if (values.empty()) continue;
    const auto& entry = survey.entries()[task];
    usable_sources.insert(entry.source);
    auto& candidate = choice.candidates[entry.setting];
    if (candidate.inputs++ == 0) candidate.minima = candidate.maxima = values;
    std::ranges::transform(candidate.minima, values, candidate.minima.begin(), std::ranges::min);
    std::ranges::transform(candidate.maxima, values, candidate.maxima.begin(), std::ranges::max);
    std::ranges::transform(candidate.means, values, candidate.means.begin(), std::plus{});
  }

  std::vector<std::size_t> eligible;
  for (std::size_t setting = 0; setting < choice.candidates.size(); ++setting) {
    auto& candidate = choice.candidates[setting];
    if (candidate.inputs == 0) continue;
    for (double& mean : candidate.means) mean /= static_cast<double>(candidate.inputs);
    // A setting must not win by failing on the hard inputs.
    candidate.is_complete = candidate.inputs == std::ssize(usable_sources);
    candidate.is_within_limits = std::ranges::all_of(selection.limits, [&](const Limit& limit) {
      const auto figure = std::ranges::find(figures, limit.figure) - figures.begin();
      return limit.min <= (limit.is_on_worst ? candidate.minima : candidate.means)[figure] &&
             (limit.is_on_worst ? candidate.maxima : candidate.means)[figure] <= limit.max;
    });
    if (candidate.is_complete && candidate.is_within_limits) eligible.push_back(setting);
  }
  rank(std::move(eligible), selection.goals, choice);
  return choice;
}

}  // namespace tessera::campaign

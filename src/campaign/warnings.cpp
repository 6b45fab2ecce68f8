#include "campaign/warnings.hpp"

#include <algorithm>
#include <map>

namespace tessera::campaign {
namespace {

/// By the input's file name, since the archive may have moved since the warning was given.
std::string without_input(const std::string& warning, const Source& source) {
  if (source.inputs.empty() || !warning.starts_with('/')) return warning;
  const auto name = "/" + Path(source.inputs.front()).filename().native() + ": ";
  const auto start = warning.find(name);
  return start == std::string::npos ? warning : warning.substr(start + name.size());
}

}  // namespace

Warnings gather_warnings(const Survey& survey) {
  Warnings all;
  std::map<std::string, std::size_t> places;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    if (survey[task].state != State::done) continue;
    const auto own = survey.warnings(task);
    all.count += std::ssize(own);
    all.tasks += own.empty() ? 0 : 1;
    for (const auto& warning : own) {
      const auto text = without_input(warning, survey.campaign().sources[survey.entries()[task].source]);
      const auto [place, is_new] = places.try_emplace(text, all.distinct.size());
      if (is_new) all.distinct.push_back({text, 0, task});
      ++all.distinct[place->second].tasks;
    }
  }
  std::ranges::stable_sort(all.distinct, std::greater{}, &SharedWarning::tasks);
  return all;
}

}  // namespace tessera::campaign

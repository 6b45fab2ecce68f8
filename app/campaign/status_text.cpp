#include "app/campaign/status_text.hpp"
#include "base/wording.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

namespace tessera {

using campaign::State;

std::string on_one_line(const std::string& text) {
  std::string line;
  for (const unsigned char byte : text) {
    if (byte >= ' ') {
      line += static_cast<char>(byte);
    } else {
      line += byte == '\n' ? "\\n" : fmt::format("\\x{:02x}", byte);
    }
  }
  return line;
}

std::string printable_label(const campaign::Campaign& campaign, const campaign::Entry& entry) {
  return on_one_line(label_of(campaign, entry));
}

Json task_fields(const campaign::Campaign& campaign, const campaign::Entry& entry) {
  const auto inputs = inputs_of(campaign, entry);
  return {{"task", label_of(campaign, entry)},
          {"inputs", std::vector<std::string>(inputs.begin(), inputs.end())},
          {"result", result_of(campaign, entry).native()}};
}

Json count_fields(const campaign::Survey& survey) {
  Json fields;
  for (std::size_t state = 0; state < campaign::state_names.size(); ++state) {
    fields[campaign::state_names[state]] = survey.count(static_cast<State>(state));
  }
  fields["total"] = survey.entries().size();
  fields["failed_items"] = survey.failed_items();
  fields["outdated"] = survey.count(&campaign::TaskStatus::is_outdated);
  return fields;
}

std::string count_text(const campaign::Survey& survey, const campaign::Warnings* warnings) {
  auto text = fmt::format("{}: {} done, {} failed", counted(std::ssize(survey.entries()), "task"),
                          survey.count(State::done), survey.count(State::failed));
  if (const Index running = survey.count(State::running)) text += fmt::format(", {} running", running);
  if (const Index pending = survey.count(State::pending)) text += fmt::format(", {} pending", pending);
  if (const Index items = survey.failed_items())
    text += fmt::format("; the finished tasks skipped {}", counted(items, "bad item"));
  if (warnings != nullptr && warnings->count > 0)
    text += fmt::format("; {} in {}", counted(warnings->count, "warning"), counted(warnings->tasks, "task"));
  if (const Index outdated = survey.count(&campaign::TaskStatus::is_outdated))
    text += fmt::format("; {} outdated, which tessera plan lists", outdated);
  return text + "\n";
}

Json warning_fields(const campaign::Survey& survey, const campaign::Warnings& warnings) {
  constexpr std::size_t max_listed = 1000;
  auto listed = Json::array();
  for (const auto& [text, tasks, first] :
       std::span(warnings.distinct).first(std::min(max_listed, warnings.distinct.size()))) {
    listed.push_back(
        {{"text", text}, {"tasks", tasks}, {"first_task", label_of(survey.campaign(), survey.entries()[first])}});
  }
  return {{"warning_count", warnings.count}, {"tasks_with_warnings", warnings.tasks}, {"task_warnings", listed}};
}

std::string warning_text(const campaign::Survey& survey, const campaign::Warnings& warnings, Index max_listed) {
  const Index distinct = std::ssize(warnings.distinct);
  std::string lines;
  for (const auto& [text, tasks, first] : std::span(warnings.distinct).first(std::min(max_listed, distinct))) {
    lines += fmt::format("Warning: {}{}\n    {}\n", printable_label(survey.campaign(), survey.entries()[first]),
                         tasks > 1 ? fmt::format(" and {} more", tasks - 1) : "", on_one_line(text));
  }
  if (distinct > max_listed)
    lines += fmt::format("and {} other warnings, which summary.csv lists\n", distinct - max_listed);
  return lines;
}

std::string failure_text(const campaign::Survey& survey, Index max_listed) {
  std::string text;
  Index failures = 0;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    if (survey[task].state != State::failed || ++failures > max_listed) continue;
    text += fmt::format("Failed: {}\n    {}\n", printable_label(survey.campaign(), survey.entries()[task]),
                        on_one_line(survey.cause(task)));
  }
  if (failures > max_listed) text += fmt::format("and {} more, which tessera status lists\n", failures - max_listed);
  return text;
}

ExitCode exit_code_of(const campaign::Survey& survey) {
  if (survey.count(State::failed) + survey.failed_items() > 0) return ExitCode::some_failed;
  return survey.count(State::pending) + survey.count(State::running) > 0 ? ExitCode::stopped : ExitCode::done;
}

std::vector<Index> unfinished_points(const campaign::Survey& survey, bool retry_failed) {
  std::set<Index> points;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    const auto state = survey[task].state;
    if (state != State::done && (retry_failed || state != State::failed)) points.insert(survey.entries()[task].point);
  }
  return {points.begin(), points.end()};
}

}  // namespace tessera

#include "app/campaign/standing.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace tessera {
namespace {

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

}  // namespace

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
  return fields;
}

std::string count_text(const campaign::Survey& survey) {
  auto text = fmt::format("{} tasks: {} done, {} failed", survey.entries().size(), survey.count(State::done),
                          survey.count(State::failed));
  if (const Index running = survey.count(State::running)) text += fmt::format(", {} running", running);
  if (const Index pending = survey.count(State::pending)) text += fmt::format(", {} pending", pending);
  if (const Index items = survey.failed_items())
    text += fmt::format("; the finished tasks skipped {} bad items", items);
  return text + "\n";
}

Json failure_fields(const campaign::Survey& survey) {
  auto failures = Json::array();
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    if (survey[task].state != State::failed) continue;
    failures.push_back(task_fields(survey.campaign(), survey.entries()[task]));
    failures.back()["error"] = survey.cause(task);
  }
  return failures;
}

std::string failure_text(const campaign::Survey& survey, Index most) {
  std::string text;
  Index failures = 0;
  for (std::size_t task = 0; task < survey.entries().size(); ++task) {
    if (survey[task].state != State::failed || ++failures > most) continue;
    text += fmt::format("Failed: {}\n    {}\n", printable_label(survey.campaign(), survey.entries()[task]),
                        on_one_line(survey.cause(task)));
  }
  if (failures > most) text += fmt::format("and {} more, which tessera status lists\n", failures - most);
  return text;
}

ExitCode exit_code_of(const campaign::Survey& survey) {
  if (survey.count(State::failed) + survey.failed_items() > 0) return ExitCode::some_failed;
  return survey.count(State::pending) + survey.count(State::running) > 0 ? ExitCode::stopped : ExitCode::done;
}

void print_report(const Parameters& flags, const Json& fields, const std::string& text) {
  if (flags.get<bool>("json")) {
    fmt::print("{}\n", to_text(fields));
  } else if (!flags.get<bool>("quiet")) {
    fmt::print("{}", text);
  }
}

}  // namespace tessera

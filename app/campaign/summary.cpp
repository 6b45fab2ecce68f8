#include "app/campaign/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "app/campaign/open_campaign.hpp"
#include "app/campaign/status_text.hpp"
#include "base/toml_node.hpp"
#include "campaign/corrections.hpp"
#include "campaign/own_files.hpp"
#include "io/tables/csv_writer.hpp"

namespace tessera {
namespace {

using campaign::State;
using Cells = std::vector<std::string>;

/// Longer lists stay in the result; a spreadsheet's cell holds 32,767 characters.
constexpr std::size_t max_items_in_a_cell = 1000;

/// Calls `visit` with the dotted name of each figure.
template <class Visit>
void for_each_figure(const Json& object, const std::string& prefix, const Visit& visit) {
  for (const auto& [key, value] : object.items()) {
    if (prefix.empty() && (key == "job" || key == "inputs" || key == "result")) continue;
    if (value.is_object()) {
      for_each_figure(value, prefix + key + ".", visit);
    } else if (value.size() <= max_items_in_a_cell) {
      visit(prefix + key, value);
    }
  }
}

/// In the order of `first`. The other names keep theirs.
void put_first(Cells& names, const Cells& first) {
  std::ranges::stable_sort(names, {}, [&](const std::string& name) { return std::ranges::find(first, name); });
}

class TaskTable {
 public:
  explicit TaskTable(const campaign::Survey& survey) : survey_(survey), campaign_(survey.campaign()) {
    for (const auto& name : campaign_.job->input_names) headings_.push_back(as_key(name));
    for (const auto& name : names_of(campaign_.job->parameters)) {
      if (name != "overwrite" && name != "quiet" && name != "json") parameters_.push_back(name);
    }
    put_first(parameters_, swept_names(campaign_));
    headings_.insert(headings_.end(), parameters_.begin(), parameters_.end());
    if (campaign_.study) headings_.insert(headings_.end(), {"point", "run"});
    headings_.insert(headings_.end(), {"status", "result", "version", "outdated"});
    // Tasks may differ in their figures, so all summaries are read twice.
    Cells figures;
    for (std::size_t task = 0; task < survey.entries().size(); ++task) {
      if (survey[task].state != State::done) continue;
      for_each_figure(survey.summary(task), "", [&](const std::string& name, const Json& /*value*/) {
        if (columns_.try_emplace(name).second) figures.push_back(name);
      });
    }
    put_first(figures, campaign_.job->figures);
    for (const auto& figure : figures) add_column(figure);
    headings_.emplace_back("error");
  }

  [[nodiscard]] const Cells& headings() const { return headings_; }

  [[nodiscard]] Cells row(std::size_t task) const {
    const auto& entry = survey_.entries()[task];
    const auto state = survey_[task].state;
    const auto inputs = inputs_of(campaign_, entry);
    Cells cells(inputs.begin(), inputs.end());
    cells.resize(campaign_.job->input_names.size());
    const auto parameters = parameters_of(campaign_, entry);
    // A result of an earlier release was made under the defaults of its day.
    const auto lacking = state == State::done ? corrections_lacking(campaign_, entry, survey_.version(task))
                                              : std::vector<campaign::Correction>();
    for (const auto& name : parameters_) {
      const auto change = std::ranges::find(lacking, name, &campaign::Correction::parameter);
      cells.push_back(change == lacking.end() ? to_text(parameters.value(name)) : std::string(change->former_value));
    }
    if (campaign_.study)
      cells.insert(cells.end(), {to_text(campaign_.study->points[entry.point]), std::to_string(entry.repeat + 1)});
    cells.emplace_back(campaign::state_names[static_cast<int>(state)]);
    if (state == State::done) {
      cells.insert(cells.end(), {result_of(campaign_, entry).native(), survey_.version(task),
                                 fmt::format("{}", survey_[task].is_outdated)});
    }
    cells.resize(headings_.size());
    if (state == State::failed) cells.back() = survey_.cause(task);
    if (state == State::done) {
      for_each_figure(survey_.summary(task), "",
                      [&](const std::string& name, const Json& value) { cells[columns_.at(name)] = cell_of(value); });
    }
    return cells;
  }

 private:
  void add_column(const std::string& figure) {
    columns_[figure] = headings_.size();
    // `endmembers` may be "auto" as a parameter and 12 as a figure.
    const bool is_taken = figure == "error" || std::ranges::count(headings_, figure) > 0;
    headings_.push_back(is_taken ? "summary." + figure : figure);
  }

  const campaign::Survey& survey_;
  const campaign::Campaign& campaign_;
  Cells parameters_;
  Cells headings_;
  std::unordered_map<std::string, std::size_t> columns_;
};

}  // namespace

std::vector<std::string> swept_names(const campaign::Campaign& campaign) {
  std::vector<std::string> names;
  for (const auto& setting : campaign.sweep) {
    for (const auto& [name, value] : setting) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

bool is_latest(const campaign::Survey& survey) {
  return !has_later_tables(campaign::Store(survey.campaign().output), survey.moment());
}

Findings write_tables(const campaign::Survey& survey, const std::string& owner) {
  const auto& campaign = survey.campaign();
  check_room_for_tables(campaign);
  if (is_latest(survey)) {
    campaign::replace_file(campaign::Store(campaign.output).tables_time, owner,
                           fmt::format("{}\n", survey.moment().taken_ns));
    remove_former_tables(campaign);
  }
  const auto path = campaign.output / "summary.csv";
  const TaskTable table(survey);
  io::CsvWriter writer(path, owner);
  writer.add_row(table.headings());
  for (std::size_t task = 0; task < survey.entries().size(); ++task) writer.add_row(table.row(task));
  if (is_latest(survey)) writer.publish();
  Findings findings{{{"summary", path.native()}}, fmt::format("Summary: {}\n", path.native())};
  if (campaign.selection) write_selection(survey, owner, findings);
  if (campaign.study) write_scaling(survey, owner, findings);
  return findings;
}

Findings sum_up(const campaign::Survey& survey, const Findings& tables, Findings findings) {
  constexpr Index max_listed = 10;
  const auto warnings = gather_warnings(survey);
  for (const auto& fields : {count_fields(survey), warning_fields(survey, warnings), tables.fields})
    findings.fields.update(fields);
  return {std::move(findings.fields), findings.text + count_text(survey, &warnings) + tables.text, exit_code_of(survey),
          warning_text(survey, warnings, max_listed), failure_text(survey, max_listed)};
}

Findings summarize_campaign(const Call& call, const AdoptOptions& options) {
  OpenCampaign open(call, {options.adopt});
  const auto survey = open.survey_and_record();
  return sum_up(survey, write_tables(survey, open.enter().id().owner));
}

std::string cell_of(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_array()) return value.is_null() ? "" : to_text(value);
  std::string cell;
  for (const auto& item : value) {
    if (&item != &value.front()) cell += item.is_string() ? " | " : " ";
    cell += cell_of(item);
  }
  return cell;
}

}  // namespace tessera

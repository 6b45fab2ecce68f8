#include "campaign/definition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/wording.hpp"
#include "campaign/select.hpp"
#include "campaign/sweep.hpp"

namespace tessera::campaign {
namespace {

const Job& job_named(const TomlNode& node, const std::vector<Job>& jobs) {
  std::vector<std::string> names(jobs.size());
  std::ranges::transform(jobs, names.begin(), &Job::name);
  const auto name = node.value({.name = "job", .kind = Parameter::Kind::word, .words = names});
  return *std::ranges::find(jobs, std::get<std::string>(name), &Job::name);
}

/// A key that is typed too far down the file falls into the table above it, and a parameter too far up into none.
void check_top_level(const TomlNode& root, const std::vector<Job>& jobs) {
  const std::vector<std::string> plain_keys = {
      "job", "inputs", "output", "ranks_per_task", "task_time_limit", "heartbeat_timeout", "progress_timeout"};
  for (const auto& entry : root.entries()) {
    for (const auto& inner : entry.children) {
      if (entry.kind == TomlNode::Kind::table && std::ranges::count(plain_keys, inner.key) > 0) {
        inner.refuse(fmt::format("belongs at the top of the file, above [{}]", entry.key));
      }
    }
    if (root.find("job") != nullptr &&
        std::ranges::count(job_named(root.at("job"), jobs).parameters, entry.key, &Parameter::name) > 0) {
      entry.refuse("is a parameter, so it belongs under [parameters] or [sweep]");
    }
  }
  auto keys = plain_keys;
  keys.insert(keys.end(), {"parameters", "sweep", "select", "scaling", "slurm"});
  root.allow_only(keys);
}

void check_figure(const TomlNode& node, const std::string& figure, const Job& job) {
  const auto known = figure_names(job);
  if (std::ranges::count(known, figure) > 0) return;
  node.refuse(fmt::format("'{}' is not a figure of {}{}", figure, job.name,
                          did_you_mean(figure, known, fmt::format("; its figures are {}", fmt::join(known, ", ")))));
}

/// TOML reads `seconds.total = 1` as a table within a table.
void add_limits(const TomlNode& table, const std::string& prefix, const std::string& key, Campaign& campaign) {
  for (const auto& entry : table.entries()) {
    const auto figure = prefix + entry.key;
    if (entry.kind == TomlNode::Kind::table) {
      add_limits(entry, figure + ".", key, campaign);
      continue;
    }
    check_figure(entry, figure, *campaign.job);
    auto& limit = campaign.selection->limits.emplace_back(Limit{figure});
    (key.ends_with("at_most") ? limit.max : limit.min) = entry.real();
    limit.is_on_worst = key.starts_with("worst_");
  }
}

void read_selection(const TomlNode& table, Campaign& campaign) {
  table.allow_only(
      {"minimise", "maximise", "minimize", "maximize", "at_most", "at_least", "worst_at_most", "worst_at_least"});
  auto& selection = campaign.selection.emplace();
  for (const auto& entry : table.entries()) {
    if (entry.key.find("at_") != std::string::npos) {
      add_limits(entry, "", entry.key, campaign);
      continue;
    }
    for (const auto& item : entry.items()) {
      const auto figure = lower_case(item.scalar());
      check_figure(item, figure, *campaign.job);
      if (selection.goals.size() == 2)
        item.refuse("at most two figures can be minimised or maximised; put limits on the others");
      if (std::ranges::count(selection.goals, figure, &Goal::figure) > 0)
        item.refuse("names " + figure + " a second time");
      selection.goals.push_back({figure, entry.key.starts_with("max")});
    }
  }
  if (selection.goals.empty()) table.refuse("needs minimise = \"FIGURE\" or maximise = \"FIGURE\"");
}

/// "90", "90 s", "20min", "1.5h", "2d" or "01:30:00".
double seconds_in(const TomlNode& node, double min_seconds) {
  constexpr std::pair<std::string_view, double> units[] = {{"", 1},     {"s", 1},    {"m", 60},
                                                           {"min", 60}, {"h", 3600}, {"d", 86400}};
  constexpr double max_seconds = 1e9;
  const auto typed = lower_case(node.scalar());
  std::optional<double> seconds;
  if (const auto parts = split(typed, ':'); parts.size() == 3) {
    seconds = 0;
    for (const auto part : parts) seconds = 60 * *seconds + parse_real(part).value_or(NAN);
  }
  for (const auto& [unit, factor] : units) {
    if (!typed.ends_with(unit)) continue;
    if (const auto number = parse_real(trim(std::string_view(typed).substr(0, typed.size() - unit.size()))))
      seconds = *number * factor;
  }
  if (!seconds || !(*seconds <= max_seconds))
    node.refuse(fmt::format("'{}' is not a time such as \"90s\", \"20min\", \"2h\" or \"01:30:00\"", node.scalar()));
  if (*seconds < min_seconds) node.refuse(fmt::format("must be at least {} s", min_seconds));
  return *seconds;
}

void read_limits(const TomlNode& root, Campaign& campaign) {
  auto& limits = campaign.time_limits;
  if (const auto* node = root.find("task_time_limit")) limits.task_seconds = seconds_in(*node, 0.1);
  if (const auto* node = root.find("heartbeat_timeout")) limits.heartbeat_seconds = seconds_in(*node, 1);
  if (const auto* node = root.find("progress_timeout")) limits.progress_seconds = seconds_in(*node, 1);
  const auto* slurm = root.find("slurm");
  if (slurm == nullptr) return;
  for (const auto& entry : slurm->children) {
    if (entry.key == "time") campaign.job_time = entry.text;
    if (entry.key != "memory" || entry.text.empty()) continue;
    try {
      // Slurm takes a bare number for mebibytes.
      const auto typed = parse_real(entry.text) ? entry.text + "M" : entry.text;
      campaign.job_memory_bytes =
          std::get<Index>(parse_value({.name = "memory", .kind = Parameter::Kind::bytes}, {typed}));
    } catch (const InputError&) {
      // The table is checked as a whole later.
    }
  }
}

}  // namespace

Campaign locate(const Path& file, const TomlNode& root) {
  Campaign campaign;
  campaign.folder = canonical(folder_of(file));
  campaign.file = campaign.folder / file.filename();
  const auto& output = root.at("output");
  if (output.scalar().empty()) output.refuse("needs the name of a folder");
  std::error_code failure;
  campaign.output = weakly_canonical(campaign.folder / with_home(output.scalar()), failure);
  if (failure) output.refuse(fmt::format("cannot reach {}: {}", output.scalar(), failure.message()));
  if (!campaign.output.has_filename()) campaign.output = campaign.output.parent_path();
  campaign.output_place = output.place;
  return campaign;
}

Campaign define(const Path& file, const TomlNode& root, const Environment& environment) {
  check_top_level(root, environment.jobs);
  const auto& job = job_named(root.at("job"), environment.jobs);
  auto campaign = locate(file, root);
  campaign.job = &job;
  if (const auto* ranks = root.find("ranks_per_task")) campaign.ranks_per_task = ranks->count(1, max_ranks);
  read_limits(root, campaign);

  const ValueReader values(campaign, environment.inputs_come_later);
  campaign.parameters = Parameters(campaign.job->parameters);
  if (const auto* table = root.find("parameters")) {
    for (auto& [name, value] : values.setting(*table)) campaign.parameters.set(name, std::move(value));
    for (const auto& entry : table->entries()) campaign.stated[entry.key] = entry.place;
    if (campaign.parameters.get<bool>("overwrite")) {
      campaign.warnings.push_back(table->at("overwrite").place +
                                  ": overwrite does nothing in a campaign; delete a result to have it made again");
    }
  }
  const auto* sweep = root.find("sweep");
  campaign.sweep = sweep == nullptr ? std::vector<Setting>(1) : values.sweep(*sweep);
  if (sweep != nullptr) campaign.sweep_place = sweep->place;
  campaign.sources = read_sources(root, campaign, environment);
  if (const auto* table = root.find("select")) read_selection(*table, campaign);
  if (const auto* table = root.find("scaling")) {
    if (campaign.selection) table->refuse("a campaign is either a search, with [select], or a scaling study");
    campaign.study = read_study(*table, campaign);
  }
  double tasks = static_cast<double>(campaign.sources.size()) * static_cast<double>(campaign.sweep.size());
  if (campaign.study) tasks *= static_cast<double>(campaign.study->points.size() * campaign.study->repeats);
  check_task_count(root, tasks);
  return campaign;
}

}  // namespace tessera::campaign

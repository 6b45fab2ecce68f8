#include "io/campaign/campaign_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "campaign/figures.hpp"
#include "io/campaign/inputs.hpp"
#include "io/campaign/study.hpp"
#include "io/campaign/values.hpp"

namespace tessera::io {
namespace {

using campaign::Campaign;

const Job& job_named(const TomlNode& node, const std::vector<Job>& jobs) {
  std::vector<std::string> names(jobs.size());
  std::ranges::transform(jobs, names.begin(), &Job::name);
  const auto name = node.value({.name = "job", .kind = Parameter::Kind::word, .words = names});
  return *std::ranges::find(jobs, std::get<std::string>(name), &Job::name);
}

/// A key that is typed too far down the file falls into the table above it, and a parameter too far up into none.
void check_top_level(const TomlNode& root, const std::vector<Job>& jobs) {
  const std::vector<std::string> plain_keys = {"job", "inputs", "output", "ranks_per_task"};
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
  const auto known = campaign::figure_names(job);
  if (std::ranges::count(known, figure) > 0) return;
  node.refuse(
      fmt::format("'{}' is not a figure of {}; did you mean '{}'?", figure, job.name, nearest_word(figure, known)));
}

/// TOML reads `seconds.total = 1` as a table within a table.
void add_limits(const TomlNode& table, const std::string& prefix, bool is_upper, Campaign& campaign) {
  for (const auto& entry : table.entries()) {
    const auto figure = prefix + entry.key;
    if (entry.kind == TomlNode::Kind::table) {
      add_limits(entry, figure + ".", is_upper, campaign);
      continue;
    }
    check_figure(entry, figure, *campaign.job);
    auto& limit = campaign.selection->limits.emplace_back(campaign::Limit{figure});
    (is_upper ? limit.most : limit.least) = entry.real();
  }
}

void read_selection(const TomlNode& table, Campaign& campaign) {
  table.allow_only({"minimise", "maximise", "minimize", "maximize", "at_most", "at_least"});
  auto& selection = campaign.selection.emplace();
  for (const auto& entry : table.entries()) {
    if (entry.key.starts_with("at_")) {
      add_limits(entry, "", entry.key == "at_most", campaign);
      continue;
    }
    for (const auto& item : entry.items()) {
      const auto figure = lower_case(item.scalar());
      check_figure(item, figure, *campaign.job);
      if (selection.goals.size() == 2)
        item.refuse("at most two figures can be minimised or maximised; put limits on the others");
      if (std::ranges::count(selection.goals, figure, &campaign::Goal::figure) > 0)
        item.refuse("names " + figure + " a second time");
      selection.goals.push_back({figure, entry.key.starts_with("max")});
    }
  }
  if (selection.goals.empty()) table.refuse("needs minimise = \"FIGURE\" or maximise = \"FIGURE\"");
}

void check_size(const TomlNode& root, const Campaign& campaign) {
  double tasks = static_cast<double>(campaign.sources.size()) * static_cast<double>(campaign.sweep.size());
  if (campaign.study) tasks *= static_cast<double>(campaign.study->points.size() * campaign.study->repeats);
  check_task_count(root, tasks);
}

}  // namespace

CampaignFile read_campaign(const Path& path, const CampaignContext& context) {
  const auto root = read_toml(path);
  check_top_level(root, context.jobs);
  CampaignFile file;
  auto& campaign = file.campaign;
  campaign.folder = canonical(folder_of(path));
  campaign.file = campaign.folder / path.filename();
  campaign.job = &job_named(root.at("job"), context.jobs);

  const auto& output = root.at("output");
  if (output.scalar().empty()) output.refuse("needs the name of a folder");
  std::error_code failure;
  campaign.output = weakly_canonical(campaign.folder / with_home(output.scalar()), failure);
  if (failure) output.refuse(fmt::format("cannot reach {}: {}", output.scalar(), failure.message()));
  if (!campaign.output.has_filename()) campaign.output = campaign.output.parent_path();
  campaign.output_place = output.place;
  if (const auto* ranks = root.find("ranks_per_task")) campaign.ranks_per_task = ranks->count(1, max_ranks);

  const ValueReader values(campaign, context.inputs_come_later);
  campaign.parameters = Parameters(campaign.job->parameters);
  if (const auto* table = root.find("parameters")) {
    for (auto& [name, value] : values.setting(*table)) campaign.parameters.set(name, std::move(value));
    if (campaign.parameters.get<bool>("overwrite")) {
      campaign.warnings.push_back(table->at("overwrite").place +
                                  ": overwrite does nothing in a campaign; delete a result to have it made again");
    }
  }
  const auto* sweep = root.find("sweep");
  campaign.sweep = sweep == nullptr ? std::vector<campaign::Setting>(1) : values.sweep(*sweep);
  campaign.sources = read_sources(root, campaign, context);
  if (const auto* table = root.find("select")) read_selection(*table, campaign);
  if (const auto* table = root.find("scaling")) {
    if (campaign.selection) table->refuse("a campaign is either a search, with [select], or a scaling study");
    campaign.study = read_study(*table, campaign);
  }
  check_size(root, campaign);
  if (const auto* table = root.find("slurm")) file.slurm = *table;
  return file;
}

}  // namespace tessera::io

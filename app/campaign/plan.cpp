#include <fmt/core.h>

#include <map>

#include "app/campaign/open_campaign.hpp"
#include "app/campaign/status_text.hpp"
#include "base/wording.hpp"

namespace tessera {
namespace {

using campaign::Reason;
using campaign::reason_names;
using campaign::State;

constexpr std::size_t max_listed_for_a_reason = 20;

struct Plan {
  Plan(const Call& call, const PlanOptions& asked) : options(asked), open(call, {asked.adopt, asked.redo_outdated}) {
    for (std::size_t task = 0; task < open.entries.size(); ++task) {
      const auto& status = survey[task];
      if (status.state == State::pending || status.state == State::failed) {
        tasks[static_cast<std::size_t>(status.reason)].push_back(task);
      } else if (status.state == State::done && status.is_outdated) {
        tasks[static_cast<std::size_t>(Reason::outdated)].push_back(task);
      }
    }
  }

  [[nodiscard]] bool will_run(std::size_t reason) const {
    if (static_cast<Reason>(reason) == Reason::outdated) return options.redo_outdated;
    return options.retry_failed || static_cast<Reason>(reason) != Reason::failed_before;
  }

  [[nodiscard]] std::string text_of(std::size_t reason) const {
    const auto& own = tasks[reason];
    if (own.empty()) return "";
    const bool is_outdated = static_cast<Reason>(reason) == Reason::outdated;
    auto text = fmt::format("{}: {}", reason_names[reason], own.size());
    if (!will_run(reason))
      text += is_outdated ? ", which run only with --redo-outdated" : ", which run only with --retry-failed";
    text += "\n";
    std::map<std::string_view, Index> counts;
    for (const auto task : std::span(own).first(is_outdated ? own.size() : 0)) {
      for (const auto correction : survey.corrections(task)) ++counts[correction];
    }
    for (const auto& [correction, count] : counts) text += fmt::format("  in {}, {}\n", count, correction);
    const auto listed = options.all ? own.size() : std::min(own.size(), max_listed_for_a_reason);
    for (const auto task : std::span(own).first(listed))
      text += fmt::format("    {}\n", printable_label(open.campaign, open.entries[task]));
    if (listed < own.size()) text += fmt::format("    and {} more, which --all lists\n", own.size() - listed);
    return text;
  }

  void for_each_task(const Findings::Visit& visit) const {
    for (std::size_t reason = 0; reason < tasks.size(); ++reason) {
      for (const auto task : tasks[reason]) {
        auto fields = task_fields(open.campaign, open.entries[task]);
        fields["reason"] = reason_names[reason];
        fields["will_run"] = will_run(reason);
        if (survey[task].is_outdated) fields["corrections"] = survey.corrections(task);
        visit(std::move(fields));
      }
    }
  }

  PlanOptions options;
  OpenCampaign open;
  campaign::Survey survey = open.survey();
  std::array<std::vector<std::size_t>, reason_names.size()> tasks;
};

}  // namespace

Findings plan_campaign(const Call& call, const PlanOptions& options) {
  const auto plan = std::make_shared<const Plan>(call, options);
  check_writable(plan->open.campaign);
  const auto& survey = plan->survey;
  const Index to_run = survey.count(State::pending) + (options.retry_failed ? survey.count(State::failed) : 0);
  const Index adoptable = survey.count(&campaign::TaskStatus::is_adoptable);
  Findings findings{count_fields(survey), fmt::format("{} would run, of {}", to_run, count_text(survey))};
  findings.fields.update({{"job", survey.campaign().job->name}, {"to_run", to_run}, {"adoptable", adoptable}});
  for (std::size_t reason = 0; reason < reason_names.size(); ++reason) {
    findings.fields["reasons"][reason_names[reason]] = plan->tasks[reason].size();
    findings.text += plan->text_of(reason);
  }
  if (adoptable > 0) {
    findings.text +=
        fmt::format("The inputs of {} have new times but the same sizes, as after a copy; --adopt {} the results.\n",
                    counted(adoptable, "result"), options.adopt ? "keeps" : "would keep");
  }
  findings.for_each_task = [plan](const Findings::Visit& visit) { plan->for_each_task(visit); };
  return findings;
}

}  // namespace tessera

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "app/campaign/commands.hpp"
#include "app/campaign/open_campaign.hpp"
#include "app/campaign/standing.hpp"

namespace tessera {
namespace {

using campaign::Reason;
using campaign::State;

constexpr std::size_t max_listed_for_a_reason = 20;

class Plan {
 public:
  Plan(const campaign::Survey& survey, bool retry_failed) : survey_(survey), retry_failed_(retry_failed) {
    for (std::size_t task = 0; task < survey.entries().size(); ++task) {
      const auto& standing = survey[task];
      if (standing.state == State::pending || standing.state == State::failed) {
        tasks_[static_cast<std::size_t>(standing.reason)].push_back(task);
      }
    }
  }

  /// Task by task, since a million of them would not fit in memory as one JSON value.
  void print_json() const {
    auto fields = count_fields(survey_);
    fields["job"] = survey_.campaign().job->name;
    fields["to_run"] = to_run();
    for (std::size_t reason = 0; reason < tasks_.size(); ++reason) {
      fields["reasons"][campaign::reason_names[reason]] = tasks_[reason].size();
    }
    auto head = to_text(fields);
    head.pop_back();
    fmt::print("{},\"tasks\":[", head);
    const char* separator = "";
    for (std::size_t reason = 0; reason < tasks_.size(); ++reason) {
      for (const auto task : tasks_[reason]) {
        auto described = task_fields(survey_.campaign(), survey_.entries()[task]);
        described["reason"] = campaign::reason_names[reason];
        described["will_run"] = will_run(reason);
        fmt::print("{}{}", std::exchange(separator, ","), to_text(described));
      }
    }
    fmt::print("]}}\n");
  }

  void print_text(bool lists_all) const {
    fmt::print("{} would run, of {}", to_run(), count_text(survey_));
    for (std::size_t reason = 0; reason < tasks_.size(); ++reason) {
      const auto& tasks = tasks_[reason];
      if (tasks.empty()) continue;
      fmt::print("{}: {}{}\n", campaign::reason_names[reason], tasks.size(),
                 will_run(reason) ? "" : ", which run only with --retry-failed");
      const auto listed = lists_all ? tasks.size() : std::min(tasks.size(), max_listed_for_a_reason);
      for (const auto task : std::span(tasks).first(listed)) {
        fmt::print("    {}\n", printable_label(survey_.campaign(), survey_.entries()[task]));
      }
      if (listed < tasks.size()) fmt::print("    and {} more, which --all lists\n", tasks.size() - listed);
    }
  }

 private:
  [[nodiscard]] bool will_run(std::size_t reason) const {
    return retry_failed_ || static_cast<Reason>(reason) != Reason::failed_before;
  }
  [[nodiscard]] Index to_run() const {
    return survey_.count(State::pending) + (retry_failed_ ? survey_.count(State::failed) : 0);
  }

  const campaign::Survey& survey_;
  bool retry_failed_;
  std::array<std::vector<std::size_t>, campaign::reason_names.size()> tasks_;
};

ExitCode show_plan(const Invocation& invocation, Team& team) {
  const auto& flags = invocation.parameters;
  const OpenCampaign open(invocation, team);
  check_writable(open.campaign);
  const auto survey = open.survey();
  const Plan plan(survey, flags.get<bool>("retry_failed"));
  if (flags.get<bool>("json")) {
    plan.print_json();
  } else if (!flags.get<bool>("quiet")) {
    plan.print_text(flags.get<bool>("all"));
  }
  return ExitCode::done;
}

}  // namespace

Command plan_command() {
  return campaign_command(
      "plan", "Check a campaign, and say what would run and why",
      {retry_failed_flag(), {.name = "all", .kind = Parameter::Kind::flag, .help = "List every task"}},
      on_first_rank(show_plan));
}

}  // namespace tessera

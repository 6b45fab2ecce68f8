#include <fmt/core.h>

#include <map>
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
  Plan(const campaign::Survey& survey, const Parameters& flags)
      : survey_(survey),
        retry_failed_(flags.get<bool>("retry_failed")),
        redo_outdated_(flags.get<bool>("redo_outdated")),
        adopt_(flags.get<bool>("adopt")) {
    for (std::size_t task = 0; task < survey.entries().size(); ++task) {
      const auto& standing = survey[task];
      if (standing.state == State::pending || standing.state == State::failed) {
        tasks_[static_cast<std::size_t>(standing.reason)].push_back(task);
      } else if (standing.state == State::done && standing.is_outdated) {
        tasks_[static_cast<std::size_t>(Reason::outdated)].push_back(task);
      }
    }
  }

  /// Task by task, since a million of them would not fit in memory as one JSON value.
  void print_json() const {
    auto fields = count_fields(survey_);
    fields["job"] = survey_.campaign().job->name;
    fields["to_run"] = to_run();
    fields["adoptable"] = survey_.count(&campaign::Standing::is_adoptable);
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
        if (survey_[task].is_outdated) described["corrections"] = survey_.corrections(task);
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
      const bool is_outdated = static_cast<Reason>(reason) == Reason::outdated;
      fmt::print("{}: {}", campaign::reason_names[reason], tasks.size());
      if (!will_run(reason)) fmt::print(", which run only with {}", is_outdated ? "--redo-outdated" : "--retry-failed");
      fmt::print("\n");
      if (is_outdated) print_corrections(tasks);
      const auto listed = lists_all ? tasks.size() : std::min(tasks.size(), max_listed_for_a_reason);
      for (const auto task : std::span(tasks).first(listed)) {
        fmt::print("    {}\n", printable_label(survey_.campaign(), survey_.entries()[task]));
      }
      if (listed < tasks.size()) fmt::print("    and {} more, which --all lists\n", tasks.size() - listed);
    }
    print_adoption();
  }

 private:
  void print_corrections(const std::vector<std::size_t>& tasks) const {
    std::map<std::string_view, Index> counts;
    for (const auto task : tasks) {
      for (const auto reason : survey_.corrections(task)) ++counts[reason];
    }
    for (const auto& [reason, count] : counts) fmt::print("  in {}, {}\n", count, reason);
  }

  void print_adoption() const {
    if (const Index adoptable = survey_.count(&campaign::Standing::is_adoptable)) {
      fmt::print("The inputs of {} result(s) have new times but the same sizes, as after a copy; --adopt {} them.\n",
                 adoptable, adopt_ ? "keeps" : "would keep");
    }
  }

  [[nodiscard]] bool will_run(std::size_t reason) const {
    if (static_cast<Reason>(reason) == Reason::outdated) return redo_outdated_;
    return retry_failed_ || static_cast<Reason>(reason) != Reason::failed_before;
  }
  [[nodiscard]] Index to_run() const {
    return survey_.count(State::pending) + (retry_failed_ ? survey_.count(State::failed) : 0);
  }

  const campaign::Survey& survey_;
  bool retry_failed_;
  bool redo_outdated_;
  bool adopt_;
  std::array<std::vector<std::size_t>, campaign::reason_names.size()> tasks_;
};

ExitCode show_plan(const Invocation& invocation, Team& team) {
  const auto& flags = invocation.parameters;
  const OpenCampaign open(invocation, team);
  check_writable(open.campaign);
  const auto survey = open.survey();
  const Plan plan(survey, flags);
  if (flags.get<bool>("json")) {
    plan.print_json();
  } else if (!flags.get<bool>("quiet")) {
    plan.print_text(flags.get<bool>("all"));
  }
  return ExitCode::done;
}

}  // namespace

Command plan_command() {
  return campaign_command("plan", "Check a campaign, and say what would run and why",
                          {retry_failed_flag(),
                           redo_outdated_flag(),
                           adopt_flag(),
                           {.name = "all", .kind = Parameter::Kind::flag, .help = "List every task"}},
                          on_first_rank(show_plan));
}

}  // namespace tessera

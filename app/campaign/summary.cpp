#include "app/campaign/summary.hpp"

#include <fmt/core.h>

#include "app/campaign/commands.hpp"
#include "app/campaign/open_campaign.hpp"
#include "app/campaign/standing.hpp"
#include "campaign/own_files.hpp"

namespace tessera {
namespace {

constexpr Index max_failures_shown = 10;

ExitCode summarize(const Invocation& invocation, Team& team) {
  OpenCampaign open(invocation, team);
  const auto survey = open.survey_and_record();
  sum_up(survey, open.enter().id().owner, true, invocation.parameters);
  return exit_code_of(survey);
}

}  // namespace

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
  Findings findings;
  write_task_table(survey, owner, findings);
  if (campaign.selection) write_selection(survey, owner, findings);
  if (campaign.study) write_scaling(survey, owner, findings);
  return findings;
}

void print_findings(const campaign::Survey& survey, const Parameters& flags, Findings findings,
                    const Findings& tables) {
  const auto warnings = gather_warnings(survey);
  findings.fields.update(count_fields(survey));
  findings.fields.update(warning_fields(survey, warnings));
  findings.fields.update(tables.fields);
  if (!flags.get<bool>("quiet")) fmt::print(stderr, "{}", warning_text(survey, warnings, max_failures_shown));
  fmt::print(stderr, "{}", failure_text(survey, max_failures_shown));
  print_report(flags, findings.fields, findings.text + count_text(survey, &warnings) + tables.text);
}

void sum_up(const campaign::Survey& survey, const std::string& owner, bool writes_files, const Parameters& flags,
            Findings findings) {
  print_findings(survey, flags, std::move(findings), writes_files ? write_tables(survey, owner) : Findings{});
}

Command summarize_command() {
  return campaign_command("summarize", "Write a campaign's summary.csv as things stand, and run nothing",
                          {adopt_flag()}, on_first_rank(summarize));
}

}  // namespace tessera

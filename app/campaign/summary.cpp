#include "app/campaign/summary.hpp"

#include <fmt/core.h>

#include "app/campaign/commands.hpp"
#include "app/campaign/open_campaign.hpp"
#include "app/campaign/standing.hpp"

namespace tessera {
namespace {

constexpr Index max_failures_shown = 10;

ExitCode summarize(const Invocation& invocation, Team& team) {
  OpenCampaign open(invocation, team);
  const auto& owner = open.enter().id().owner;
  const auto survey = open.survey();
  sum_up(survey, owner, true, invocation.parameters);
  return exit_code_of(survey);
}

}  // namespace

void sum_up(const campaign::Survey& survey, const std::string& owner, bool writes_files, const Parameters& flags,
            Findings findings) {
  findings.fields.update(count_fields(survey));
  findings.text += count_text(survey);
  if (writes_files) {
    write_task_table(survey, owner, findings);
    if (survey.campaign().selection) write_selection(survey, owner, findings);
    if (survey.campaign().study) write_scaling(survey, owner, findings);
  }
  fmt::print(stderr, "{}", failure_text(survey, max_failures_shown));
  print_report(flags, findings.fields, findings.text);
}

Command summarize_command() {
  return campaign_command("summarize", "Write a campaign's summary.csv as things stand, and run nothing", {},
                          on_first_rank(summarize));
}

}  // namespace tessera

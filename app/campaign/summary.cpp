#include "app/campaign/summary.hpp"

#include <fmt/core.h>

#include "app/campaign/open_campaign.hpp"
#include "app/campaign/standing.hpp"
#include "campaign/own_files.hpp"

namespace tessera {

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

}  // namespace tessera

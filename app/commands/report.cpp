#include "app/commands/command.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "app/campaign/open_campaign.hpp"
#include "app/export/output_files.hpp"
#include "app/report/sections.hpp"
#include "base/text.hpp"
#include "jobs/jobs.hpp"
#include "team/team.hpp"

namespace tessera {
namespace {

void add_fields(io::Page& page, const std::string& heading, const Json& fields) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, value] : fields.items()) {
    if (!value.is_null()) rows.push_back({name, value.is_string() ? value.get<std::string>() : to_text(value)});
  }
  page.add_heading(heading);
  page.add_table({"name", "value"}, rows);
}

io::Page page_of_result(const Path& path) {
  const io::StoredResult result(path);
  io::Page page(fmt::format("{}: {}", result.job(), path.filename().string()));
  try {
    const auto summary = result.json_attribute("summary");
    const auto job = std::ranges::find(all_jobs(), result.job(), &Job::name);
    if (job != all_jobs().end()) page.add_text(job->describe(summary));
    for (const auto& warning : summary.at("warnings")) page.add_text("Warning: " + warning.get<std::string>());
    report::add_maps(page, result);
    report::add_drawn_images(page, result);
    report::add_figures(page, result);
    add_fields(page, "Parameters", result.json_attribute("parameters"));
    add_fields(page, "Summary", summary);
  } catch (const Json::exception& error) {
    result.refuse_as_damaged(error.what());
  } catch (const std::out_of_range&) {
    result.refuse_as_damaged("an index lies outside its list");
  }
  return page;
}

io::Page page_of_campaign(const Invocation& invocation, Team& team) {
  const OpenCampaign open({invocation.inputs, {}, team, Host()});
  io::Page page("Campaign: " + open.campaign.file.filename().string());
  report::add_campaign(page, open.survey());
  return page;
}

ExitCode write_report(const Invocation& invocation, Team& team) {
  const auto& source = invocation.inputs.front();
  OutputFiles files(source, invocation.parameters);
  const bool is_campaign = lower_case(source.extension().string()) == ".toml";
  files.write(invocation.output, (is_campaign ? page_of_campaign(invocation, team) : page_of_result(source)).html());
  files.publish();
  return ExitCode::done;
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .help = "Write one page of pictures about a result or a campaign, which works offline",
          .input_names = {"RESULT_OR_CAMPAIGN"},
          .takes_output = true,
          .parameters = OutputFiles::flags(),
          .run = write_report};
}

}  // namespace tessera

#include <fmt/core.h>

#include "app/campaign/open_campaign.hpp"
#include "app/export/formats.hpp"
#include "app/report/sections.hpp"
#include "base/paths.hpp"

namespace tessera {
namespace {

struct ReportOptions {
  bool overwrite = false;

  void declare(Fields& fields) { fields.add("overwrite", overwrite, "Replace an existing file"); }
};

void add_fields(io::Page& page, const std::string& heading, const Json& fields) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, value] : fields.items()) {
    if (!value.is_null()) rows.push_back({name, value.is_string() ? value.get<std::string>() : to_text(value)});
  }
  page.add_heading(heading);
  page.add_table({"name", "value"}, rows);
}

io::Page page_of_result(const Path& path) {
  const ResultView result(path);
  io::Page page(fmt::format("{}: {}", result.job(), path.filename().string()));
  try {
    const auto summary = result.json_attribute("summary");
    if (result.declaration != nullptr) page.add_text(result.declaration->describe(summary));
    for (const auto& warning : summary.at("warnings")) page.add_text("Warning: " + warning.get<std::string>());
    report::add_maps(page, result);
    report::add_boxes(page, result);
    report::add_charts(page, result);
    if (const auto add_own = result.presentation.add_figures) add_own(page, result);
    add_fields(page, "Parameters", result.json_attribute("parameters"));
    add_fields(page, "Summary", summary);
  } catch (const Json::exception& error) {
    result.refuse_as_damaged(error.what());
  } catch (const std::out_of_range&) {
    result.refuse_as_damaged("an index lies outside its list");
  }
  return page;
}

io::Page page_of_campaign(const Call& call) {
  const OpenCampaign open(call);
  io::Page page("Campaign: " + open.campaign.file.filename().string());
  report::add_campaign(page, open.survey());
  return page;
}

Findings write_report(const Call& call, const ReportOptions& options) {
  call.host.catch_signals();
  const auto& source = call.inputs.front();
  io::OutputFiles files(source, options.overwrite, call.team.stop());
  files.write(call.output, (extension_of(source) == ".toml" ? page_of_campaign(call) : page_of_result(source)).html());
  return publish(files);
}

}  // namespace

Command report_command() {
  return declare_command<ReportOptions, write_report>(
      {.name = "report",
       .help = "Write one page of figures about a result or a campaign, which works offline",
       .input_names = {"RESULT_OR_CAMPAIGN"},
       .takes_output = true});
}

}  // namespace tessera

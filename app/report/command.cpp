#include <fmt/core.h>

#include "app/campaign/open_campaign.hpp"
#include "app/export/formats.hpp"
#include "app/report/sections.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"

namespace tessera {
namespace {

struct ReportOptions {
  bool overwrite = false;

  void declare(Fields& fields) { fields.add("overwrite", overwrite, "Replace an existing file"); }
};

void add_fields(io::Page& page, const std::string& heading, const Json& fields) {
  std::vector<io::Fact> facts;
  for (const auto& [name, value] : fields.items()) {
    if (!value.is_null()) facts.push_back({name, value.is_string() ? value.get<std::string>() : to_text(value)});
  }
  page.add_details(heading, facts);
}

/// The first rows of the tables that have positions on the ground.
void add_places(io::Page& page, const ResultView& result) {
  constexpr std::size_t max_rows = 15;
  constexpr std::size_t max_columns = 9;
  for (const auto& rows : result.datasets(Role::table)) {
    if (!has_positions(result, rows.name)) continue;
    const TextTable table(result, rows.name);
    // In the schema's order, which begins with what matters most.
    std::vector<std::string> headings = {"number"};
    std::vector<std::size_t> columns;
    for (const auto& dataset : result.schema) {
      const std::size_t column =
          std::ranges::find(table.headings, Path(dataset.name).filename().string()) - table.headings.begin();
      if (dataset.dimensions != rows.dimensions || column == table.headings.size() || columns.size() == max_columns)
        continue;
      columns.push_back(column);
      headings.push_back(report::axis_title(dataset));
    }
    std::vector<std::vector<std::string>> shown;
    table.for_each_row([&](const std::vector<TextTable::Cell>& cells) {
      auto& row = shown.emplace_back(1, std::to_string(shown.size()));
      for (const auto column : columns) {
        const auto number = parse_real(cells[column].is_name ? "" : cells[column].text);
        const bool is_angle = table.headings[column] == "longitude" || table.headings[column] == "latitude";
        row.push_back(!number    ? cells[column].text
                      : is_angle ? fmt::format("{:.5f}", *number)
                                 : io::shown_number(*number));
      }
      return shown.size() < max_rows;
    });
    if (shown.empty()) continue;
    const Index count = result.shape(rows.name).at(0);
    page.add_heading(report::capitalised(rows.title),
                     std::ssize(shown) < count ? fmt::format("The first {} of {}", shown.size(), count) : "");
    page.add_table(headings, shown);
  }
}

io::Page page_of_result(const Path& path) {
  const ResultView result(path);
  auto subtitle = result.declaration != nullptr ? result.declaration->help + "." : "";
  const auto inputs = result.json_attribute("summary").value("inputs", Json()).size();
  if (inputs > 0)
    subtitle +=
        "\nInput: " + first_input(result).string() + (inputs > 1 ? fmt::format(" and {} more", inputs - 1) : "");
  io::Page page(fmt::format("{}: {}", result.job(), path.filename().string()), subtitle);
  try {
    const auto summary = result.json_attribute("summary");
    const auto* job = result.declaration;
    if (job != nullptr) page.add_key_figures(report::key_figures(*job, summary, 6));
    for (const auto& warning : summary.at("warnings")) page.add_warning("Warning: " + warning.get<std::string>());
    report::add_maps(page, result);
    report::add_boxes(page, result);
    add_places(page, result);
    if (job != nullptr) {
      page.add_heading("Findings");
      page.add_text(job->describe(summary));
    }
    report::add_charts(page, result);
    if (const auto add_own = result.presentation.add_figures) add_own(page, result);
    page.add_heading("How it was made");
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
  io::Page page("Campaign: " + open.campaign.file.filename().string(),
                open.campaign.job->name + ": " + open.campaign.job->help);
  report::add_campaign(page, open.survey(), call.team.stop());
  return page;
}

Findings write_report(const Call& call, const ReportOptions& options) {
  call.host.catch_signals();
  const auto& source = call.inputs.front();
  refuse_output_folder(source);
  // HTML under such a name would open in none of the programs that the name promises.
  if (has_extension(call.output, {".pdf", ".png", ".jpg", ".svg", ".tif", ".csv", ".json", ".h5"}))
    throw InputError(call.output.string() + ": a report is a web page, so give a name that ends in .html");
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

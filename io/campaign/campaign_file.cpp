#include "io/campaign/campaign_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/hdf5/reader.hpp"
#include "io/tables/delimited.hpp"
#include "io/toml/node.hpp"

namespace tessera::io {
namespace {

using Words = std::vector<std::string>;

/// Rows of a title and of notes that may stand above the names of the columns.
constexpr std::size_t max_title_rows = 100;

/// "Total", "Grand total:" or "Total (12 scenes)", as a spreadsheet labels the row that sums up the others.
bool is_total_label(const std::string& cell) {
  constexpr std::string_view labels[] = {"total", "totals", "grand total", "subtotal",
                                         "sum",   "mean",   "average",     "count"};
  const auto text = lower_case(cell);
  return text.find_first_of("/.") == std::string::npos && std::ranges::any_of(labels, [&](std::string_view label) {
           return text == label || text.starts_with(std::string(label) + " ") ||
                  text.starts_with(std::string(label) + ":");
         });
}

std::string key_of(const std::string& heading, const Words& input_keys) {
  const auto key = heading.starts_with('#') ? "#" : as_key(heading);
  return std::ranges::count(std::array{"input", "inputs", "path", "file"}, key) > 0 ? input_keys.front() : key;
}

bool names_input(const std::string& heading, const Words& input_keys) {
  return std::ranges::count(input_keys, key_of(heading, input_keys)) > 0;
}

/// None if no row names an input.
std::vector<TableRow> rows_from_heading(std::string_view text, const Words& input_keys, char separator) {
  std::vector<TableRow> rows;
  try {
    rows = parse_delimited(text, separator);
  } catch (const InputError&) {
    return {};
  }
  const auto last = rows.begin() + static_cast<std::ptrdiff_t>(std::min(rows.size(), max_title_rows));
  const auto heading = std::find_if(rows.begin(), last, [&](const TableRow& row) {
    return std::ranges::any_of(row.cells, [&](const std::string& cell) { return names_input(cell, input_keys); });
  });
  rows.erase(rows.begin(), heading == last ? rows.end() : heading);
  return rows;
}

/// From the row that names the columns on. Only whole rows can show which that is, since a cell may span lines.
std::vector<TableRow> split_table(std::string_view text, const Words& input_keys, char& chosen) {
  constexpr std::size_t max_title_bytes = 1 << 16;
  std::vector<TableRow> rows;
  // In a table of one column, a comma or a semicolon is part of a name.
  for (const char separator : {'\t', ';', ','}) {
    if (separator != '\t' && text.substr(0, max_title_bytes).find(separator) == std::string_view::npos) continue;
    auto tried = rows_from_heading(text, input_keys, separator);
    if (tried.empty() || (!rows.empty() && rows.front().line <= tried.front().line)) continue;
    rows = std::move(tried);
    chosen = separator;
  }
  if (!rows.empty()) return rows;
  const auto start = trim(text.substr(0, max_title_bytes));
  chosen = separator_in(start.substr(0, start.find_first_of("\r\n")), '\t');
  rows = parse_delimited(text, chosen);
  // Excel's way of naming the separator.
  if (!rows.empty() && lower_case(rows.front().cells.front()) == "sep=") rows.erase(rows.begin());
  return rows;
}

campaign::InputsTable parse_inputs_table(std::string_view text, const Path& path, const Words& input_keys) {
  const auto is_there = [&](const std::string& cell) {
    return stamp_of(path.parent_path() / campaign::with_home(cell)).exists();
  };
  const auto place_of = [&](const TableRow& row) { return fmt::format("{}: line {}", path.native(), row.line); };
  campaign::InputsTable table;
  auto rows = with_prefix(path, [&] { return split_table(text, input_keys, table.separator); });
  if (rows.empty()) throw InputError(path.native() + ": is empty");
  const auto& first = rows.front();
  const bool is_bare_list =
      first.cells.size() == 1 && !names_input(first.cells[0], input_keys) && is_there(first.cells[0]);
  table.headings = {place_of(first), is_bare_list ? Words{input_keys.front()} : first.cells};
  for (const auto& heading : table.headings.cells) {
    if (table.keys.emplace_back(key_of(heading, input_keys)) != "#") require_utf8(heading, path, first.line);
  }
  const std::size_t input_column = std::ranges::find(table.keys, input_keys.front()) - table.keys.begin();
  for (auto& row : std::span(rows).subspan(is_bare_list ? 0 : 1)) {
    // The label of a total stands in place of the input, or else the input's cell is empty or a count.
    const auto input = input_column < row.cells.size() ? row.cells[input_column] : "";
    const bool is_total = is_total_label(input) ||
                          ((input.empty() || parse_real(input)) && std::ranges::any_of(row.cells, is_total_label));
    if (is_total && (input.empty() || !is_there(input))) continue;
    // A file's name need not be UTF-8, as long as a file has that very name.
    for (std::size_t column = 0; column < std::min(row.cells.size(), table.keys.size()); ++column) {
      const auto& cell = row.cells[column];
      if (table.keys[column] != "#" && !is_utf8(cell) && !is_there(cell)) require_utf8(cell, path, row.line);
    }
    table.rows.push_back({place_of(row), std::move(row.cells)});
  }
  return table;
}

}  // namespace

CampaignFile read_campaign(const Path& path, campaign::Environment environment) {
  const auto root = read_toml(path);
  environment.parse_table = parse_inputs_table;
  CampaignFile file{campaign::define(path, root, environment), {}};
  if (const auto* table = root.find("slurm")) file.slurm = *table;
  return file;
}

std::optional<campaign::ResultLabel> read_result_label(const Path& path) {
  try {
    const Hdf5Reader reader(path);
    const auto identity = reader.text_attribute("/", "task_identity");
    const auto summary = reader.text_attribute("/", "summary");
    if (identity.empty() || summary.empty()) return std::nullopt;
    const auto first_of = [&](const char* name) {
      const auto texts = reader.text_attribute("/", name);
      return texts.empty() ? std::string() : texts.front();
    };
    const auto parameters = Json::parse(first_of("parameters"), nullptr, false);
    const auto bytes = [&](const char* name) {
      return parameters.contains(name) && parameters[name].is_number_integer() ? parameters[name].get<Index>() : 0;
    };
    return campaign::ResultLabel{identity.front(), summary.front(), first_of("tessera_version"), bytes("memory"),
                                 bytes("gpu_memory")};
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace tessera::io

#include "io/campaign/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "io/campaign/values.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {
namespace {

using campaign::Campaign;
using campaign::Source;

constexpr Index max_table_bytes = 256 * mebibyte;

bool is_utf8(const std::string& text) { return Json::parse(to_text(Json(text))) == text; }

/// A table whose first row names the columns: the job's inputs, and any parameters. Errors do not name the file.
class InputsTable {
 public:
  InputsTable(const Campaign& campaign, Path folder)
      : campaign_(campaign), job_(*campaign.job), folder_(std::move(folder)) {
    for (const auto& name : job_.input_names) input_keys_.push_back(as_key(name));
  }

  std::vector<Source> read(std::string_view text) {
    auto rows = split_rows(text);
    if (rows.empty()) throw InputError("is empty");
    const auto& first = rows.front();
    const bool is_bare_list = first.cells.size() == 1 && !is_column_name(first.cells.front()) &&
                              stamp_of(campaign_.folder / located(first.cells.front())).exists();
    at_line(first, [&] { name_columns(is_bare_list ? std::vector{input_keys_.front()} : first.cells); });
    std::vector<Source> sources;
    for (const auto& row : std::span(rows).subspan(is_bare_list ? 0 : 1)) {
      at_line(row, [&] { sources.push_back(source_in(row.cells)); });
    }
    if (sources.empty()) throw InputError("has no row below the names of its columns");
    return sources;
  }

 private:
  static void at_line(const TableRow& row, const std::function<void()>& work) {
    with_prefix(fmt::format("line {}", row.line), work);
  }

  std::vector<TableRow> split_rows(std::string_view text) {
    const auto lines = split_lines(text.substr(0, 4096));
    // A title may stand above the names of the columns.
    auto heading = std::ranges::find_if(lines, [&](std::string_view line) { return names_an_input(line); });
    const Index title_lines = heading == lines.end() ? 0 : heading - lines.begin();
    if (heading == lines.end())
      heading = std::ranges::find_if(lines, [](std::string_view line) { return !trim(line).empty(); });
    // In a table of one column, a comma or a semicolon is part of a name.
    separator_ = heading == lines.end() ? '\t' : separator_in(*heading, '\t');
    auto rows = parse_delimited(text, separator_);
    std::erase_if(rows, [&](const TableRow& row) { return row.line <= title_lines; });
    // Excel's way of naming the separator.
    if (!rows.empty() && lower_case(rows.front().cells.front()) == "sep=") rows.erase(rows.begin());
    return rows;
  }

  [[nodiscard]] std::string key_of(const std::string& heading) const {
    const auto key = as_key(heading);
    return std::ranges::count(std::array{"input", "inputs", "path", "file"}, key) > 0 ? input_keys_.front() : key;
  }

  [[nodiscard]] bool is_column_name(const std::string& heading) const {
    return std::ranges::count(input_keys_, key_of(heading)) > 0;
  }

  [[nodiscard]] bool names_an_input(std::string_view line) const {
    return std::ranges::any_of(split(line, separator_in(line, '\t')), [&](std::string_view cell) {
      std::string name(trim(cell));
      std::erase(name, '"');
      return is_column_name(name);
    });
  }

  [[nodiscard]] std::size_t required_inputs() const { return input_keys_.size() - job_.optional_inputs; }

  void name_columns(const std::vector<std::string>& headings) {
    auto known = names_of(job_.parameters);
    known.insert(known.begin(), input_keys_.begin(), input_keys_.end());
    const auto required = std::span(input_keys_).first(required_inputs());
    const auto rule =
        fmt::format("the first row must name the columns: {}, and any parameters", fmt::join(required, ", "));
    for (const auto& heading : headings) {
      const auto key = heading.starts_with('#') ? "#" : key_of(heading);
      if (key != "#" && !key.empty()) {
        if (std::ranges::count(known, key) == 0) {
          throw InputError(fmt::format(
              "'{}' is not a column; did you mean '{}'? ({}; start a name with # to have its column ignored)", heading,
              nearest_word(key, known), rule));
        }
        if (std::ranges::count(keys_, key) > 0) throw InputError(fmt::format("the column '{}' is given twice", key));
        if (is_swept(campaign_, key))
          throw InputError(fmt::format("'{}' is a column here, and also under [sweep]", key));
      }
      keys_.push_back(key);
    }
    for (const auto& key : required) {
      if (std::ranges::count(keys_, key) == 0) throw InputError(fmt::format("there is no column '{}'; {}", key, rule));
    }
  }

  /// Relative to the campaign's folder, as a glob's matches are.
  [[nodiscard]] std::string located(const std::string& cell) const {
    Path path;
    for (const auto& part : folder_ / with_home(cell)) {
      if (part != "." && !part.empty()) path /= part;
    }
    if (!is_utf8(cell) && !stamp_of(campaign_.folder / path).exists()) {
      throw InputError("is not UTF-8 text; in a spreadsheet, save the table as \"CSV UTF-8\"");
    }
    return path.empty() ? "." : path;
  }

  [[nodiscard]] Value value_in(std::string cell, const Parameter& parameter) const {
    const bool is_real = parameter.kind == Parameter::Kind::real || parameter.kind == Parameter::Kind::reals;
    // Spreadsheets separate by semicolons where the comma is the decimal mark.
    if (is_real && separator_ == ';') std::ranges::replace(cell, ',', '.');
    auto value = with_prefix(parameter.name, [&] { return parse_value(parameter, {cell}); });
    for (auto& file : campaign::files_in(parameter, value)) file = located(file);
    return value;
  }

  [[nodiscard]] Source source_in(const std::vector<std::string>& cells) const {
    Source source{std::vector<std::string>(input_keys_.size()), {}};
    for (std::size_t column = 0; column < cells.size(); ++column) {
      const auto key = column < keys_.size() ? keys_[column] : "";
      if (cells[column].empty() || key == "#") continue;
      if (key.empty()) {
        throw InputError(
            fmt::format("'{}' is in a column with no name; put quotation marks around a cell that holds a '{}'",
                        cells[column], separator_));
      }
      if (const auto input = std::ranges::find(input_keys_, key); input != input_keys_.end()) {
        source.inputs[input - input_keys_.begin()] = located(cells[column]);
      } else {
        source.own.emplace_back(key,
                                value_in(cells[column], *std::ranges::find(job_.parameters, key, &Parameter::name)));
      }
    }
    while (source.inputs.size() > required_inputs() && source.inputs.back().empty()) source.inputs.pop_back();
    if (const auto vacant = std::ranges::find(source.inputs, ""); vacant != source.inputs.end()) {
      throw InputError(fmt::format("the column '{}' is empty", input_keys_[vacant - source.inputs.begin()]));
    }
    return source;
  }

  const Campaign& campaign_;
  const Job& job_;
  Path folder_;
  std::vector<std::string> input_keys_;
  std::vector<std::string> keys_;  ///< of the columns; "#" for one that is ignored
  char separator_ = ',';
};

bool names_table(const std::string& pattern, const Campaign& campaign) {
  return has_extension(pattern, {".csv", ".tsv"}) && (!has_wildcards(pattern) || is_file(campaign.folder / pattern));
}

std::vector<Source> read_table(const TomlNode& node, const std::string& name, const Campaign& campaign,
                               bool come_later) {
  const auto path = campaign.folder / name;
  const auto text = node.blame([&] { return read_text(path, max_table_bytes); });
  auto sources = with_prefix(path, [&] { return InputsTable(campaign, Path(name).parent_path()).read(text); });
  // One missing file fails its own task. If all are missing, the table is at fault.
  const auto is_there = [&](const Source& source) {
    return has_wildcards(source.inputs.front()) || stamp_of(campaign.folder / source.inputs.front()).exists();
  };
  if (!come_later && std::ranges::none_of(sources, is_there)) {
    throw InputError(
        fmt::format("{}: none of the inputs that it lists exists; paths are relative to the table, so the first is {}",
                    path.native(), (campaign.folder / sources.front().inputs.front()).native()));
  }
  return sources;
}

}  // namespace

std::vector<Source> read_sources(const TomlNode& root, const Campaign& campaign, const CampaignContext& context) {
  const auto& job = *campaign.job;
  if (job.input_names.empty()) {
    const auto* inputs = root.find("inputs");
    if (inputs != nullptr && !inputs->items().empty()) inputs->refuse(job.name + " reads no inputs");
    return {Source{}};
  }
  if (job.optional_inputs == job.input_names.size() && root.find("inputs") == nullptr) return {Source{}};
  const auto& inputs = root.at("inputs");
  if (inputs.items().empty()) inputs.refuse("needs a glob or a CSV table");
  std::vector<Source> sources;
  for (const auto& item : inputs.items()) {
    const auto pattern = with_home(item.scalar());
    if (names_table(pattern, campaign)) {
      if (context.inputs_come_later && !is_file(campaign.folder / pattern)) continue;
      std::ranges::move(read_table(item, pattern, campaign, context.inputs_come_later), std::back_inserter(sources));
      continue;
    }
    if (job.input_names.size() - job.optional_inputs > 1) {
      item.refuse(fmt::format("a task of {} reads {}, so list the inputs in a CSV table", job.name,
                              fmt::join(job.input_names, " and ")));
    }
    auto matches = item.blame([&] { return context.glob(campaign.folder, pattern, campaign.output); });
    if (matches.empty() && !context.inputs_come_later) {
      item.refuse(fmt::format("'{}' matches nothing{}", pattern,
                              pattern.starts_with('/') ? "" : " in " + campaign.folder.native()));
    }
    for (auto& match : matches) sources.push_back({{std::move(match)}, {}});
  }
  return sources;
}

}  // namespace tessera::io

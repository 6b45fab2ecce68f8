#include "io/campaign/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/campaign/values.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {
namespace {

using campaign::Campaign;
using campaign::Source;

constexpr Index max_table_bytes = 256 * mebibyte;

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

/// As "10.000" may, and neither "0.125" nor "2.5".
bool may_group_thousands(const std::string& cell) {
  const auto point = cell.find('.');
  return point >= 1 && point <= 3 && cell.size() == point + 4 && cell.front() != '0' &&
         cell.find_first_not_of("0123456789.") == std::string::npos;
}

/// A table whose first row names the columns: the job's inputs, and any parameters.
class InputsTable {
 public:
  InputsTable(const Campaign& campaign, const std::string& name)
      : campaign_(campaign), job_(*campaign.job), path_(campaign.folder / name), folder_(Path(name).parent_path()) {
    for (const auto& input : job_.input_names) input_keys_.push_back(as_key(input));
  }

  std::vector<Source> read(std::string_view text) {
    const auto rows = with_prefix(path_, [&] { return split_rows(text); });
    if (rows.empty()) throw InputError(path_.native() + ": is empty");
    const auto& first = rows.front();
    const bool is_bare_list =
        first.cells.size() == 1 && !is_column_name(first.cells.front()) && is_there(first.cells.front());
    for (const auto& heading : first.cells) {
      if (!is_bare_list && !heading.starts_with('#')) require_utf8(heading, path_, first.line);
    }
    with_prefix(place_of(first), [&] { name_columns(is_bare_list ? std::vector{input_keys_.front()} : first.cells); });
    std::vector<Source> sources;
    for (const auto& row : std::span(rows).subspan(is_bare_list ? 0 : 1)) {
      if (is_total(row.cells)) continue;
      check_text(row);
      auto place = place_of(row);
      auto& source = sources.emplace_back(with_prefix(place, [&] { return source_in(row.cells); }));
      if (!source.own.empty()) source.place = std::move(place);
    }
    if (sources.empty()) throw InputError(path_.native() + ": has no row below the names of its columns");
    return sources;
  }

 private:
  [[nodiscard]] std::string place_of(const TableRow& row) const {
    return fmt::format("{}: line {}", path_.native(), row.line);
  }

  /// From the row that names the columns on. Only whole rows can show which that is, since a cell may span lines.
  std::vector<TableRow> split_rows(std::string_view text) {
    constexpr std::size_t max_title_bytes = 1 << 16;
    std::vector<TableRow> rows;
    // In a table of one column, a comma or a semicolon is part of a name.
    for (const char separator : {'\t', ';', ','}) {
      if (separator != '\t' && text.substr(0, max_title_bytes).find(separator) == std::string_view::npos) continue;
      auto tried = rows_from_heading(text, separator);
      if (tried.empty() || (!rows.empty() && rows.front().line <= tried.front().line)) continue;
      rows = std::move(tried);
      separator_ = separator;
    }
    if (!rows.empty()) return rows;
    const auto start = trim(text.substr(0, max_title_bytes));
    separator_ = separator_in(start.substr(0, start.find_first_of("\r\n")), '\t');
    rows = parse_delimited(text, separator_);
    // Excel's way of naming the separator.
    if (!rows.empty() && lower_case(rows.front().cells.front()) == "sep=") rows.erase(rows.begin());
    return rows;
  }

  /// None if no row names an input.
  [[nodiscard]] std::vector<TableRow> rows_from_heading(std::string_view text, char separator) const {
    std::vector<TableRow> rows;
    try {
      rows = parse_delimited(text, separator);
    } catch (const InputError&) {
      return {};
    }
    const auto last = rows.begin() + static_cast<std::ptrdiff_t>(std::min(rows.size(), max_title_rows));
    const auto heading = std::find_if(rows.begin(), last, [&](const TableRow& row) {
      return std::ranges::any_of(row.cells, [&](const std::string& cell) { return is_column_name(cell); });
    });
    rows.erase(rows.begin(), heading == last ? rows.end() : heading);
    return rows;
  }

  [[nodiscard]] bool is_there(const std::string& cell) const {
    return stamp_of(campaign_.folder / located(cell)).exists();
  }

  /// The label stands in place of the input, or else the input's cell is empty or a count.
  [[nodiscard]] bool is_total(const std::vector<std::string>& cells) const {
    const std::size_t column = std::ranges::find(keys_, input_keys_.front()) - keys_.begin();
    const auto input = column < cells.size() ? cells[column] : "";
    if (input.empty()) return std::ranges::any_of(cells, is_total_label);
    return (is_total_label(input) || (parse_real(input) && std::ranges::any_of(cells, is_total_label))) &&
           !is_there(input);
  }

  /// A file's name need not be UTF-8, as long as a file has that very name.
  void check_text(const TableRow& row) const {
    for (std::size_t column = 0; column < std::min(row.cells.size(), keys_.size()); ++column) {
      const auto& cell = row.cells[column];
      if (keys_[column] != "#" && !is_utf8(cell) && !is_there(cell)) require_utf8(cell, path_, row.line);
    }
  }

  [[nodiscard]] std::string key_of(const std::string& heading) const {
    const auto key = as_key(heading);
    return std::ranges::count(std::array{"input", "inputs", "path", "file"}, key) > 0 ? input_keys_.front() : key;
  }

  [[nodiscard]] bool is_column_name(const std::string& heading) const {
    return std::ranges::count(input_keys_, key_of(heading)) > 0;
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
    return path.empty() ? "." : path;
  }

  [[nodiscard]] Value value_in(std::string cell, const Parameter& parameter) const {
    const bool is_real = parameter.kind == Parameter::Kind::real || parameter.kind == Parameter::Kind::reals;
    // Spreadsheets separate by semicolons where the comma is the decimal mark.
    if ((is_real || parameter.kind == Parameter::Kind::integer) && separator_ == ';' && may_group_thousands(cell)) {
      throw InputError(
          fmt::format("{}: in a table with semicolons, the point in '{}' may be a decimal point or group "
                      "thousands; leave it out, or write a decimal comma",
                      parameter.name, cell));
    }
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
  Path path_;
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
  auto sources = InputsTable(campaign, name).read(text);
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

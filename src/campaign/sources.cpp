#include <fmt/format.h>

#include <algorithm>

#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/wording.hpp"
#include "campaign/sweep.hpp"

namespace tessera::campaign {
namespace {

constexpr Index max_table_bytes = 256 * mebibyte;

/// As "10.000" may, and neither "0.125" nor "2.5".
bool may_group_thousands(const std::string& cell) {
  const auto point = cell.find('.');
  return point >= 1 && point <= 3 && cell.size() == point + 4 && cell.front() != '0' &&
         cell.find_first_not_of("0123456789.") == std::string::npos;
}

/// The columns of a table of inputs: the job's inputs, and any parameters.
class Columns {
 public:
  Columns(const Campaign& campaign, const std::string& name)
      : campaign_(campaign), job_(*campaign.job), folder_(Path(name).parent_path()) {
    for (const auto& input : job_.input_names) input_keys_.push_back(as_key(input));
  }

  std::vector<Source> read(std::string_view text, const Path& path, const Environment& environment) {
    table_ = environment.parse_table(text, path, input_keys_);
    with_prefix(table_.headings.place, [&] { check_columns(); });
    std::vector<Source> sources;
    for (auto& row : table_.rows) {
      auto& source = sources.emplace_back(with_prefix(row.place, [&] { return source_in(row.cells); }));
      if (!source.own.empty()) source.place = std::move(row.place);
    }
    if (sources.empty()) throw InputError(path.native() + ": has no row below the names of its columns");
    return sources;
  }

 private:
  [[nodiscard]] std::size_t required_inputs() const { return input_keys_.size() - job_.optional_inputs; }

  void check_columns() const {
    auto known = names_of(job_.parameters);
    known.insert(known.begin(), input_keys_.begin(), input_keys_.end());
    const auto required = std::span(input_keys_).first(required_inputs());
    const auto rule =
        fmt::format("the first row must name the columns: {}, and any parameters", fmt::join(required, ", "));
    const auto& keys = table_.keys;
    for (std::size_t column = 0; column < keys.size(); ++column) {
      const auto& key = keys[column];
      if (key == "#" || key.empty()) continue;
      if (std::ranges::count(known, key) == 0) {
        throw InputError(fmt::format("'{}' is not a column{} ({}; start a name with # to have its column ignored)",
                                     table_.headings.cells[column], did_you_mean(key, known), rule));
      }
      if (std::ranges::count(keys, key) > 1) throw InputError(fmt::format("the column '{}' is given twice", key));
      if (is_swept(campaign_, key)) throw InputError(fmt::format("'{}' is a column here, and also under [sweep]", key));
    }
    for (const auto& key : required) {
      if (std::ranges::count(keys, key) == 0) throw InputError(fmt::format("there is no column '{}'; {}", key, rule));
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
    if ((is_real || parameter.kind == Parameter::Kind::integer) && table_.separator == ';' &&
        may_group_thousands(cell)) {
      throw InputError(
          fmt::format("{}: in a table with semicolons, the point in '{}' may be a decimal point or group "
                      "thousands; leave it out, or write a decimal comma",
                      parameter.name, cell));
    }
    if (is_real && table_.separator == ';') std::ranges::replace(cell, ',', '.');
    auto value = with_prefix(parameter.name, [&] { return parse_value(parameter, {cell}); });
    for (auto& file : files_in(parameter, value)) file = located(file);
    return value;
  }

  [[nodiscard]] Source source_in(const std::vector<std::string>& cells) const {
    Source source{std::vector<std::string>(input_keys_.size()), {}};
    for (std::size_t column = 0; column < cells.size(); ++column) {
      const auto key = column < table_.keys.size() ? table_.keys[column] : "";
      if (cells[column].empty() || key == "#") continue;
      if (key.empty()) {
        throw InputError(
            fmt::format("'{}' is in a column with no name; put quotation marks around a cell that holds a '{}'",
                        cells[column], table_.separator));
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
  InputsTable table_;
};

bool names_table(const std::string& pattern, const Campaign& campaign) {
  return has_extension(pattern, {".csv", ".tsv"}) && (!has_wildcards(pattern) || is_file(campaign.folder / pattern));
}

std::vector<Source> read_table(const TomlNode& node, const std::string& name, const Campaign& campaign,
                               const Environment& environment) {
  const auto path = campaign.folder / name;
  const auto text = node.blame([&] { return read_text(path, max_table_bytes); });
  auto sources = Columns(campaign, name).read(text, path, environment);
  // One missing file fails its own task. If all are missing, the table is at fault.
  const auto is_there = [&](const Source& source) {
    return has_wildcards(source.inputs.front()) || stamp_of(campaign.folder / source.inputs.front()).exists();
  };
  if (!environment.inputs_come_later && std::ranges::none_of(sources, is_there)) {
    throw InputError(
        fmt::format("{}: none of the inputs that it lists exists; paths are relative to the table, so the first is {}",
                    path.native(), (campaign.folder / sources.front().inputs.front()).native()));
  }
  return sources;
}

}  // namespace

std::vector<Source> read_sources(const TomlNode& root, const Campaign& campaign, const Environment& environment) {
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
      if (environment.inputs_come_later && !is_file(campaign.folder / pattern)) continue;
      std::ranges::move(read_table(item, pattern, campaign, environment), std::back_inserter(sources));
      continue;
    }
    if (job.input_names.size() - job.optional_inputs > 1) {
      item.refuse(fmt::format("a task of {} reads {}, so list the inputs in a CSV table", job.name,
                              fmt::join(job.input_names, " and ")));
    }
    auto matches = item.blame([&] { return environment.glob(campaign.folder, pattern, campaign.output); });
    if (matches.empty() && !environment.inputs_come_later) {
      item.refuse(fmt::format("'{}' matches nothing{}", pattern,
                              pattern.starts_with('/') ? "" : " in " + campaign.folder.native()));
    }
    for (auto& match : matches) sources.push_back({{std::move(match)}, {}});
  }
  return sources;
}

}  // namespace tessera::campaign

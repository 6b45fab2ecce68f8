#include "io/spectra/classes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "io/file_format.hpp"
#include "io/hdf5/reader.hpp"
#include "io/matlab/reader.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {
namespace {

using Labels = std::vector<std::string>;

constexpr Index max_class_table_bytes = 64 * mebibyte;

/// ENVI's headers cannot hold commas, so a name's punctuation differs from one file to the next.
std::string name_key(const std::string& name) {
  auto key = lower_case(name);
  std::erase_if(key, [](unsigned char letter) { return letter < 128 && std::isalnum(letter) == 0; });
  return key;
}

bool heads_classes(const std::string& heading) {
  constexpr std::array<std::string_view, 7> headings = {"class", "classes", "classname", "category",
                                                        "type",  "label",   "covertype"};
  return std::ranges::count(headings, name_key(heading)) > 0;
}

/// A table with a row for each spectrum, or for more spectra than the library has.
class ClassTable {
 public:
  ClassTable(const SpectraSource& source, const Spectra& library) : source_(source), library_(library) {
    const auto text = read_spectral_table(source.path, max_class_table_bytes);
    auto lines = split_rows(text);
    std::erase_if(lines, [](std::string_view line) { return trim(line).empty() || trim(line).starts_with('#'); });
    // Blanks separate a table of spectra. In a list with one class to a line, they are part of the names.
    const auto typical = lines.empty() ? std::string_view() : lines[lines.size() * 3 / 4];
    const auto is_number = [](std::string_view word) { return number_in(std::string(word)).has_value(); };
    const char separator = separator_in(typical, std::ranges::count_if(split(typical, ' '), is_number) > 1 ? ' ' : ',');
    rows_ = with_prefix(source.path, [&] { return parse_delimited(text, separator); });
    std::erase_if(rows_, [](const TableRow& row) { return row.cells.front().starts_with("# "); });
    for (const auto& name : library.names) keys_.insert(name_key(name));
  }

  /// Empty if nothing in the table looks like classes. If it `is_for_classes`, that is refused.
  Labels classes(bool is_for_classes) {
    if (auto labels = row_of_classes(); !labels.empty()) return labels;
    take_heading();
    const auto names = name_column();
    if (!is_for_classes && !names && rows_.size() != spectra()) return {};
    const auto column = class_column(names, is_for_classes);
    if (!column) return {};
    Labels labels;
    for (const auto* row : rows_of_spectra(names, *column)) {
      labels.push_back(cell(*row, *column));
      if (labels.back().empty()) refuse(fmt::format("line {} has no class", row->line));
      require_utf8(labels.back(), source_.path, row->line);
    }
    return labels;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw InputError(source_.path.string() + ": " + cause); }
  static std::string cell(const TableRow& row, std::size_t column) {
    return column < row.cells.size() ? std::string(trim(row.cells[column])) : "";
  }
  [[nodiscard]] std::size_t spectra() const { return library_.values.rows(); }
  [[nodiscard]] bool is_wanted(const std::string& heading) const {
    return source_.variable.empty() ? heads_classes(heading) : name_key(heading) == name_key(source_.variable);
  }

  /// Where the spectra are columns, and a row above or below them has their classes.
  [[nodiscard]] Labels row_of_classes() const {
    const auto is_band = [](const TableRow& row) {
      return std::ranges::all_of(row.cells, [](const auto& text) { return text.empty() || number_in(text); });
    };
    if (rows_.size() == spectra() + 1 || 2 * std::ranges::count_if(rows_, is_band) < std::ssize(rows_)) return {};
    for (auto [line, cells] : rows_) {
      std::erase(cells, "");
      if (cells.size() != spectra() + 1 || !is_wanted(cells.front())) continue;
      for (const auto& label : cells) require_utf8(label, source_.path, line);
      return {cells.begin() + 1, cells.end()};
    }
    return {};
  }

  /// Drops it, and any titles above it, from the rows. A bare list has none.
  void take_heading() {
    if (rows_.empty()) refuse("is empty");
    const auto width = rows_[rows_.size() * 3 / 4].cells.size();
    const auto is_wide = [&](const TableRow& row) { return row.cells.size() >= std::min<std::size_t>(width, 2); };
    rows_.erase(rows_.begin(), std::ranges::find_if(rows_, is_wide));
    const auto has_name = [&](const TableRow& row) {
      return std::ranges::any_of(row.cells, [&](const auto& text) { return keys_.contains(name_key(text)); });
    };
    const auto is_labelled = [&](const TableRow& row) {
      return std::ranges::any_of(row.cells, [&](const auto& text) { return is_wanted(text); });
    };
    // A spreadsheet may group its columns in a row above their headings.
    while (rows_.size() > spectra() + 1 && !is_labelled(rows_[0]) && !has_name(rows_[0]) && !has_name(rows_[1]) &&
           (is_labelled(rows_[1]) || rows_[0].cells.size() < std::min(width, rows_[1].cells.size())))
      rows_.erase(rows_.begin());
    const auto& first = rows_.front();
    if (!is_labelled(first) && rows_.size() == spectra() && (has_name(first) || width == 1 || !name_column())) {
      for (std::size_t column = 0; column < width; ++column) heading_.push_back(std::to_string(column + 1));
      is_numbered_ = true;
      return;
    }
    heading_ = first.cells;
    rows_.erase(rows_.begin());
  }

  /// The column that holds the most of the spectra's names, if that is over half of them.
  [[nodiscard]] std::optional<std::size_t> name_column() const {
    std::optional<std::size_t> best;
    std::size_t max_found = keys_.size() / 2;
    for (std::size_t column = 0; !rows_.empty() && column < std::max(heading_.size(), rows_.front().cells.size());
         ++column) {
      if (is_band_column(column)) continue;
      std::set<std::string> found;
      for (const auto& row : rows_) {
        if (const auto key = name_key(cell(row, column)); keys_.contains(key)) found.insert(key);
      }
      if (found.size() > max_found) best = column;
      max_found = std::max(max_found, found.size());
    }
    return best;
  }

  [[nodiscard]] bool is_band_column(std::size_t column) const {
    return !is_numbered_ && column < heading_.size() && number_in(heading_[column]);
  }

  [[nodiscard]] std::optional<std::size_t> class_column(std::optional<std::size_t> names, bool is_for_classes) const {
    std::vector<std::size_t> wanted;
    std::vector<std::size_t> of_text;
    std::vector<std::size_t> others;
    Labels choices;
    for (std::size_t column = 0; column < heading_.size(); ++column) {
      if (is_wanted(heading_[column])) wanted.push_back(column);
      if (column == names || is_band_column(column) || heading_[column].empty()) continue;
      others.push_back(column);
      const auto is_text = [&](const TableRow& row) {
        const auto text = cell(row, column);
        return !text.empty() && text != "NA" && !number_in(text);
      };
      if (2 * std::ranges::count_if(rows_, is_text) <= std::ssize(rows_)) continue;
      std::set<std::string> values;
      for (const auto& row : rows_) values.insert(lower_case(cell(row, column)));
      of_text.push_back(column);
      choices.push_back(fmt::format("{:.40} ({} classes)", heading_[column], values.size()));
    }
    if (wanted.size() == 1) return wanted.front();
    if (!source_.variable.empty()) {
      if (!wanted.empty()) refuse(fmt::format("has {} columns headed '{}'", wanted.size(), source_.variable));
      refuse(fmt::format("has no column '{}'; it has {:.400}", source_.variable,
                         fmt::format("{}", fmt::join(choices.empty() ? heading_ : choices, ", "))));
    }
    if (wanted.empty() && of_text.size() == 1) return of_text.front();
    if (wanted.empty() && of_text.empty()) {
      if (!is_for_classes) return std::nullopt;
      if (others.size() == 1) return others.front();
      if (others.empty() && names) return names;
    }
    refuse(fmt::format("which column has the classes? Give --classes {}:COLUMN with one of {:.400}",
                       source_.path.string(),
                       fmt::format("{}", fmt::join(choices.empty() ? heading_ : choices, ", "))));
  }

  [[nodiscard]] std::vector<const TableRow*> rows_of_spectra(std::optional<std::size_t> names,
                                                             std::size_t classes) const {
    std::vector<const TableRow*> found;
    // A row that stands in a spectrum's place, and names no other, is its row under another spelling.
    const auto is_row_of = [&](const TableRow& row, const std::string& name) {
      const auto key = name_key(cell(row, *names));
      return key == name_key(name) || !keys_.contains(key);
    };
    if (!names || std::ranges::equal(rows_, library_.names, is_row_of)) {
      if (rows_.size() != spectra())
        refuse(fmt::format("has {} rows, but the library has {} spectra", rows_.size(), spectra()));
      for (const auto& row : rows_) found.push_back(&row);
      return found;
    }
    std::multimap<std::string, const TableRow*> by_name;
    for (const auto& row : rows_) by_name.emplace(name_key(cell(row, *names)), &row);
    for (const auto& name : library_.names) {
      const auto [first, end] = by_name.equal_range(name_key(name));
      if (first == end) refuse(fmt::format("has no row for the spectrum '{:.80}'", name));
      for (auto other = first; other != end; ++other) {
        if (lower_case(cell(*other->second, classes)) == lower_case(cell(*first->second, classes))) continue;
        refuse(fmt::format("lines {} and {} give the spectrum '{:.80}' different classes", first->second->line,
                           other->second->line, name));
      }
      found.push_back(first->second);
    }
    return found;
  }

  const SpectraSource& source_;
  const Spectra& library_;
  std::set<std::string> keys_;
  std::vector<TableRow> rows_;
  Labels heading_;
  bool is_numbered_ = false;  ///< the columns have no headings
};

Labels numbers_as_labels(const std::vector<double>& numbers) {
  Labels labels;
  for (const double number : numbers) labels.push_back(fmt::format("{}", number));
  return labels;
}

ArrayInfo choose_list(const std::vector<ArrayInfo>& arrays, const SpectraSource& source, Index spectra) {
  auto lists = arrays;
  std::erase_if(lists, [&](const ArrayInfo& array) {
    return array.size() != static_cast<double>(spectra) || std::ranges::count(array.shape, spectra) == 0;
  });
  return with_prefix(source.path, [&] {
    return choose_array(arrays, lists, source.variable, fmt::format("the classes of {} spectra", spectra),
                        "choose one as FILE:VARIABLE");
  });
}

Labels classes_in_matlab(const SpectraSource& source, Index spectra) {
  const MatlabReader reader(source.path);
  const auto list = choose_list(reader.arrays(), source, spectra);
  if (list.type) return numbers_as_labels(reader.read_numbers(list));
  const auto cells = read_matlab_variable(source.path, list.name, Index{1} << 30).value();
  Labels labels;
  for (Index entry = 0; entry < spectra; ++entry)
    labels.emplace_back(trim(with_prefix(source.path, [&] { return cells.at(entry).text(); })));
  return labels;
}

}  // namespace

std::optional<Path> class_table_beside(const Path& library) {
  if (!has_extension(library, {".sli", ".hdr"})) return std::nullopt;
  auto stem = Path(library).replace_extension();
  if (has_extension(stem, {".sli"})) stem.replace_extension();
  for (const char* ending : {".csv", ".sli.csv", ".CSV"}) {
    if (stamp_of(Path(stem) += ending).exists()) return stem += ending;
  }
  return std::nullopt;
}

Labels read_classes(const SpectraSource& source, const Spectra& library) {
  const auto format = format_of(source.path);
  if (format == FileFormat::matlab) return classes_in_matlab(source, library.values.rows());
  if (format != FileFormat::hdf5) return ClassTable(source, library).classes(true);
  const Hdf5Reader reader(source.path);
  const auto list = choose_list(reader.datasets(), source, library.values.rows());
  return list.type ? numbers_as_labels(reader.read_numbers(list.name)) : reader.read_texts(list.name);
}

Labels find_classes(const Path& library_file, const Spectra& library) {
  if (const auto beside = class_table_beside(library_file)) return read_classes(SpectraSource(*beside), library);
  if (!has_extension(library_file, {".csv", ".tsv", ".txt"}) || library.values.rows() == 1) return {};
  return ClassTable(SpectraSource(library_file), library).classes(false);
}

}  // namespace tessera::io

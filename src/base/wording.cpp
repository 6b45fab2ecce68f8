#include "base/wording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/matrix.hpp"
#include "base/text.hpp"

namespace tessera {
namespace {

/// The fewest letters to insert, remove or replace, where swapping two neighbours is one edit too.
Index edit_distance(std::string_view from, std::string_view to) {
  auto row = first_indices(std::ssize(to) + 1);
  auto above = row;
  auto two_above = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = static_cast<Index>(i);
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

std::string plain_spelling(std::string_view word) {
  auto plain = lower_case(word.substr(std::min(word.find_first_not_of('-'), word.size())));
  std::ranges::replace(plain, '_', '-');
  return plain;
}

}  // namespace

std::string counted(Index count, std::string_view noun, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", noun);
  return plural.empty() ? fmt::format("{} {}s", count, noun) : fmt::format("{} {}", count, plural);
}

std::optional<std::string> close_word(std::string_view typed, const std::vector<std::string>& candidates) {
  const auto word = plain_spelling(typed);
  std::optional<std::string> best;
  Index fewest = 0;
  for (const auto& candidate : candidates) {
    const auto other = plain_spelling(candidate);
    const Index edits = edit_distance(word, other);
    const Index longer = std::max(std::ssize(word), std::ssize(other));
    const bool is_misspelt = edits < std::ssize(word) && edits <= std::max<Index>(1, longer / 4);
    const bool is_part = word.size() > 3 && other.find(word) != std::string::npos;
    // An abbreviation, or another form of the same word, as anomaly is of anomalies.
    const bool begins_alike = word.size() >= 3 && other.starts_with(word.substr(0, 6));
    if (!(is_misspelt || is_part || begins_alike) || (best && edits >= fewest)) continue;
    best = candidate;
    fewest = edits;
  }
  return best;
}

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& candidates,
                         std::string_view otherwise) {
  const auto close = close_word(typed, candidates);
  return close ? fmt::format("; did you mean '{}'?", *close) : std::string(otherwise);
}

}  // namespace tessera

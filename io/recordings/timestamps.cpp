#include "io/recordings/timestamps.hpp"

// English names of months, whatever the locale.
#define ONLY_C_LOCALE 1
#include <date/date.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <sstream>
#include <utility>

#include "base/text.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {
namespace {

constexpr double hour = 3600;
constexpr double day = 24 * hour;
constexpr std::string_view digits = "0123456789";

/// Their parts are parted by blanks, as `plain_date` leaves them.
constexpr std::array date_formats = {"%Y %m %d", "%d %m %Y", "%m %d %Y",    "%Y%m%d",     "%d %b %Y",
                                     "%b %d %Y", "%Y %b %d", "%a %d %b %Y", "%a %b %d %Y"};

template <class T>
std::optional<T> parsed(const std::string& text, const char* format) {
  std::istringstream stream(text);
  T value{};
  date::from_stream(stream, format, value);
  if (stream.fail() || stream.peek() != std::istringstream::traits_type::eof()) return std::nullopt;
  return value;
}

/// "2024 03 01" for "2024-03-01T".
std::string plain_date(std::string text) {
  if (text.size() > 1 && text.ends_with('T') && digits.find(text[text.size() - 2]) != std::string_view::npos)
    text.pop_back();
  std::ranges::replace_if(
      text, [](char letter) { return std::string_view("-/.,_").find(letter) != std::string_view::npos; }, ' ');
  std::string plain;
  for (const auto word : split(text, ' ')) {
    if (!word.empty()) plain.append(plain.empty() ? "" : " ").append(word);
  }
  return plain;
}

/// "20240301 12:30:05.25" for "20240301T123005.25" and "20240301123005.25". Without the point, 14 digits may count
/// nanoseconds.
std::optional<std::string> spelt_out(std::string_view cell) {
  const auto run = std::min(cell.find_first_not_of(digits), cell.size());
  const bool has_letter = run == 8 && cell.size() >= 15 && cell[run] == 'T';
  if (!has_letter && !(run == 14 && cell.starts_with("20") && cell.substr(run).starts_with('.'))) return std::nullopt;
  const auto clock = cell.substr(has_letter ? 9 : 8);
  if (clock.find_first_not_of(digits) < 6) return std::nullopt;
  return fmt::format("{} {}:{}:{}", cell.substr(0, 8), clock.substr(0, 2), clock.substr(2, 2), clock.substr(4));
}

/// What follows a clock reading.
struct Suffix {
  explicit Suffix(std::string_view after) {
    auto text = lower_case(after);
    // Phones put a narrow no-break space before AM and PM.
    constexpr std::string_view narrow_space = "\u202F";
    if (text.starts_with(narrow_space)) text.erase(0, narrow_space.size());
    std::erase(text, '.');
    for (const auto word : split(text, ' ')) {
      const auto sign = word.find_first_of("+-");
      const bool has_offset =
          sign != std::string_view::npos && (sign == 0 || word.starts_with("utc") || word.starts_with("gmt"));
      if (word == "am" || word == "pm") {
        half_day = word == "pm" ? 12 * hour : 0;
      } else if (has_offset) {
        read_offset(std::string(word.substr(sign, word.find('[') - sign)));
      } else if (word.find_first_of(digits) != std::string_view::npos) {
        date.append(" ").append(word);
      } else {
        zone += word;
      }
    }
  }

  void read_offset(const std::string& text) {
    const bool has_colon = text.find(':') != std::string::npos || text.size() <= 3;
    const auto midnight = parsed<date::sys_seconds>("1970-01-01 0:00 " + text, has_colon ? "%F %R %Ez" : "%F %R %z");
    to_utc = midnight ? static_cast<double>(midnight->time_since_epoch().count()) : NAN;
  }

  std::optional<double> half_day;
  std::optional<double> to_utc;  ///< seconds to add; NaN if it cannot be read
  std::string zone;              ///< "cet"
  std::string date;              ///< or its year
};

}  // namespace

void Timestamps::add(std::string_view date, const std::string& cell) {
  const auto count = times_.size();
  if (const auto longer = spelt_out(cell); longer || cell.find(':') != std::string::npos) {
    if (count == 0 && !last_time_) are_clock_readings_ = true;
    if (are_clock_readings()) add_reading(date, longer ? *longer : cell);
  } else if (!are_clock_readings()) {
    times_.push_back(number_in(cell).value_or(NAN));
  }
  if (times_.size() > count && std::isfinite(times_.back())) return;
  throw InputError(fmt::format("'{:.40}' is not a time{}", cell, times_.size() > count ? "" : " like those above it"));
}

void Timestamps::add_reading(std::string_view date, std::string_view cell) {
  const auto colon = cell.find(':');
  const auto start = cell.substr(0, colon).find_last_not_of(digits) + 1;
  const auto end = std::min(cell.find_first_not_of("0123456789:.,", colon), cell.size());
  const auto before = cell.substr(0, start);
  const auto after = cell.substr(end);
  if (stretches_.empty() || stretches_.back().column != date || stretches_.back().before != before ||
      stretches_.back().after != after)
    stretches_.push_back({times_.size(), std::string(date), std::string(before), std::string(after)});

  auto parts = split(cell.substr(start, end - start), ':');
  double seconds = parts.size() > 4 ? NAN : 0;
  if (parts.size() == 4) {
    const auto ticks = parse_integer(parts.back());
    if (!ticks) seconds = NAN;
    ticks_.resize(times_.size());
    ticks_.push_back(static_cast<double>(ticks.value_or(0)));
    tick_digits_ = std::max(tick_digits_, parts.back().size());
    parts.pop_back();
  }
  for (const auto part : parts) seconds = 60 * seconds + number_in(std::string(part)).value_or(NAN);
  times_.push_back(seconds);
}

/// Days from the first. Only differences count, so one date throughout may be written in any way. Of the readings of
/// 01/02/2024 and the like, that with the shortest span is right: any other passes the limit of a week. The
/// first `earlier` dates are those of earlier pieces, and the others those of the stretches.
std::vector<double> Timestamps::days_of(const std::vector<std::string>& dates, std::size_t earlier) const {
  if (std::ranges::count(dates, dates.front()) == std::ssize(dates)) return std::vector<double>(dates.size());
  const auto span_of = [](const std::vector<double>& days) { return std::ranges::max(days) - std::ranges::min(days); };
  std::vector<double> best;
  std::size_t max_read = 0;
  for (const char* format : date_formats) {
    std::vector<double> days;
    for (const auto& text : dates) {
      const auto own = parsed<date::sys_days>(text, format);
      if (!own) break;
      days.push_back(static_cast<double>(own->time_since_epoch().count()));
    }
    max_read = std::max(max_read, days.size());
    if (days.size() == dates.size() && (best.empty() || span_of(days) < span_of(best))) best = std::move(days);
  }
  if (best.empty()) {
    table_.refuse_sample(stretches_[std::max(max_read, earlier) - earlier].first,
                         fmt::format("cannot read the date '{:.40}'; write it as 2024-03-31", dates[max_read]));
  }
  const double first = best.front();
  for (double& own : best) own -= first;
  return best;
}

void Timestamps::apply_stretches() {
  std::vector<Suffix> suffixes;
  auto dates = dates_;
  const auto earlier = dates.size();
  for (const auto& [first, column, before, after] : stretches_) {
    const auto& suffix = suffixes.emplace_back(after);
    dates.push_back(plain_date(trim(before).empty() && suffix.date.empty() ? column : before + suffix.date));
    if (std::isnan(suffix.to_utc.value_or(0)))
      table_.refuse_sample(first, fmt::format("'{:.40}' is no offset from UTC; write it as +01:00", trim(after)));
    if (!first_zone_) first_zone_ = suffix.zone;
    if (!suffix.to_utc && suffix.zone != *first_zone_)
      table_.refuse_sample(first, "its time zone is not that of the first row; write offsets, such as +01:00");
  }
  const auto days = days_of(dates, earlier);
  auto before = last_time_;
  for (std::size_t i = 0; i < stretches_.size(); ++i) {
    const auto& date = dates[earlier + i];
    if (dates_.empty() || dates_.back() != date) dates_.push_back(date);
    const auto end = i + 1 < stretches_.size() ? stretches_[i + 1].first : times_.size();
    for (auto sample = stretches_[i].first; sample < end; ++sample) {
      double& time = times_[sample];
      if (suffixes[i].half_day) time = std::fmod(time, 12 * hour) + *suffixes[i].half_day;
      time += suffixes[i].to_utc.value_or(0) + day * (days[earlier + i] + midnights_);
      // With no date, only a great step back shows that midnight has passed.
      if (before && date.empty() && time <= *before - day / 2) {
        time += day;
        ++midnights_;
      }
      before = time;
    }
  }
}

std::vector<double> Timestamps::take() {
  if (times_.empty()) return {};
  const double ticks_per_second = std::pow(10, tick_digits_);
  for (std::size_t i = 0; i < ticks_.size(); ++i) times_[i] += ticks_[i] / ticks_per_second;
  if (are_clock_readings()) apply_stretches();
  const bool starts_early = last_time_ && times_.front() < *last_time_;
  if (const auto fallen = starts_early ? times_.begin() : std::ranges::is_sorted_until(times_);
      fallen != times_.end()) {
    table_.refuse_sample(fallen - times_.begin(),
                         "its time is earlier than that of the line before; sort the rows, or give --rate");
  }
  last_time_ = times_.back();
  stretches_.clear();
  ticks_.clear();
  return std::exchange(times_, {});
}

}  // namespace tessera::io

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/recordings/logger_table.hpp"

namespace tessera::io {

/// A table's times: numbers, or clock readings, which may have a date, AM or PM, and an offset from UTC.
class Timestamps {
 public:
  explicit Timestamps(const LoggerTable& table) : table_(table) {}

  /// Takes the next sample's. `date` is the cell of a column of dates, or empty. Errors do not name the place.
  void add(std::string_view date, const std::string& cell);

  /// Whether `take` gives seconds. Numbers keep their unit.
  [[nodiscard]] bool are_clock_readings() const { return are_clock_readings_; }
  /// Those of the table's present piece, from an origin that all pieces share. Refuses dates that it cannot read, and
  /// times that fall.
  [[nodiscard]] std::vector<double> take();

 private:
  /// Consecutive samples with the same text around their clock readings, which is parsed once.
  struct Stretch {
    std::size_t first;
    std::string column;
    std::string before;
    std::string after;
  };

  void add_reading(std::string_view date, std::string_view cell);
  void apply_stretches();
  [[nodiscard]] std::vector<double> days_of(const std::vector<std::string>& dates, std::size_t earlier) const;

  const LoggerTable& table_;
  std::vector<double> times_;
  std::vector<Stretch> stretches_;
  std::vector<double> ticks_;  ///< the fourth part of HH:MM:SS:mmm, whose unit the longest one shows
  std::size_t tick_digits_ = 0;
  bool are_clock_readings_ = false;

  // What the earlier pieces showed.
  std::optional<double> last_time_;
  std::optional<std::string> first_zone_;
  std::vector<std::string> dates_;  ///< each once
  double midnights_ = 0;
};

}  // namespace tessera::io

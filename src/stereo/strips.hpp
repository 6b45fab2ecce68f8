#pragma once

#include <algorithm>

#include "base/image.hpp"
#include "stereo/settings.hpp"

namespace tessera::stereo {

/// The rows [first, end) whose disparities are found together, and the rows [top, bottom) that their paths cross.
struct StripRows {
  int top;
  int first;
  int end;
  int bottom;
};

/// SGM's result depends on its strips, so nothing here may depend on the machine.
class Strips {
 public:
  static constexpr int overlap_rows = 32;

  Strips(ImageSize size, const Settings& settings) : image_rows_(static_cast<int>(size.rows)) {
    constexpr Index costs_per_strip = Index{1} << 27;
    const Index fitting = std::max<Index>(16, costs_per_strip / (size.columns * round_up(settings.search.count, 64)));
    const Index even = divide_up(size.rows, divide_up(size.rows, fitting));
    rows_ = static_cast<int>(settings.strip_rows > 0 ? std::min(settings.strip_rows, size.rows) : even);
  }

  [[nodiscard]] int count() const { return static_cast<int>(divide_up(image_rows_, rows_)); }
  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int max_crossed_rows() const { return std::min(image_rows_, rows_ + 2 * overlap_rows); }

  StripRows operator[](int strip) const {
    const int first = strip * rows_;
    const int end = std::min(image_rows_, first + rows_);
    return {std::max(0, first - overlap_rows), first, end, std::min(image_rows_, end + overlap_rows)};
  }

 private:
  int image_rows_;
  int rows_;
};

}  // namespace tessera::stereo

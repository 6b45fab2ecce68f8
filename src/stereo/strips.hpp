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

  bool operator==(const StripRows&) const = default;
};

/// SGM's result depends on its strips, so nothing here may depend on the machine.
class Strips {
 public:
  static constexpr int overlap_rows = 32;

  Strips(ImageSize size, const Settings& settings) : image_rows_(static_cast<int>(size.rows)), end_row_(image_rows_) {
    constexpr Index costs_per_strip = Index{1} << 27;
    const Index fitting = std::max<Index>(16, costs_per_strip / (size.columns * round_up(settings.search.count, 64)));
    const Index even = divide_up(size.rows, divide_up(size.rows, fitting));
    rows_ = static_cast<int>(settings.strip_rows > 0 ? std::min(settings.strip_rows, size.rows) : even);
  }

  /// Only those that make up the rows [first, end) of `part`, in an image that is cropped to its rows [top, bottom).
  [[nodiscard]] Strips within(StripRows part) const {
    auto some = *this;
    some.image_rows_ = part.bottom - part.top;
    some.first_row_ = part.first - part.top;
    some.end_row_ = part.end - part.top;
    return some;
  }

  [[nodiscard]] int count() const { return static_cast<int>(divide_up(end_row_ - first_row_, rows_)); }
  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int max_crossed_rows() const { return std::min(image_rows_, rows_ + 2 * overlap_rows); }

  StripRows operator[](int strip) const {
    const int first = first_row_ + strip * rows_;
    const int end = std::min(end_row_, first + rows_);
    return {std::max(0, first - overlap_rows), first, end, std::min(image_rows_, end + overlap_rows)};
  }

 private:
  int image_rows_;
  int first_row_ = 0;
  int end_row_;
  int rows_;
};

}  // namespace tessera::stereo

#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "io/export/quicklooks.hpp"

namespace tessera::io {

struct Series {
  enum class Style { line, dashed, points, mark, bars };

  std::string label;
  std::vector<double> x;  ///< none where the chart has `categories`
  std::vector<double> y;  ///< NaN breaks a line
  Style style = Style::line;
};

struct Chart {
  std::string title;
  std::string x_title;
  std::string y_title;
  std::vector<Series> series{};
  std::vector<std::string> categories{};
  bool is_logarithmic = false;
};

/// A box, and points, in the pixels of the image before it was reduced; its top-left corner is (0, 0).
struct Outline {
  std::string label;
  std::array<double, 4> box;
  std::vector<double> points{};
  Index colour = 0;
};

struct Quicklook {
  std::string caption;
  Image image;
  std::optional<ValueRange> range{};  ///< of a map in colours
  ImageSize full_size{};
  std::vector<Outline> outlines{};
};

/// A page that needs no network. Whatever it is given stays text. It leaves out what would take it past 10 MB, and says
/// so.
class Page {
 public:
  explicit Page(std::string title);

  void add_heading(const std::string& text);
  void add_text(const std::string& text);
  /// With `is_shaded`, the numbers of each row are shaded by their share of it.
  void add_table(const std::vector<std::string>& columns, const std::vector<std::vector<std::string>>& rows,
                 bool is_shaded = false);
  /// Long series are thinned, keeping their peaks.
  void add(const Chart& chart);
  void add(const Quicklook& quicklook);

  [[nodiscard]] std::string html() const;

 private:
  void add_block(const std::string& json);

  std::string title_;
  std::string blocks_;
  Index left_out_ = 0;
};

}  // namespace tessera::io

#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "io/export/drawing.hpp"

namespace tessera::io {

struct Series {
  enum class Style { line, dashed, points, mark, bars };

  std::string label;
  std::vector<double> x;  ///< none where the chart has `categories`
  std::vector<double> y;  ///< NaN breaks a line
  Style style = Style::line;
  Index colour = -1;  ///< of the palette; by default that of its position
};

struct Chart {
  std::string title;
  std::string x_title;
  std::string y_title;
  std::vector<Series> series{};
  std::vector<std::string> categories{};
  bool is_logarithmic = false;
  std::string subtitle{};
  std::optional<std::pair<double, double>> range{};  ///< of y
  bool has_logarithmic_y = false;                    ///< `is_logarithmic` is for both axes
  bool is_stacked = false;
  bool is_small = false;
};

/// A name or a figure, with what is said of it.
struct Fact {
  std::string label;
  std::string value{};
  Index colour = -1;  ///< of the palette, for a swatch
};

struct Quicklook {
  std::string caption;
  Image image;                        ///< 8-bit RGB
  std::optional<ValueRange> range{};  ///< of a map in the scale's colours
  ImageSize full_size{};
  std::vector<Outline> outlines{};
  std::string units{};
  std::vector<Fact> legend{};  ///< of a map in the palette's colours
  bool is_small = false;
};

/// A page that needs no network. Whatever it is given stays text. It leaves out what would take it past 10 MB, and says
/// so.
class Page {
 public:
  Page(std::string title, std::string subtitle) : title_(std::move(title)), subtitle_(std::move(subtitle)) {}

  void add_heading(const std::string& text, const std::string& note = "");
  void add_text(const std::string& text);
  void add_warning(const std::string& text);
  /// Large, side by side.
  void add_key_figures(const std::vector<Fact>& figures);
  /// Folded away under its heading.
  void add_details(const std::string& heading, const std::vector<Fact>& facts);
  /// A table with a bar for each row, whose length is its share, from 0 to 1.
  void add_shares(const std::vector<std::string>& columns, const std::vector<std::vector<std::string>>& rows,
                  const std::vector<double>& shares, const std::vector<Index>& colours);
  /// With `is_shaded`, the numbers of each row are shaded by their share of it.
  void add_table(const std::vector<std::string>& columns, const std::vector<std::vector<std::string>>& rows,
                 bool is_shaded = false);
  /// Long series are thinned, keeping their peaks.
  void add(const Chart& chart);
  void add(const Quicklook& quicklook);
  /// One of many alike, such as a scene of a campaign.
  void add_card(const std::string& title, const std::vector<Quicklook>& quicklooks, const std::vector<Fact>& facts);

  [[nodiscard]] std::string html() const;

 private:
  void add_block(const std::string& json);

  std::string title_;
  std::string subtitle_;
  std::string blocks_;
  Index left_out_ = 0;
};

/// For a reader: whole, or to four digits.
std::string shown_number(double value);

}  // namespace tessera::io

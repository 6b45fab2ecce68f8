#include "io/export/drawing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstring>

#include "base/resample.hpp"

namespace tessera::io {
namespace {

constexpr Index glyph_rows = 7;
constexpr Index glyph_step = 6;
/// Each character, then its rows of five pixels as digits of base 32. The last stands for all others.
constexpr std::string_view glyphs =
    "0ehjlphe14c4444e2eh1248v3u11e11u426aiv225vgu11he6egguhhe7v1244448ehhehhe9ehhf11eAehhvhhhBuhhuhhuCfgggggfDuhhhhhu"
    "EvgguggvFvggugggGfggjhhfHhhhvhhhIe44444eJ11111heKhikokihLggggggvMhrllhhhNhppljjhOehhhhhePuhhugggQehhhlidRuhhukih"
    "Sfgge11uTv444444UhhhhhheVhhhhaa4WhhhllrhXhha4ahhYhha4444Zv1248gv.0000044:0440440-000e000_000000v/11248gg+044v440"
    " 0000000?eh12404";

/// The width of a line, and of a glyph's pixel.
Index stroke_of(const Image& image) { return 1 + std::max(image.layout.size.rows, image.layout.size.columns) / 700; }

/// A damaged result may hold any number.
Index pixel_at(double place) {
  return std::isnan(place) ? -max_image_side
                           : std::llround(std::clamp<double>(place, -max_image_side, 2 * max_image_side));
}

void fill_box(Image& image, Index left, Index top, Index right, Index bottom, Colour colour) {
  for (Index y = std::max<Index>(top, 0); y < std::min(bottom, image.layout.size.rows); ++y) {
    for (Index x = std::max<Index>(left, 0); x < std::min(right, image.layout.size.columns); ++x)
      std::memcpy(image.row(y) + 3 * x, colour.data(), 3);
  }
}

ImageSize label_size(const Image& image, std::string_view text) {
  return {(glyph_rows + 4) * stroke_of(image), (glyph_step * std::ssize(text) + 3) * stroke_of(image)};
}

/// Capitals on a box of that colour.
void draw_label(Image& image, Index left, Index top, std::string_view text, Colour background) {
  const Index dot = stroke_of(image);
  const auto size = label_size(image, text);
  const auto ink = background[1] > 160 || background[0] > 235 ? Colour{} : Colour{255, 255, 255};
  fill_box(image, left, top, left + size.columns, top + size.rows, background);
  for (const unsigned char letter : text) {
    auto glyph = glyphs;
    while (glyph.size() > glyph_rows + 1 && glyph.front() != std::toupper(letter)) glyph.remove_prefix(glyph_rows + 1);
    for (Index row = 0; row < glyph_rows; ++row) {
      const int bits = glyph[row + 1] <= '9' ? glyph[row + 1] - '0' : glyph[row + 1] - 'a' + 10;
      for (Index column = 0; column < 5; ++column) {
        const Index x = left + (column + 2) * dot;
        const Index y = top + (row + 2) * dot;
        if ((bits >> (4 - column) & 1) != 0) fill_box(image, x, y, x + dot, y + dot, ink);
      }
    }
    left += glyph_step * dot;
  }
}

}  // namespace

Image to_rgb(const Image& image) {
  const auto [size, channels, type] = image.layout;
  if (channels == 3 && type == SampleType::uint8) return image;
  // As one grey image that is as wide as all channels together.
  std::vector<std::uint8_t> levels(size.pixels() * channels);
  to_grey({{{size.rows, size.columns * channels}, 1, type}, image.bytes}, full_scale(image), levels);
  Image rgb{{size, 3}, {}};
  rgb.allocate();
  for (Index i = 0; i < 3 * size.pixels(); ++i) rgb.bytes[i] = std::byte{levels[channels == 3 ? i : i / 3]};
  return rgb;
}

Image resized(const Image& rgb, ImageSize size) {
  if (size == rgb.layout.size) return rgb;
  Image result{{size, 3}, {}};
  result.allocate();
  std::vector<std::uint8_t> plane(rgb.layout.size.pixels());
  for (int channel = 0; channel < 3; ++channel) {
    for (Index i = 0; i < std::ssize(plane); ++i) plane[i] = rgb.samples<std::uint8_t>()[3 * i + channel];
    const auto levels = resize(plane, rgb.layout.size, size);
    for (Index i = 0; i < size.pixels(); ++i) result.bytes[3 * i + channel] = std::byte{levels[i]};
  }
  return result;
}

ImageSize fitted(ImageSize size, ImageSize bounds) {
  if (size.rows <= bounds.rows && size.columns <= bounds.columns) return size;
  return {std::min(bounds.rows, divide_up(size.rows * bounds.columns, size.columns)),
          std::min(bounds.columns, divide_up(size.columns * bounds.rows, size.rows))};
}

Image letterboxed(const Image& rgb, ImageSize size) {
  auto inner = resized(rgb, fitted(rgb.layout.size, size));
  const auto [rows, columns] = inner.layout.size;
  Image result{{size, 3}, {}};
  result.allocate();
  for (Index y = 0; y < rows; ++y)
    std::memcpy(result.row(y + (size.rows - rows) / 2) + (size.columns - columns) / 2 * 3, inner.row(y), 3 * columns);
  return result;
}

void draw_outline(Image& rgb, const Outline& outline) {
  const Index dot = stroke_of(rgb);
  const auto colour = palette_colour(outline.colour);
  const Index left = pixel_at(outline.box[0]);
  const Index top = pixel_at(outline.box[1]);
  const Index right = pixel_at(outline.box[2]);
  const Index bottom = pixel_at(outline.box[3]);
  // The lines cover the box's outermost pixels, and grow outwards.
  fill_box(rgb, left - dot, top - dot, right + dot, top + 1, colour);
  fill_box(rgb, left - dot, bottom - 1, right + dot, bottom + dot, colour);
  fill_box(rgb, left - dot, top, left + 1, bottom, colour);
  fill_box(rgb, right - 1, top, right + dot, bottom, colour);
  if (!outline.label.empty()) {
    const auto size = label_size(rgb, outline.label);
    draw_label(rgb, std::max<Index>(0, std::min(left - dot, rgb.layout.size.columns - size.columns)),
               std::max<Index>(0, top - size.rows), outline.label, colour);
  }
  const double radius = std::clamp(static_cast<double>(right - left) / 120, 0.5, 3.0 * static_cast<double>(dot));
  for (std::size_t i = 0; i + 1 < outline.points.size(); i += 2) {
    const double x = outline.points[i];
    const double y = outline.points[i + 1];
    fill_box(rgb, pixel_at(x - radius), pixel_at(y - radius), pixel_at(x + radius), pixel_at(y + radius),
             {61, 255, 110});
  }
}

void draw_colour_bar(Image& rgb, ValueRange range, const std::string& units) {
  const auto low = fmt::format("{:.3g}", range.min);
  const auto high = fmt::format("{:.3g}{}", range.max, units.empty() || units == "1" ? "" : " " + units);
  const auto [height, start] = label_size(rgb, low);
  const Index length = 100 * stroke_of(rgb);
  const Index top = rgb.layout.size.rows - height;
  if (top < 4 * height || start + length + label_size(rgb, high).columns > rgb.layout.size.columns) return;
  draw_label(rgb, 0, top, low, {});
  for (Index x = 0; x < length; ++x)
    fill_box(rgb, start + x, top, start + x + 1, top + height,
             scale_colour(static_cast<float>(x) / static_cast<float>(length - 1)));
  draw_label(rgb, start + length, top, high, {});
}

}  // namespace tessera::io

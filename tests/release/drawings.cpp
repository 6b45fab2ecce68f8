#include "tests/release/drawings.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numbers>
#include <random>

#include "tests/support/images.hpp"

namespace tessera::test {
namespace {

constexpr Index side = 96;
constexpr ImageSize size{side, side};

/// A filter that rewards texture inside a margin of cells, and punishes it on the margin.
std::string texture_filter(int cells, int margin) {
  std::string weights;
  for (int cell = 0; cell < cells * cells; ++cell) {
    const auto is_inside = [&](int place) { return place >= margin && place < cells - margin; };
    const double weight = is_inside(cell / cells) && is_inside(cell % cells) ? 0.02 : -0.01;
    for (int feature = 0; feature < 32; ++feature) weights += fmt::format("{} ", feature < 18 ? weight : 0);
  }
  return fmt::format("<_><rows>{}</rows><cols>{}</cols><data>{}</data></_>", cells, cells * 32, weights);
}

}  // namespace

std::vector<std::array<double, 3>> cartoon_points(double smile, double gape) {
  std::vector<std::array<double, 3>> points;
  // From the left end of an ellipse, over its top, in steps of `turn` half circles.
  const auto arc = [&](int count, double first, double turn, double x, double y, double wide, double high) {
    for (int i = 0; i < count; ++i) {
      const double angle = (first + i * turn) * std::numbers::pi;
      const double across = x - wide * std::cos(angle);
      points.push_back({across, y - high * std::sin(angle), across * across});
    }
  };
  arc(17, 0, 1. / 16, 0, -0.3, 1, -1.4);
  for (const double x : {-0.45, 0.45}) arc(5, 0, 0.25, x, -0.55, 0.3, 0.12);
  for (const double y : {-0.3, -0.17, -0.04, 0.1}) points.push_back({0, y, -0.3 - y});
  arc(5, 0, 0.25, 0, 0.2, 0.2, -0.06);
  for (const double x : {-0.45, 0.45}) arc(6, 0, 1. / 3, x, -0.3, 0.18, 0.08);
  arc(12, 0, 1. / 6, 0, 0.62, 0.4, 0.1 + 0.1 * gape);
  for (const double first : {0.25, 1.25}) arc(3, first, 0.25, 0, 0.62, 0.25, 0.02 + 0.1 * gape);
  for (int lip = 48; lip < 66; ++lip) points[lip][1] -= 1.5 * smile * points[lip][0] * points[lip][0];
  return points;
}

Drawing draw_face(unsigned seed, bool smiles) {
  std::mt19937 random(seed);
  const auto between = [&](double least, double most) { return std::uniform_real_distribution(least, most)(random); };
  auto points = cartoon_points(smiles ? between(0.7, 1) : between(0, 0.2), between(0, 1));
  const double radius = between(24, 30);
  const double roll = between(-0.15, 0.15);
  const double yaw = between(-0.15, 0.15);
  std::string labels = "version: 1\nn_points: 66\n{\n";
  for (auto& [x, y, z] : points) {
    const double across = x + yaw * z;
    x = 48 + radius * (across - roll * y);
    y = 42 + radius * (y + roll * across);
    labels += fmt::format("{:.2f} {:.2f}\n", x + 1, y + 1);
  }
  std::vector<std::uint8_t> levels(size.pixels());
  for (auto& level : levels) level = 180 + random() % 8;
  for (int first = 0; const int end : {17, 22, 27, 31, 36, 42, 48, 60, 66}) {
    const bool is_ring = first >= 36;
    for (int point = first; point < (is_ring ? end : end - 1); ++point) {
      const auto& from = points[point];
      const auto& to = points[point + 1 < end ? point + 1 : first];
      for (int step = 0; step < 16; ++step) {
        const auto along = [&](int axis) { return std::lround(std::lerp(from[axis], to[axis], step / 16.)); };
        levels.at(along(1) * side + along(0)) = 30;
      }
    }
    first = end;
  }
  return {grey_image(size, levels), labels + "}\n"};
}

Drawing draw_tile(unsigned seed) {
  constexpr Index tile = 32;
  std::mt19937 random(seed);
  const auto left = static_cast<Index>(16 + random() % tile);
  const auto top = static_cast<Index>(16 + random() % tile);
  std::vector<std::uint8_t> levels(size.pixels(), 128);
  for (Index i = 0; i < tile * tile; ++i) levels[(top + i / tile) * side + left + i % tile] = random() % 256;
  return {grey_image(size, levels),
          fmt::format("<annotation><object><name>tile</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax>"
                      "<ymax>{}</ymax></bndbox></object></annotation>\n",
                      left - 7, top - 7, left + tile + 8, top + tile + 8)};
}

std::string tile_model() {
  return fmt::format(R"(<opencv_storage>
<SBin>8</SBin><NumComponents>1</NumComponents><NumFeatures>32</NumFeatures><Interval>3</Interval>
<MaxSizeX>6</MaxSizeX><MaxSizeY>6</MaxSizeY><ScoreThreshold>0</ScoreThreshold><Bias>-1</Bias>
<LocationWeight><_>0 0 0</_></LocationWeight><RootFilters>{}</RootFilters>
<NumParts>1</NumParts><PartFilters>{}</PartFilters><Anchor><_>4 4</_></Anchor>
<Deformation><_>0.1 0 0.1 0</_></Deformation>
</opencv_storage>
)",
                     texture_filter(6, 1), texture_filter(4, 0));
}

}  // namespace tessera::test

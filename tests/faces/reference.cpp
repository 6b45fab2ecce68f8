#include "tests/faces/reference.hpp"

#include <algorithm>
#include <numeric>

#include "faces/kernels/formulas.hpp"

namespace tessera::faces::reference {
namespace {

template <class ValueAt>
double interpolated(double x, double y, const ValueAt& value_at) {
  const auto left = static_cast<int>(std::floor(x));
  const auto top = static_cast<int>(std::floor(y));
  const auto along = [&](int row) { return std::lerp(value_at(left, row), value_at(left + 1, row), x - left); };
  return std::lerp(along(top), along(top + 1), y - top);
}

double triangle(double distance) { return std::max(0.0, 1 - std::abs(distance)); }

void normalise(std::vector<double>& values, double floor) {
  const double length = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), floor));
  for (double& value : values) value /= length;
}

}  // namespace

Hog::Hog(const GreyImage& image, const Frame& frame, const Registration& registration)
    : nodes_(registration.nodes()), cells_(static_cast<std::size_t>(nodes_) * nodes_ * bins) {
  const auto pixel = [&](int x, int y) -> double {
    return image.pixels[std::clamp<Index>(y, 0, image.size.rows - 1) * image.size.columns +
                        std::clamp<Index>(x, 0, image.size.columns - 1)];
  };
  const auto registered = [&](int column, int row) {
    const double step = std::exp(double{frame.log_size}) / registration.face_px;
    const double x = (column - (registration.side_px - 1) / 2.0) * step;
    const double y = (row - (registration.side_px - 1) / 2.0) * step;
    const double roll = frame.roll;
    return interpolated(frame.centre.x + x * std::cos(roll) - y * std::sin(roll),
                        frame.centre.y + x * std::sin(roll) + y * std::cos(roll), pixel);
  };
  for (int y = 1; y < registration.side_px - 1; ++y) {
    for (int x = 1; x < registration.side_px - 1; ++x) {
      const double across = registered(x + 1, y) - registered(x - 1, y);
      const double down = registered(x, y + 1) - registered(x, y - 1);
      const double angle = std::atan2(down, across) / std::numbers::pi * bins;
      for (int node = 0; node < nodes_ * nodes_; ++node) {
        const int row = node / nodes_;
        const double share = triangle((y - row * 2.5) / 5) * triangle((x - node % nodes_ * 2.5) / 5);
        for (int bin = 0; share > 0 && bin < bins; ++bin)
          cells_[node * bins + bin] += std::hypot(across, down) * share * triangle(std::remainder(angle - bin, bins));
      }
    }
  }
}

std::vector<double> Hog::block(int y, int x) const {
  const auto inside = [&](int row, int column) { return row >= 0 && column >= 0 && row < nodes_ && column < nodes_; };
  std::vector<double> features;
  for (const int row : {y - 1, y + 1}) {
    for (int bin = 0; bin < bins; ++bin) {
      for (const int column : {x - 1, x + 1})
        features.push_back(inside(y, x) && inside(row, column) ? cells_[(row * nodes_ + column) * bins + bin] : 0);
    }
  }
  normalise(features, block_energy_floor);
  for (double& feature : features) feature = std::min(feature, 0.2);
  normalise(features, clipped_energy_floor);
  return features;
}

std::vector<double> Hog::patch(Node node) const {
  std::vector<double> features;
  for (int y = -patch_reach; y <= patch_reach; y += patch_step) {
    for (int x = -patch_reach; x <= patch_reach; x += patch_step)
      std::ranges::copy(block(node.y + y, node.x + x), std::back_inserter(features));
  }
  return features;
}

std::vector<double> window(const Hog& hog, const Registration& registration, std::span<const float> expert,
                           Point point) {
  const auto probability = [&](int x, int y) {
    const auto patch = hog.patch({x, y});
    return 1 / (1 + std::exp(-std::inner_product(patch.begin(), patch.end(), expert.begin(), double{expert.back()})));
  };
  const auto middle = registration.to_lattice(point);
  std::vector<double> cells;
  for (int y = 0; y < window_side; ++y) {
    for (int x = 0; x < window_side; ++x)
      cells.push_back(interpolated(middle.x + x - 3.5, middle.y + y - 3.5, probability));
  }
  const double sum = std::accumulate(cells.begin(), cells.end(), double{window_floor});
  for (double& cell : cells) cell /= sum;
  return cells;
}

}  // namespace tessera::faces::reference

#include "base/resample.hpp"

#include <algorithm>
#include <cmath>

namespace tessera {
namespace {

/// The input samples that make one output sample.
struct Footprint {
  Footprint(Index output, Index from, Index to) {
    const double step = static_cast<double>(from) / static_cast<double>(to);
    const double centre = (static_cast<double>(output) + 0.5) * step - 0.5;
    const double reach = std::max(1.0, step);
    first = std::max<Index>(0, static_cast<Index>(std::floor(centre - reach)) + 1);
    float total = 0;
    for (Index i = first; i < from && static_cast<double>(i) < centre + reach; ++i) {
      total += weights.emplace_back(static_cast<float>(reach - std::abs(static_cast<double>(i) - centre)));
    }
    for (float& weight : weights) weight /= total;
  }

  Index first;
  std::vector<float> weights;
};

}  // namespace

std::vector<std::uint8_t> resize(std::span<const std::uint8_t> grey, ImageSize from, ImageSize to) {
  if (from == to) return {grey.begin(), grey.end()};
  std::vector<Footprint> across;
  across.reserve(to.columns);
  for (Index x = 0; x < to.columns; ++x) across.emplace_back(x, from.columns, to.columns);
  std::vector<std::uint8_t> resized(to.pixels());
  std::vector<float> line(from.columns);
  for (Index y = 0; y < to.rows; ++y) {
    std::ranges::fill(line, 0);
    const Footprint down(y, from.rows, to.rows);
    const std::uint8_t* row = &grey[down.first * from.columns];
    for (const float weight : down.weights) {
      for (Index x = 0; x < from.columns; ++x) line[x] += weight * static_cast<float>(row[x]);
      row += from.columns;
    }
    for (Index x = 0; x < to.columns; ++x) {
      float sum = 0.5F;
      for (std::size_t i = 0; i < across[x].weights.size(); ++i)
        sum += across[x].weights[i] * line[across[x].first + i];
      resized[y * to.columns + x] = static_cast<std::uint8_t>(sum);
    }
  }
  return resized;
}

}  // namespace tessera

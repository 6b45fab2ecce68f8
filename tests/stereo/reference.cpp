#include "tests/stereo/reference.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <tuple>
#include <utility>

namespace tessera::test::reference {
namespace {

using stereo::Settings;
using Costs = std::vector<int>;  // one for each disparity

/// An image whose coordinates are clamped.
template <class T>
struct Grid {
  Grid(ImageSize size, std::vector<T> given = {})
      : rows(static_cast<int>(size.rows)), columns(static_cast<int>(size.columns)), values(std::move(given)) {
    values.resize(size.pixels());
  }
  [[nodiscard]] int place(int y, int x) const {
    return std::clamp(y, 0, rows - 1) * columns + std::clamp(x, 0, columns - 1);
  }
  T& operator()(int y, int x) { return values[place(y, x)]; }
  const T& operator()(int y, int x) const { return values[place(y, x)]; }
  [[nodiscard]] bool holds(int y, int x) const { return y >= 0 && y < rows && x >= 0 && x < columns; }
  [[nodiscard]] ImageSize size() const { return {rows, columns}; }
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (int pixel = 0; pixel < rows * columns; ++pixel) visit(pixel / columns, pixel % columns);
  }

  int rows;
  int columns;
  std::vector<T> values;
};

using Grey = Grid<std::uint8_t>;
/// In sixteenths of a pixel above the first disparity.
using Levels = Grid<std::optional<int>>;

struct Winner {
  int cost = 0;
  int candidate = -1;
};

Grid<std::uint64_t> census(const Grey& image, stereo::Pattern pattern) {
  Grid<std::uint64_t> bits(image.size());
  image.for_each([&](int y, int x) {
    for (int offset = 0; offset < 49; ++offset) {
      const int dy = offset / 7 - 3;
      const int dx = offset % 7 - 3;
      if (pattern == stereo::Pattern::checker24 && (dy + dx) % 2 != 0) continue;
      if (pattern == stereo::Pattern::grid16 && (dy * dx) % 2 == 0) continue;
      if (image(y + dy, x + dx) < image(y, x)) bits(y, x) |= std::uint64_t{1} << offset;
    }
  });
  return bits;
}

Grid<Costs> box_costs(const Grey& left, const Grey& right, const Settings& settings) {
  const auto& search = settings.search;
  const auto pattern = search.pattern;
  const bool is_sgm = settings.method == stereo::Method::sgm;
  const int weight = pattern == stereo::Pattern::checker24 ? 2 : pattern == stereo::Pattern::grid16 ? 3 : 1;
  const auto left_bits = census(left, pattern);
  const auto right_bits = census(right, pattern);
  Grid<Costs> own(left.size());
  left.for_each([&](int y, int x) {
    for (int d = search.first; d < search.first + search.count; ++d) {
      const int distance = std::min(search.clip, std::popcount(left_bits(y, x) ^ right_bits(y, x - d)));
      own(y, x).push_back(is_sgm ? weight * distance + std::min(7, std::abs(left(y, x) - right(y, x - d))) : distance);
    }
  });
  const int area = search.window * search.window;
  Grid<Costs> boxes(left.size());
  left.for_each([&](int y, int x) {
    auto& sums = boxes(y, x) = Costs(search.count);
    for (int offset = 0; offset < area; ++offset) {
      const auto& added =
          own(y + offset / search.window - search.window / 2, x + offset % search.window - search.window / 2);
      for (int d = 0; d < search.count; ++d) sums[d] += added[d];
    }
    for (int& sum : sums) sum = is_sgm ? sum * ((65536 + area - 1) / area) / 65536 : sum;
  });
  return boxes;
}

/// Hirschmueller's recurrence.
Costs step_along(const Costs& own, const Costs& before, int grey_step, const stereo::Smoothing& smoothing) {
  const int p1 = smoothing.p1 * 24 / (24 + grey_step);
  const int p2 = std::max(p1, smoothing.p2 * 8 / (8 + grey_step));
  const int minimum = std::ranges::min(before);
  Costs along = own;
  for (std::size_t d = 0; d < own.size(); ++d) {
    int cheapest = std::min(before[d], minimum + p2);
    if (d > 0) cheapest = std::min(cheapest, before[d - 1] + p1);
    if (d + 1 < own.size()) cheapest = std::min(cheapest, before[d + 1] + p1);
    along[d] += cheapest - minimum;
  }
  return along;
}

Grid<Costs> sum_of_paths(const Grid<Costs>& costs, const Grey& left, const Settings& settings) {
  constexpr std::array<std::array<int, 2>, 8> directions = {
      {{0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {1, -1}, {-1, 1}, {-1, -1}}};
  const int strip_rows = settings.strip_rows > 0 ? static_cast<int>(settings.strip_rows) : left.rows;
  Grid<Costs> sums(left.size(), std::vector(left.values.size(), Costs(settings.search.count)));
  for (int first = 0; first < left.rows; first += strip_rows) {
    const int top = std::max(0, first - 32);
    const int bottom = std::min(left.rows, first + strip_rows + 32);
    for (const auto& [dy, dx] : std::span(directions).first(settings.smoothing.paths)) {
      Grid<Costs> along(left.size());
      for (int pixel = 0; pixel < (bottom - top) * left.columns; ++pixel) {
        const int y = dy < 0 ? bottom - 1 - pixel / left.columns : top + pixel / left.columns;
        const int x = dx < 0 ? left.columns - 1 - pixel % left.columns : pixel % left.columns;
        const bool starts = y - dy < top || y - dy >= bottom || !left.holds(y, x - dx);
        along(y, x) = starts ? costs(y, x)
                             : step_along(costs(y, x), along(y - dy, x - dx),
                                          std::abs(left(y, x) - left(y - dy, x - dx)), settings.smoothing);
        if (y < first || y >= first + strip_rows) continue;
        std::ranges::transform(sums(y, x), along(y, x), sums(y, x).begin(), std::plus{});
      }
    }
  }
  return sums;
}

std::pair<Grid<Winner>, Levels> choose(const Grid<Costs>& costs, const Settings& settings) {
  Grid<Winner> winners(costs.size());
  Levels levels(costs.size());
  costs.for_each([&](int y, int x) {
    const auto competes = [&](int d) {
      return d >= 0 && d < settings.search.count &&
             (settings.method == stereo::Method::sgm || costs.holds(y, x - settings.search.first - d));
    };
    const auto& sums = costs(y, x);
    auto& [cost, best] = winners(y, x);
    for (int d = 0; d < settings.search.count; ++d) {
      if (competes(d) && (best < 0 || sums[d] < cost)) winners(y, x) = {sums[d], d};
    }
    if (best < 0) return;
    levels(y, x) = 16 * best;
    if (!settings.refinement.subpixel || !competes(best - 1) || !competes(best + 1)) return;
    const double vertex = 8.0 * (sums[best - 1] - sums[best + 1]) / (sums[best - 1] - 2 * cost + sums[best + 1]);
    *levels(y, x) += std::max(-7, static_cast<int>(std::floor(vertex + 0.5)));
  });
  return {winners, levels};
}

void check_left_right(const Grid<Winner>& winners, int min_disparity, Levels& levels) {
  winners.for_each([&](int y, int x) {
    const auto [cost, candidate] = winners(y, x);
    bool holds = winners.holds(y, x - min_disparity - candidate);
    for (int other = 0; other < winners.columns; ++other) {
      const auto& rival = winners(y, other);
      if (rival.candidate < 0 || other - rival.candidate != x - candidate) continue;
      holds = holds && std::tie(cost, candidate) <= std::tie(rival.cost, rival.candidate);
    }
    if (!holds) levels(y, x).reset();
  });
}

void remove_speckles(std::size_t min_pixels, Levels& levels) {
  Grid<char> seen(levels.size());
  levels.for_each([&](int seed_y, int seed_x) {
    if (!levels(seed_y, seed_x) || std::exchange(seen(seed_y, seed_x), 1) != 0) return;
    std::vector<std::pair<int, int>> patch = {{seed_y, seed_x}};
    for (std::size_t next = 0; next < patch.size(); ++next) {
      const auto [y, x] = patch[next];
      for (const auto& [v, u] : {std::pair{y - 1, x}, {y + 1, x}, {y, x - 1}, {y, x + 1}}) {
        if (!levels(v, u) || std::abs(*levels(v, u) - *levels(y, x)) > 32) continue;
        if (std::exchange(seen(v, u), 1) == 0) patch.emplace_back(v, u);
      }
    }
    if (patch.size() >= min_pixels) return;
    for (const auto& [y, x] : patch) levels(y, x).reset();
  });
}

Levels filled(const Levels& levels) {
  auto result = levels;
  levels.for_each([&](int y, int x) {
    for (const int step : {-1, 1}) {
      int end = x;
      while (levels.holds(y, end) && !levels(y, end)) end += step;
      if (levels(y, end)) result(y, x) = std::min(*levels(y, end), result(y, x).value_or(INT32_MAX));
    }
  });
  return result;
}

int confidence(const Levels& levels, const Grey& left, int y, int x) {
  if (!levels(y, x)) return 0;
  int agreeing = 0;
  int texture = 0;
  for (const int v : {y - 6, y - 3, y, y + 3, y + 6}) {
    for (const int u : {x - 6, x - 3, x, x + 3, x + 6}) {
      agreeing += levels(v, u) && std::abs(*levels(v, u) - *levels(y, x)) <= 16 + 16 * std::abs(v - y) / 3 ? 1 : 0;
      texture += std::min(8, std::abs(left(v, u + 1) - left(v, u - 1)));
    }
  }
  return std::max(1, 4 * agreeing * std::min(texture, 25) / 25);
}

Levels medians(const Levels& levels, const Grey& left) {
  auto result = levels;
  levels.for_each([&](int y, int x) {
    if (!levels(y, x)) return;
    std::vector<int> votes;
    for (const int dy : {-4, -1, 0, 1, 4}) {
      for (const int dx : {-4, -1, 0, 1, 4}) {
        const int weight = 32 - std::abs(left(y + dy, x + dx) - left(y, x));
        if (levels(y + dy, x + dx) && weight > 0) votes.insert(votes.end(), weight, *levels(y + dy, x + dx));
      }
    }
    const auto middle = votes.begin() + (std::ssize(votes) - 1) / 2;
    std::ranges::nth_element(votes, middle);
    result(y, x) = *middle;
  });
  return result;
}

}  // namespace

DisparityMap match(const GreyPair& pair, const Settings& settings) {
  const Grey left(pair.size, pair.left);
  auto costs = box_costs(left, Grey(pair.size, pair.right), settings);
  if (settings.method == stereo::Method::sgm) costs = sum_of_paths(costs, left, settings);
  auto [winners, chosen] = choose(costs, settings);
  auto levels = std::move(chosen);
  const auto& steps = settings.refinement;
  if (steps.left_right_check) check_left_right(winners, settings.search.first, levels);
  remove_speckles(steps.speckle_pixels, levels);
  DisparityMap map;
  for (const auto& level : levels.values) map.valid.push_back(level ? 1 : 0);
  levels.for_each([&](int y, int x) { map.confidence.push_back(confidence(levels, left, y, x)); });
  if (steps.fill) levels = filled(levels);
  if (steps.median) levels = medians(levels, left);
  for (const auto& level : levels.values)
    map.disparity.push_back(level ? settings.search.first + *level / 16.0 : no_disparity);
  return map;
}

}  // namespace tessera::test::reference

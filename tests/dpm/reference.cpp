#include "tests/dpm/reference.hpp"

#include <algorithm>
#include <cmath>

namespace tessera::reference {
namespace {

int rounded(double value) { return static_cast<int>(std::floor(value + 0.5)); }

/// Shrinks the rows, and gives them back as columns.
Grid shrink_and_turn(const Grid& image, int rows) {
  Grid turned(image.columns, rows, image.depth);
  const double step = static_cast<double>(image.rows) / rows;
  const double weight = static_cast<double>(rows) / image.rows;
  for (int j = 0; j < rows; ++j) {
    const double low = j * step;
    const double high = low + step;
    const auto add = [&](double y, double share) {
      for (int x = 0; x < image.columns; ++x) {
        for (int k = 0; k < image.depth; ++k) turned(x, j, k) += share * image(static_cast<int>(y), x, k);
      }
    };
    if (std::ceil(low) - low > 0.001) add(std::ceil(low) - 1, (std::ceil(low) - low) * weight);
    for (auto y = static_cast<int>(std::ceil(low)); y < std::floor(high); ++y) add(y, weight);
    if (high - std::floor(high) > 0.001) add(std::floor(high), (high - std::floor(high)) * weight);
  }
  return turned;
}

Grid histograms_of(const Grid& image, int side) {
  constexpr double u[] = {1, 0.9397, 0.7660, 0.5, 0.1736, -0.1736, -0.5, -0.7660, -0.9397};
  constexpr double v[] = {0, 0.3420, 0.6428, 0.8660, 0.9848, 0.9848, 0.8660, 0.6428, 0.3420};
  Grid cells(rounded(1.0 * image.rows / side), rounded(1.0 * image.columns / side), 18);
  for (int y = 1; y < cells.rows * side - 1; ++y) {
    for (int x = 1; x < cells.columns * side - 1; ++x) {
      const int row = std::min(y, image.rows - 2);
      const int column = std::min(x, image.columns - 2);
      double gx = 0;
      double gy = 0;
      for (int k = 0; k < 3; ++k) {
        const double dx = image(row, column + 1, k) - image(row, column - 1, k);
        const double dy = image(row + 1, column, k) - image(row - 1, column, k);
        if (dx * dx + dy * dy > gx * gx + gy * gy) std::tie(gx, gy) = std::pair(dx, dy);
      }
      int best = 0;
      for (int i = 1; i < 9; ++i)
        best = std::abs(u[i] * gx + v[i] * gy) > std::abs(u[best] * gx + v[best] * gy) ? i : best;
      const int bin = u[best] * gx + v[best] * gy >= 0 ? best : best + 9;
      const double at_y = (y + 0.5) / side - 0.5;
      const double at_x = (x + 0.5) / side - 0.5;
      for (int corner = 0; corner < 4; ++corner) {
        const int cy = static_cast<int>(std::floor(at_y)) + corner / 2;
        const int cx = static_cast<int>(std::floor(at_x)) + corner % 2;
        if (cells.holds(cy, cx))
          cells(cy, cx, bin) += (1 - std::abs(at_y - cy)) * (1 - std::abs(at_x - cx)) * std::hypot(gx, gy);
      }
    }
  }
  return cells;
}

Grid features_of(const Grid& image, int side) {
  const auto h = histograms_of(image, side);
  const auto norm = [&](int y, int x) {
    double energy = 0.0001;
    for (int corner = 0; corner < 4; ++corner) {
      for (int i = 0; i < 9; ++i)
        energy += std::pow(h(y + corner / 2, x + corner % 2, i) + h(y + corner / 2, x + corner % 2, i + 9), 2);
    }
    return 1 / std::sqrt(energy);
  };
  Grid features(std::max(h.rows - 2, 0), std::max(h.columns - 2, 0), dpm::cell_features);
  for (int y = 0; y < features.rows; ++y) {
    for (int x = 0; x < features.columns; ++x) {
      for (int t = 0; const double n : {norm(y + 1, x + 1), norm(y, x + 1), norm(y + 1, x), norm(y, x)}) {
        for (int i = 0; i < 18; ++i) {
          features(y, x, i) += 0.5 * std::min(h(y + 1, x + 1, i) * n, 0.2);
          features(y, x, 27 + t) += 0.2357 * std::min(h(y + 1, x + 1, i) * n, 0.2);
          if (i < 9) features(y, x, 18 + i) += 0.5 * std::min((h(y + 1, x + 1, i) + h(y + 1, x + 1, i + 9)) * n, 0.2);
        }
        ++t;
      }
    }
  }
  return features;
}

class Scoring {
 public:
  Scoring(const std::vector<Grid>& levels, const dpm::Model& model) : levels_(levels), model_(model) {
    for (const auto& filter : model.filters) {
      least_ = {std::min(least_.rows, filter.size.rows), std::min(least_.columns, filter.size.columns)};
    }
  }

  Grid rule_map(const dpm::Rule& rule, int level) {
    auto map = empty_map(level, rule.constant[std::min(level / model_.interval, 2)]);
    for (const auto& [symbol, anchor, deformation] : rule.terms) {
      const int below = level - anchor.octaves * model_.interval;
      if (below < 0) return empty_map(level, -INFINITY);
      const auto term = deformation ? deformed(symbol_map(symbol, below), *deformation) : symbol_map(symbol, below);
      const int k = 1 << anchor.octaves;
      for (int y = 0; y < map.rows; ++y) {
        for (int x = 0; x < map.columns; ++x) {
          const int row = k * y + anchor.y - (k - 1) * model_.padding.rows;
          const int column = k * x + anchor.x - (k - 1) * model_.padding.columns;
          map(y, x) += term.holds(row, column) ? term(row, column) : -INFINITY;
        }
      }
    }
    return map;
  }

 private:
  [[nodiscard]] dpm::Extent padded(int level) const {
    return {levels_[level].rows + 2 * model_.padding.rows + 2, levels_[level].columns + 2 * model_.padding.columns + 2};
  }

  [[nodiscard]] Grid empty_map(int level, double value) const {
    return {padded(level).rows - least_.rows + 1, padded(level).columns - least_.columns + 1, 1, value};
  }

  [[nodiscard]] Grid responses(const dpm::Filter& filter, int level) const {
    auto map = empty_map(level, -INFINITY);
    for (int y = 0; y + filter.size.rows <= padded(level).rows; ++y) {
      for (int x = 0; x + filter.size.columns <= padded(level).columns; ++x) {
        double sum = 0;
        for (int cell = 0; cell < filter.size.cells(); ++cell) {
          const int row = y + cell / filter.size.columns - model_.padding.rows - 1;
          const int column = x + cell % filter.size.columns - model_.padding.columns - 1;
          const float* weights = &filter.weights[cell * dpm::cell_features];
          if (!levels_[level].holds(row, column)) {
            sum += weights[31];
            continue;
          }
          for (int k = 0; k < dpm::cell_features; ++k) sum += weights[k] * levels_[level](row, column, k);
        }
        map(y, x) = sum;
      }
    }
    return map;
  }

  static Grid deformed(const Grid& map, const dpm::Deformation& cost) {
    Grid best(map.rows, map.columns, 1, -INFINITY);
    for (int y = 0; y < map.rows; ++y) {
      for (int x = 0; x < map.columns; ++x) {
        for (int dy = -4; dy <= 4; ++dy) {
          for (int dx = -4; dx <= 4; ++dx) {
            if (!map.holds(y - dy, x - dx)) continue;
            const double paid = 1.0 * cost.x.quadratic * dx * dx + cost.x.linear * 1.0 * dx +
                                1.0 * cost.y.quadratic * dy * dy + cost.y.linear * 1.0 * dy;
            best(y, x) = std::max(best(y, x), map(y - dy, x - dx) - paid);
          }
        }
      }
    }
    return best;
  }

  const Grid& symbol_map(int symbol, int level) {
    auto& map = maps_[{symbol, level}];
    if (map.depth > 0) return map;
    if (const auto filter = model_.symbols[symbol].filter) return map = responses(model_.filters[*filter], level);
    map = empty_map(level, -INFINITY);
    for (const auto& rule : model_.symbols[symbol].rules) {
      std::ranges::transform(map.values, rule_map(rule, level).values, map.values.begin(),
                             [](double a, double b) { return std::max(a, b); });
    }
    return map;
  }

  const std::vector<Grid>& levels_;
  const dpm::Model& model_;
  dpm::Extent least_{dpm::max_filter_side, dpm::max_filter_side};
  std::map<std::pair<int, int>, Grid> maps_;
};

}  // namespace

Grid pixels_of(const dpm::PlanarImage& planar) {
  Grid image(static_cast<int>(planar.size.rows), static_cast<int>(planar.size.columns), 3);
  for (Index i = 0; i < std::ssize(image.values); ++i)
    image.values[i] = planar.planes[i % 3 * planar.size.pixels() + i / 3];
  return image;
}

Grid shrink(const Grid& image, double factor) {
  return shrink_and_turn(shrink_and_turn(image, rounded(image.rows * factor)), rounded(image.columns * factor));
}

std::vector<Grid> pyramid(const dpm::PlanarImage& planar, const dpm::Model& model) {
  const auto original = pixels_of(planar);
  const int interval = model.interval;
  const int side = model.cell_side_px;
  const double ratio = std::pow(2, 1.0 / interval);
  const int whole = 1 + static_cast<int>(std::floor(std::log(std::min(original.rows, original.columns) / (5.0 * side)) /
                                                    std::log(ratio)));
  const int extra = model.extra_octave ? interval : 0;
  std::vector<Grid> levels(extra + interval + std::max(whole, interval));
  for (int i = 0; i < interval; ++i) {
    auto image = shrink(original, 1 / std::pow(ratio, i));
    if (model.extra_octave) levels[i] = features_of(image, side / 4);
    levels[extra + i] = features_of(image, side / 2);
    levels[extra + interval + i] = features_of(image, side);
    for (int j = i + interval; j < whole; j += interval) {
      image = shrink(image, 0.5);
      levels[extra + interval + j] = features_of(image, side);
    }
  }
  return levels;
}

Scores score(const std::vector<Grid>& levels, const dpm::Model& model) {
  Scoring scoring(levels, model);
  Scores scores;
  for (int component = 0; component < std::ssize(model.components()); ++component) {
    for (int level = 0; level < std::ssize(levels); ++level) {
      const auto map = scoring.rule_map(model.components()[component], level);
      for (int y = 0; y < map.rows; ++y) {
        for (int x = 0; x < map.columns; ++x) {
          if (map(y, x) <= dpm::min_score) continue;
          scores[{component, {level, y - model.padding.rows - 1, x - model.padding.columns - 1}}] = map(y, x);
        }
      }
    }
  }
  return scores;
}

}  // namespace tessera::reference

#include "tests/reference/reference.hpp"

#include <algorithm>
#include <cmath>

namespace tessera::reference {
namespace {

using Column = std::vector<long double>;
__extension__ using Int128 = __int128;

/// Minimises |sum of x[j] * columns[j] - target|.
Column solve_by_reflections(std::vector<Column> columns, const Column& target) {
  const std::size_t count = columns.size();
  columns.push_back(target);
  for (std::size_t k = 0; k < count; ++k) {
    Column normal = columns[k];
    std::fill_n(normal.begin(), k, 0);
    const auto product = [&](const Column& other) {
      long double sum = 0;
      for (std::size_t i = k; i < other.size(); ++i) sum += normal[i] * other[i];
      return sum;
    };
    normal[k] += std::copysign(std::sqrt(product(normal)), normal[k]);
    const long double square = product(normal);
    for (std::size_t j = k; j <= count; ++j) {
      const long double factor = 2 * product(columns[j]) / square;
      for (std::size_t i = k; i < target.size(); ++i) columns[j][i] -= factor * normal[i];
    }
  }
  Column x(count);
  for (std::size_t k = count; k-- > 0;) {
    long double rest = columns[count][k];
    for (std::size_t j = k + 1; j < count; ++j) rest -= columns[j][k] * x[j];
    x[k] = rest / columns[k][k];
  }
  return x;
}

}  // namespace

Matrix covariance(const Matrix& pixels, double scale) {
  const Index bands = pixels.columns();
  Column mean(bands);
  for (Index pixel = 0; pixel < pixels.rows(); ++pixel) {
    for (Index band = 0; band < bands; ++band) mean[band] += pixels(pixel, band);
  }
  for (auto& value : mean) value /= pixels.rows();
  Matrix result(bands, bands);
  for (Index i = 0; i < bands; ++i) {
    for (Index j = 0; j < bands; ++j) {
      long double sum = 0;
      for (Index pixel = 0; pixel < pixels.rows(); ++pixel)
        sum += (pixels(pixel, i) - mean[i]) * (pixels(pixel, j) - mean[j]);
      result(i, j) = static_cast<double>(sum / (pixels.rows() - 1) / scale / scale);
    }
  }
  return result;
}

Matrix exact_covariance(const Matrix& pixels, double scale) {
  const auto count = static_cast<double>(pixels.rows());
  Matrix result(pixels.columns(), pixels.columns());
  for (Index i = 0; i < pixels.columns(); ++i) {
    for (Index j = 0; j < pixels.columns(); ++j) {
      Int128 x = 0;
      Int128 y = 0;
      Int128 xy = 0;
      for (Index pixel = 0; pixel < pixels.rows(); ++pixel) {
        const auto first = static_cast<Index>(pixels(pixel, i));
        const auto second = static_cast<Index>(pixels(pixel, j));
        x += first;
        y += second;
        xy += Int128{first} * second;
      }
      result(i, j) = static_cast<double>(pixels.rows() * xy - x * y) / (count * (count - 1) * scale * scale);
    }
  }
  return result;
}

std::vector<double> least_squares(const Matrix& spectra, std::span<const double> pixel,
                                  const std::vector<Index>& members, bool sum_to_one) {
  // Under sum-to-one, the first member takes what the others leave.
  const auto relative = [&](std::span<const double> values) {
    Column column(values.begin(), values.end());
    for (Index band = 0; sum_to_one && band < spectra.columns(); ++band) column[band] -= spectra(members[0], band);
    return column;
  };
  const auto free = std::span(members).subspan(sum_to_one ? 1 : 0);
  std::vector<Column> columns;
  for (const Index member : free) columns.push_back(relative(spectra.row(member)));
  const auto x = solve_by_reflections(columns, relative(pixel));
  std::vector<double> abundances(spectra.rows());
  long double rest = 1;
  for (std::size_t k = 0; k < free.size(); ++k) {
    abundances[free[k]] = static_cast<double>(x[k]);
    rest -= x[k];
  }
  if (sum_to_one) abundances[members[0]] = static_cast<double>(rest);
  return abundances;
}

std::vector<double> best_over_all_subsets(const Matrix& spectra, std::span<const double> pixel, bool sum_to_one) {
  std::vector<double> best;
  double least = HUGE_VAL;
  for (Index subset = sum_to_one ? 1 : 0; subset < Index{1} << spectra.rows(); ++subset) {
    auto members = first_indices(spectra.rows());
    std::erase_if(members, [&](Index member) { return (subset >> member & 1) == 0; });
    const auto abundances = least_squares(spectra, pixel, members, sum_to_one);
    const double residual = rms_residual(spectra, pixel, abundances);
    if (std::ranges::min(abundances) >= 0 && residual < least) {
      least = residual;
      best = abundances;
    }
  }
  return best;
}

double distance_from_minimiser(const Matrix& spectra, std::span<const double> pixel, std::span<const double> abundances,
                               bool sum_to_one) {
  auto support = first_indices(spectra.rows());
  std::erase_if(support, [&](Index member) { return !(abundances[member] > 0); });
  const auto exact = least_squares(spectra, pixel, support, sum_to_one);
  double distance = 0;
  for (Index member = 0; member < spectra.rows(); ++member) {
    if (std::isnan(abundances[member])) return HUGE_VAL;
    distance = std::max(distance, std::abs(exact[member] - abundances[member]));
    if (abundances[member] > 0) continue;
    auto wider = support;
    wider.push_back(member);
    distance = std::max(distance, least_squares(spectra, pixel, wider, sum_to_one)[member]);
  }
  return distance;
}

double rms_residual(const Matrix& spectra, std::span<const double> pixel, std::span<const double> abundances) {
  long double squares = 0;
  for (Index band = 0; band < spectra.columns(); ++band) {
    long double left = pixel[band];
    for (Index member = 0; member < spectra.rows(); ++member) left -= abundances[member] * spectra(member, band);
    squares += left * left;
  }
  return static_cast<double>(std::sqrt(squares / spectra.columns()));
}

double mean_spectral_angle(const Matrix& found, const Matrix& truth) {
  auto order = first_indices(truth.rows());
  double least = HUGE_VAL;
  do {
    double total = 0;
    for (Index i = 0; i < truth.rows(); ++i) {
      const auto a = found.row(order[i]);
      const auto b = truth.row(i);
      total += std::acos(std::min(1.0, dot(a, b) / std::sqrt(dot(a, a) * dot(b, b))));
    }
    least = std::min(least, total / static_cast<double>(truth.rows()));
  } while (std::ranges::next_permutation(order).found);
  return least;
}

}  // namespace tessera::reference

#include <algorithm>
#include <vector>

#include "hsi/plumes/kernels.hpp"
#include "linalg/fortran.hpp"

// Each thread calls a serial library on a matrix of its own, which stays in its cache.
namespace tessera::hsi::plumes::by_lapack {

void add_grams(const Rows& rows, std::span<const Index> starts, std::span<double> grams, int threads) {
  constexpr Index min_lines = 128;  // of a product, where a block has so many
  constexpr double one = 1;
  const Triangle triangle{rows.bands + 1};
  const auto side = static_cast<int>(triangle.side);
  const auto width = static_cast<int>(row_width(rows.bands));
  const Index columns_at_once = divide_up(min_lines, rows.lines);
#pragma omp parallel num_threads(threads)
  {
    std::vector<double> wide(columns_at_once * rows.lines * width);
    std::vector<double> product(Index{width} * width);
#pragma omp for schedule(dynamic, 4)
    for (Index block = 0; block < std::ssize(starts) - 1; ++block) {
      for (Index first = starts[block]; first < starts[block + 1]; first += columns_at_once) {
        const Index columns = std::min(columns_at_once, starts[block + 1] - first);
        for (Index i = 0; i < columns; ++i) {
          std::copy_n(rows.values + (first + i - rows.first_column) * rows.max_lines * width, rows.lines * width,
                      &wide[i * rows.lines * width]);
        }
        const auto lines = static_cast<int>(columns * rows.lines);
        const double kept = first == starts[block] ? 0 : 1;
        dsyrk_("L", "N", &width, &lines, &one, wide.data(), &width, &kept, product.data(), &width);
      }
      for (Index column = 0; column < side; ++column) {
        double* const sums = &grams[block * triangle.size() + triangle.at(0, column)];
        for (Index row = column; row < side; ++row) sums[row] += product[column * width + row];
      }
    }
  }
}

namespace {

/// Returns false if a band has to be dropped.
bool solve_group(const double* gram, std::span<const double> absorption, double* solution,
                 std::vector<double>& factor) {
  const auto bands = static_cast<int>(absorption.size());
  const Triangle triangle{bands + 1};
  double* const means = solution + means_row * row_width(bands);
  double* const weights = solution + weights_row * row_width(bands);
  double* const figures = solution + figures_row * row_width(bands);
  const double pixels = gram[triangle.at(bands, bands)];
  if (pixels <= bands) return false;
  for (Index band = 0; band < bands; ++band) means[band] = gram[triangle.at(bands, band)] / pixels;
  std::vector<double> variances(bands);
  for (Index column = 0; column < bands; ++column) {
    const double* const sums = gram + triangle.at(0, column);
    const double total = pixels * means[column];
    const double scale = (1 - shrinkage) / (pixels - 1);
    for (Index row = column; row < bands; ++row)
      factor[column * bands + row] = (sums[row] - total * means[row]) * scale;
    variances[column] = factor[column * bands + column] = (sums[column] - total * means[column]) / (pixels - 1);
  }
  int failure = 0;
  dpotrf_("L", &bands, factor.data(), &bands, &failure);
  for (Index band = 0; band < bands; ++band) {
    const double root = factor[band * bands + band];
    if (failure != 0 || !(variances[band] > min_variance * means[band] * means[band]) ||
        !(root * root > min_pivot * variances[band]))
      return false;
  }

  std::vector<double> solved(bands);
  double response = 0;
  for (Index band = 0; band < bands; ++band) solved[band] = absorption[band] * means[band];
  for (Index column = 0; column < bands; ++column) {
    const double own = solved[column] /= factor[column * bands + column];
    for (Index row = column + 1; row < bands; ++row) solved[row] -= factor[column * bands + row] * own;
    response += own * own;
  }
  if (!(response > 0)) return false;
  for (Index column = bands - 1; column >= 0; --column) {
    double rest = 0;
#pragma omp simd reduction(+ : rest)
    for (Index row = column + 1; row < bands; ++row) rest += factor[column * bands + row] * solved[row];
    solved[column] = (solved[column] - rest) / factor[column * bands + column];
    weights[column] = solved[column] / response;
  }
  figures[pixels_figure] = pixels;
  figures[variance_figure] = 1 / response;
  return true;
}

}  // namespace

void solve_filters(const Solving& solving, int threads) {
  const Index bands = std::ssize(solving.absorption);
  const Index size = Triangle{bands + 1}.size();
#pragma omp parallel num_threads(threads)
  {
    std::vector<double> factor(bands * bands);
#pragma omp for schedule(dynamic)
    for (Index group = solving.first; group < std::ssize(solving.grams) / size; group += solving.step) {
      double* const solution = &solving.solutions[group * solution_size(bands)];
      if (solve_group(&solving.grams[group * size], solving.absorption, solution, factor))
        solution[figures_row * row_width(bands) + is_solved_figure] = 1;
    }
  }
}

}  // namespace tessera::hsi::plumes::by_lapack

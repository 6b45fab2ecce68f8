#include "nn/kernels/dense.hpp"

#include "nn/kernels/cells.hpp"

namespace tessera::nn {

void add_biases(engine::Device& device, const Rows& sums, const float* biases) {
  for_each_cell(
      device, "nn::add_biases", sums.rows, sums.columns,
      KOKKOS_LAMBDA(Index row, int column) { sums.values[row * sums.columns + column] += biases[column]; });
}

void rectify(engine::Device& device, const Rows& sums, const float* biases, const float* dropout) {
  for_each_cell(
      device, "nn::rectify", sums.rows, sums.columns, KOKKOS_LAMBDA(Index row, int column) {
        const Index at = row * sums.columns + column;
        const float sum = sums.values[at] + biases[column];
        sums.values[at] = (sum < 0 ? 0 : sum) * (dropout == nullptr ? 1 : dropout[at]);
      });
}

void relu_backward(engine::Device& device, const Rows& gradient, const float* rectified, const float* dropout) {
  for_each_cell(
      device, "nn::relu_backward", gradient.rows, gradient.columns, KOKKOS_LAMBDA(Index row, int column) {
        const Index at = row * gradient.columns + column;
        const float passed = gradient.values[at] * (dropout == nullptr ? 1 : dropout[at]);
        gradient.values[at] = rectified[at] > 0 ? passed : 0;
      });
}

void cross_entropy(engine::Device& device, const Rows& logits, const Target* targets, float* losses) {
  Kokkos::parallel_for(
      "nn::cross_entropy", engine::Range(engine::exec_of(device), 0, logits.rows), KOKKOS_LAMBDA(Index item) {
        float* const row = logits.values + item * logits.columns;
        const Target target = targets[item];
        float greatest = row[0];
        for (int c = 1; c < logits.columns; ++c) greatest = Kokkos::max(greatest, row[c]);
        float total = 0;
        for (int c = 0; c < logits.columns; ++c) total += Kokkos::exp(row[c] - greatest);
        float aimed_at = 0;
        for (int c = 0; c < logits.columns; ++c) {
          const float share =
              (c == target.label ? 1 - target.smoothing : 0) + target.smoothing / static_cast<float>(logits.columns);
          aimed_at += share * row[c];
          row[c] = target.weight * (Kokkos::exp(row[c] - greatest) / total - share);
        }
        losses[item] = target.weight * (Kokkos::log(total) + greatest - aimed_at);
      });
}

void sum_rows(engine::Device& device, const Rows& matrix, float* sums) {
  // A core adds runs of columns, which vectorise. On a GPU, a team shares the rows of one column.
  constexpr int run = engine::on_host ? 32 : 1;
  using Teams = Kokkos::TeamPolicy<engine::Exec>;
  Kokkos::parallel_for(
      "nn::sum_rows", Teams(engine::exec_of(device), divide_up(matrix.columns, run), engine::on_host ? 1 : 128),
      KOKKOS_LAMBDA(const Teams::member_type& team) {
        const int first = team.league_rank() * run;
        const int count = matrix.columns - first < run ? matrix.columns - first : run;
        float totals[run] = {};
        for (Index row = team.team_rank(); row < matrix.rows; row += team.team_size()) {
          for (int i = 0; i < count; ++i) totals[i] += matrix.values[row * matrix.columns + first + i];
        }
        for (int i = 0; i < count; ++i) {
          team.team_reduce(Kokkos::Sum<float>(totals[i]));
          if (team.team_rank() == 0) sums[first + i] = totals[i];
        }
      });
}

void transpose(engine::Device& device, const float* matrix, int rows, int columns, float* transposed) {
  for_each_cell(
      device, "nn::transpose", columns, rows, KOKKOS_LAMBDA(Index column, int row) {
        transposed[column * rows + row] = matrix[Index{row} * columns + column];
      });
}

}  // namespace tessera::nn

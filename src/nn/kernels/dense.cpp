#include "nn/kernels/dense.hpp"

#include "nn/kernels/cells.hpp"

namespace tessera::nn {
namespace {

View<float**> matrix_of(const Rows& matrix) { return View<float**>(matrix.values, matrix.rows, matrix.columns); }

}  // namespace

void add_biases(engine::Device& device, const Rows& sums, std::span<const float> biases) {
  const auto sum = matrix_of(sums);
  const auto bias = view_of(biases);
  for_each_cell(
      device, "nn::add_biases", sums.rows, sums.columns,
      KOKKOS_LAMBDA(Index row, int column) { sum(row, column) += bias(column); });
}

void rectify(engine::Device& device, const Rows& sums, std::span<const float> biases, std::span<const float> dropout) {
  const auto values = matrix_of(sums);
  const auto bias = view_of(biases);
  const View<const float**> factors(dropout.data(), dropout.size() / sums.columns, sums.columns);
  const bool drops = !dropout.empty();
  for_each_cell(
      device, "nn::rectify", sums.rows, sums.columns, KOKKOS_LAMBDA(Index row, int column) {
        const float sum = values(row, column) + bias(column);
        values(row, column) = (sum < 0 ? 0 : sum) * (drops ? factors(row, column) : 1);
      });
}

void relu_backward(engine::Device& device, const Rows& gradient, std::span<const float> rectified,
                   std::span<const float> dropout) {
  const auto values = view_of(gradient.span());
  const auto outputs = view_of(rectified);
  const auto factors = view_of(dropout);
  const bool drops = !dropout.empty();
  const int columns = gradient.columns;
  for_each_cell(
      device, "nn::relu_backward", gradient.rows, columns, KOKKOS_LAMBDA(Index row, int column) {
        const Index at = row * columns + column;
        const float passed = values(at) * (drops ? factors(at) : 1);
        values(at) = outputs(at) > 0 ? passed : 0;
      });
}

void cross_entropy(engine::Device& device, const Rows& logits, std::span<const Target> targets,
                   std::span<float> losses) {
  const auto logit = matrix_of(logits);
  const auto target_of = view_of(targets);
  const auto loss = view_of(losses);
  const int classes = logits.columns;
  Kokkos::parallel_for(
      "nn::cross_entropy", engine::Range(engine::exec_of(device), 0, logits.rows), KOKKOS_LAMBDA(Index item) {
        const Target target = target_of(item);
        float greatest = logit(item, 0);
        for (int c = 1; c < classes; ++c) greatest = Kokkos::max(greatest, logit(item, c));
        float total = 0;
        for (int c = 0; c < classes; ++c) total += Kokkos::exp(logit(item, c) - greatest);
        float aimed_at = 0;
        for (int c = 0; c < classes; ++c) {
          const float share =
              (c == target.label ? 1 - target.smoothing : 0) + target.smoothing / static_cast<float>(classes);
          aimed_at += share * logit(item, c);
          logit(item, c) = target.weight * (Kokkos::exp(logit(item, c) - greatest) / total - share);
        }
        loss(item) = target.weight * (Kokkos::log(total) + greatest - aimed_at);
      });
}

void sum_rows(engine::Device& device, const Rows& matrix, std::span<float> sums) {
  // A core adds runs of columns, which vectorise. On a GPU, a team shares the rows of one column.
  constexpr int run = engine::on_host ? 32 : 1;
  using Teams = Kokkos::TeamPolicy<engine::Exec>;
  const auto values = matrix_of(matrix);
  const auto sum = view_of(sums);
  Kokkos::parallel_for(
      "nn::sum_rows", Teams(engine::exec_of(device), divide_up(matrix.columns, run), engine::on_host ? 1 : 128),
      KOKKOS_LAMBDA(const Teams::member_type& team) {
        const int first = team.league_rank() * run;
        const int count = matrix.columns - first < run ? matrix.columns - first : run;
        float totals[run] = {};
        for (Index row = team.team_rank(); row < matrix.rows; row += team.team_size()) {
          for (int i = 0; i < count; ++i) totals[i] += values(row, first + i);
        }
        for (int i = 0; i < count; ++i) {
          team.team_reduce(Kokkos::Sum<float>(totals[i]));
          if (team.team_rank() == 0) sum(first + i) = totals[i];
        }
      });
}

void transpose(engine::Device& device, std::span<const float> matrix, int rows, int columns,
               std::span<float> transposed) {
  const auto from = view_of(matrix);
  const auto to = view_of(transposed);
  for_each_cell(
      device, "nn::transpose", columns, rows,
      KOKKOS_LAMBDA(Index column, int row) { to(column * rows + row) = from(Index{row} * columns + column); });
}

}  // namespace tessera::nn

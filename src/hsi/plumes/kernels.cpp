#include "hsi/plumes/kernels.hpp"

#include "engine/exec.hpp"

// Each lane keeps a sum of its own, so a CPU uses vectors, and all back ends add in one order.
#ifdef KOKKOS_ENABLE_CUDA
#define TESSERA_EACH_LANE(i) for (int i = 0; i < row_lanes; ++i)
#else
#define TESSERA_EACH_LANE(i) _Pragma("omp simd") for (int i = 0; i < row_lanes; ++i)
#endif

namespace tessera::hsi::plumes {
namespace portable {

using engine::Exec;
using engine::Range;
using engine::View;
using engine::view_of;

View<float***> view_of_rows(const Rows& rows) {
  return View<float***>(rows.values, rows.columns, rows.max_lines, row_width(rows.bands));
}

KOKKOS_INLINE_FUNCTION void clear_row(const View<float***>& values, Index column, Index line) {
  for (Index band = 0; band < values.extent_int(2); ++band) values(column, line, band) = 0;
}

template <class Sample>
void gather(const Exec& exec, const Gathering& job, const Rows& rows) {
  const auto tile = job.tile;
  const auto layout = tile.layout;
  const View<const Sample*> stored(reinterpret_cast<const Sample*>(tile.tile),
                                   (tile.first + tile.count) * layout.bands);
  const View<const Index*> bands(tile.bands, rows.bands);
  const auto shifts = view_of(job.shifts);
  const auto excluded = view_of(job.excluded);
  const auto values = view_of_rows(rows);
  const Index first_line = job.first_line;
  const Index width = row_width(rows.bands);
  const auto no_data = static_cast<float>(tile.no_data);
  Kokkos::parallel_for(
      "plumes::gather", Range(exec, 0, job.lines * rows.columns), KOKKOS_LAMBDA(Index item) {
        const Index column = item % rows.columns;
        const Index line = first_line + item / rows.columns;
        const Index row = rows.lines + item / rows.columns;
        const Index origin = layout.offset(line, rows.first_column + column, 0);
        const Index step = layout.offset(0, 0, 1);
        const View<float*> to(&values(column, row, 0), width);
        int faults[row_lanes] = {};
        // A GPU thread that stored each value before loading the next would wait for memory at every band.
        const auto copy_run = [&](Index band, const auto& place) {
          float run[row_lanes];
          TESSERA_EACH_LANE(i) run[i] = static_cast<float>(stored(place(i)));
          TESSERA_EACH_LANE(i) {
            faults[i] |= (run[i] == no_data) | !(run[i] - run[i] == 0);
            to(band + i) = run[i] + shifts(band + i);
          }
        };
        for (Index band = rows.bands; band < width; ++band) to(band) = band == rows.bands ? 1 : 0;
        Index band = 0;
        for (; band + row_lanes <= rows.bands; band += row_lanes) {
          if (step == 1 && bands(band + row_lanes - 1) - bands(band) == row_lanes - 1) {
            copy_run(band, [first = origin + bands(band)](int i) { return first + i; });
          } else {
            copy_run(band, [&](int i) { return origin + bands(band + i) * step; });
          }
        }
        for (; band < rows.bands; ++band) {
          const auto value = static_cast<float>(stored(origin + bands(band) * step));
          faults[0] |= (value == no_data) | !(value - value == 0);
          to(band) = value + shifts(band);
        }
        for (int i = 1; i < row_lanes; ++i) faults[0] |= faults[i];
        if (faults[0] != 0 || (tile.drops_flat && tile.is_flat(&stored(origin))) ||
            (excluded.extent(0) > 0 && excluded(line * layout.samples + rows.first_column + column) != 0))
          clear_row(values, column, row);
      });
}

void add_grams(const Exec& exec, const Rows& rows, View<const Index*> starts, View<double*> grams) {
  // A thread keeps a square of sums in its registers.
  constexpr int side = 4;
  const Triangle triangle{rows.bands + 1};
  const Triangle squares{divide_up(triangle.side, side)};
  const auto values = view_of_rows(rows);
  Kokkos::parallel_for(
      "plumes::grams", Range(exec, 0, (starts.extent_int(0) - 1) * squares.size()), KOKKOS_LAMBDA(Index item) {
        const Index block = item / squares.size();
        Index top = item % squares.size();
        Index left = 0;
        while (top >= squares.side) top -= squares.side - ++left;
        top *= side;
        left *= side;
        double sums[side][side] = {};
        for (Index column = starts(block) - rows.first_column; column < starts(block + 1) - rows.first_column;
             ++column) {
          for (Index line = 0; line < rows.lines; ++line) {
            double down[side];
            for (int i = 0; i < side; ++i) down[i] = values(column, line, top + i);
            for (int j = 0; j < side; ++j) {
              const double across = values(column, line, left + j);
              for (int i = 0; i < side; ++i) sums[j][i] += down[i] * across;
            }
          }
        }
        for (int j = 0; j < side; ++j) {
          for (int i = 0; i < side; ++i) {
            if (top + i >= left + j && top + i < triangle.side)
              grams(block * triangle.size() + triangle.at(top + i, left + j)) += sums[j][i];
          }
        }
      });
}

void pool_grams(const Exec& exec, View<const double*> grams, Index first_block, View<const Index*> first_blocks,
                View<double*> pooled) {
  constexpr Index run = engine::on_host ? 1024 : 1;
  const Index groups = first_blocks.extent_int(0) - 1;
  const Index size = static_cast<Index>(pooled.size()) / groups;
  const Index runs = divide_up(size, run);
  Kokkos::parallel_for(
      "plumes::pool", Range(exec, 0, groups * runs), KOKKOS_LAMBDA(Index item) {
        const Index group = item / runs;
        const Index begin = item % runs * run;
        const Index end = begin + run < size ? begin + run : size;
        for (Index i = begin; i < end; ++i) pooled(group * size + i) = 0;
        for (Index block = first_blocks(group) - first_block; block < first_blocks(group + 1) - first_block; ++block) {
          for (Index i = begin; i < end; ++i) pooled(group * size + i) += grams(block * size + i);
        }
      });
}

void copy_sample(const Exec& exec, const Rows& rows, Index first_line, View<const Index*> pixels, View<float*> sample) {
  const auto values = view_of_rows(rows);
  const Index width = row_width(rows.bands);
  Kokkos::parallel_for(
      "plumes::sample", Range(exec, 0, pixels.extent_int(0) / 2), KOKKOS_LAMBDA(Index pixel) {
        const Index line = pixels(2 * pixel) - first_line;
        const Index column = pixels(2 * pixel + 1) - rows.first_column;
        if (line < 0 || line >= rows.lines || column < 0 || column >= rows.columns) return;
        for (Index band = 0; band < width; ++band) sample(pixel * width + band) = values(column, line, band);
      });
}

/// A team factors one covariance K in place, a thread for each row. The target t takes the place of the sums, in the
/// last row, so that the factoring also gives y = inverse(L) t.
void solve_filters(const Exec& exec, const Solving& job) {
  using Teams = Kokkos::TeamPolicy<Exec>;
  const Index bands = std::ssize(job.absorption);
  const Triangle triangle{bands + 1};
  const Index groups = std::ssize(job.grams) / triangle.size();
  const View<double**> grams(job.grams.data(), groups, triangle.size());
  const View<double***> solutions(job.solutions.data(), groups, solution_rows, row_width(bands));
  const auto absorption = view_of(job.absorption);
  const Index first = job.first;
  const Index step = job.step;
  Kokkos::parallel_for(
      "plumes::solve", Teams(exec, static_cast<int>(divide_up(groups - first, step)), Kokkos::AUTO),
      KOKKOS_LAMBDA(const Teams::member_type& team) {
        const Index group = first + team.league_rank() * step;
        const auto entry = [&](Index row, Index column) -> double& { return grams(group, triangle.at(row, column)); };
        const auto mean = [&](Index band) -> double& { return solutions(group, means_row, band); };
        const auto weight = [&](Index band) -> double& { return solutions(group, weights_row, band); };
        const auto each = [&](Index begin, Index end, const auto& work) {
          for (Index i = begin + team.team_rank(); i < end; i += team.team_size()) work(i);
          team.team_barrier();
        };
        if (solutions(group, figures_row, is_solved_figure) != 0) return;
        const double pixels = entry(bands, bands);
        each(0, 1, [&](Index) { solutions(group, figures_row, pixels_figure) = pixels; });
        if (pixels <= static_cast<double>(bands)) return;
        each(0, bands, [&](Index band) { mean(band) = entry(bands, band) / pixels; });

        for (Index column = 0; column < bands; ++column) {
          const double variance = (entry(column, column) - pixels * mean(column) * mean(column)) / (pixels - 1);
          team.team_barrier();
          each(column, bands + 1, [&](Index row) {
            double value =
                row == bands ? absorption(column) * mean(column)
                : row == column
                    ? variance
                    : (1 - shrinkage) * (entry(row, column) - pixels * mean(row) * mean(column)) / (pixels - 1);
            for (Index k = 0; k < column; ++k) value -= entry(row, k) * entry(column, k);
            entry(row, column) = value;
          });
          const double pivot = entry(column, column);
          const bool is_kept = variance > min_variance * mean(column) * mean(column) && pivot > min_pivot * variance;
          const double factor = is_kept ? 1 / sqrt(pivot) : 0;
          team.team_barrier();
          each(column, bands + 1, [&](Index row) { entry(row, column) *= factor; });
        }

        double response = 0;  // t' inverse(K) t
        for (Index band = 0; band < bands; ++band) response += entry(bands, band) * entry(bands, band);
        team.team_barrier();
        if (!(response > 0)) return;
        for (Index row = bands - 1; row >= 0; --row) {
          const double solved = entry(row, row) > 0 ? entry(bands, row) / entry(row, row) : 0;
          each(0, row + 1, [&](Index column) {
            if (column == row) {
              weight(row) = solved / response;
            } else {
              entry(bands, column) -= entry(row, column) * solved;
            }
          });
        }
        each(0, 1, [&](Index) { solutions(group, figures_row, variance_figure) = 1 / response; });
      });
}

struct FilterViews {
  FilterViews(const Filters& filters, Index width)
      : group_of_column(view_of(filters.group_of_column)),
        tables(filters.tables.data(), filters.limits.size(), filter_rows, width),
        bands(filters.bands.data(), band_rows, width),
        limits(view_of(filters.limits)),
        responses(view_of(filters.responses)) {}

  View<const Index*> group_of_column;
  View<const float***> tables;
  View<const float**> bands;
  View<const float*> limits;
  View<const float*> responses;
};

KOKKOS_INLINE_FUNCTION float sum_of(const float (&lanes)[row_lanes]) {
  float sum = 0;
  for (const float lane : lanes) sum += lane;
  return sum;
}

void leave_out_plumes(const Exec& exec, const FilterViews& filters, const Rows& rows) {
  const auto values = view_of_rows(rows);
  Kokkos::parallel_for(
      "plumes::leave_out", Range(exec, 0, rows.columns * rows.lines), KOKKOS_LAMBDA(Index item) {
        const Index column = item / rows.lines;
        const Index line = item % rows.lines;
        const Index group = filters.group_of_column(rows.first_column + column);
        float sums[row_lanes] = {};
        for (Index band = 0; band < values.extent_int(2); band += row_lanes) {
          TESSERA_EACH_LANE(i) {
            sums[i] += filters.tables(group, filter_weights, band + i) *
                       (values(column, line, band + i) - filters.tables(group, filter_means, band + i));
          }
        }
        if (sum_of(sums) > filters.limits(group)) clear_row(values, column, line);
      });
}

/// Single precision will do. A weight times a band's noise is below the enhancement's, so no term is larger than that
/// times the signal-to-noise ratio, and rounding stays near 0.01 ppm m.
void score(const Exec& exec, const FilterViews& filters, bool divides_by_albedo, const Rows& rows,
           View<const std::uint8_t*> excluded, View<float***> maps, Index first_line) {
  const auto values = view_of_rows(rows);
  const float none = NAN;
  Kokkos::parallel_for(
      "plumes::score", Range(exec, 0, rows.columns * rows.lines), KOKKOS_LAMBDA(Index item) {
        const Index column = item / rows.lines;
        const Index line = item % rows.lines;
        const Index group = filters.group_of_column(column);
        float enhancements[row_lanes] = {};
        float sensitivities[row_lanes] = {};
        float variances[row_lanes] = {};
        for (Index first = 0; first < values.extent_int(2); first += row_lanes) {
          TESSERA_EACH_LANE(i) {
            const Index band = first + i;
            const float value = values(column, line, band);
            const float weight = filters.tables(group, filter_weights, band);
            const float square = filters.bands(noise_floor, band) + filters.bands(noise_slope, band) * value;
            const float noise = weight * (sqrtf(square < 0 ? 0 : square) + filters.bands(noise_offset, band));
            enhancements[i] += weight * (value - filters.tables(group, filter_means, band));
            sensitivities[i] += weight * filters.bands(band_absorption, band) * value;
            variances[i] += noise * noise;
          }
        }
        float albedo = 1;
        if (divides_by_albedo) {
          float products[row_lanes] = {};
          float squares[row_lanes] = {};
          for (Index first = 0; first < values.extent_int(2); first += row_lanes) {
            TESSERA_EACH_LANE(i) {
              const float mean = filters.tables(group, filter_means, first + i);
              const float weighted = mean * filters.bands(band_squared_gain, first + i);
              products[i] += weighted * values(column, line, first + i);
              squares[i] += weighted * mean;
            }
          }
          albedo = sum_of(products) / sum_of(squares);
        }
        const bool is_used = values(column, line, rows.bands) != 0;
        const float enhancement = sum_of(enhancements);
        const float sensitivity = sum_of(sensitivities);
        const bool is_background =
            enhancement <= filters.limits(group) &&
            (excluded.extent(0) == 0 || excluded((first_line + line) * rows.columns + column) == 0);
        maps(0, first_line + line, column) = is_used && albedo > 0 ? enhancement / albedo : none;
        maps(1, first_line + line, column) =
            is_used ? sensitivity * (is_background ? filters.responses(column) : 1) : none;
        maps(2, first_line + line, column) =
            is_used && sensitivity != 0 ? sqrtf(sum_of(variances)) / fabsf(sensitivity) : none;
      });
}

}  // namespace portable

void gather(engine::Device& device, const Gathering& gathering, const Rows& rows) {
  with_sample_type(gathering.tile.layout.type,
                   [&](auto sample) { portable::gather<decltype(sample)>(engine::exec_of(device), gathering, rows); });
}

void add_grams(engine::Device& device, const Rows& rows, std::span<const Index> starts, std::span<double> grams) {
  const engine::TwinRegion region(device, "plumes::grams");
  if (engine::runs_simd_twin(device)) return by_lapack::add_grams(rows, starts, grams, device.threads());
  portable::add_grams(engine::exec_of(device), rows, engine::view_of(starts), engine::view_of(grams));
}

void pool_grams(engine::Device& device, std::span<const double> grams, Index first_block,
                std::span<const Index> first_blocks, std::span<double> pooled) {
  portable::pool_grams(engine::exec_of(device), engine::view_of(grams), first_block, engine::view_of(first_blocks),
                       engine::view_of(pooled));
}

void copy_sample(engine::Device& device, const Rows& rows, Index first_line, std::span<const Index> pixels,
                 std::span<float> sample) {
  portable::copy_sample(engine::exec_of(device), rows, first_line, engine::view_of(pixels), engine::view_of(sample));
}

void solve_filters(engine::Device& device, const Solving& solving) {
  const engine::TwinRegion region(device, "plumes::solve");
  if (engine::runs_simd_twin(device)) by_lapack::solve_filters(solving, device.threads());
  portable::solve_filters(engine::exec_of(device), solving);
}

void leave_out_plumes(engine::Device& device, const Filters& filters, const Rows& rows) {
  portable::leave_out_plumes(engine::exec_of(device), {filters, row_width(rows.bands)}, rows);
}

void score(engine::Device& device, const Filters& filters, const Rows& rows, std::span<const std::uint8_t> excluded,
           std::span<float> maps, Index first_line) {
  portable::score(engine::exec_of(device), {filters, row_width(rows.bands)}, filters.divides_by_albedo, rows,
                  engine::view_of(excluded),
                  engine::View<float***>(maps.data(), 3, std::ssize(maps) / 3 / rows.columns, rows.columns),
                  first_line);
}

}  // namespace tessera::hsi::plumes

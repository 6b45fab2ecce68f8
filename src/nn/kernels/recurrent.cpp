#include "nn/kernels/recurrent.hpp"

#include "nn/kernels/cells.hpp"
#include "nn/model.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include "nn/kernels/recurrent_cuda.inl"
#endif

// A team takes a few windows through all their steps, with a thread for each unit. The windows' state stays in scratch
// memory, and each weight that is loaded serves them all.

namespace tessera::nn {
namespace portable {

using Teams = Kokkos::TeamPolicy<engine::Exec>;

KOKKOS_FORCEINLINE_FUNCTION float sigmoid(float x) { return 1 / (1 + Kokkos::exp(-x)); }

KOKKOS_FORCEINLINE_FUNCTION float tanh(float x) { return 2 * sigmoid(2 * x) - 1; }

KOKKOS_FORCEINLINE_FUNCTION float flush_denormals(float gradient) {
  return Kokkos::abs(gradient) < min_gradient ? 0 : gradient;
}

Teams teams_of(const engine::Exec& exec, const CellPass& pass, int windows_per_team, int scratch_fours) {
  const auto threads = static_cast<int>(engine::on_host ? 1 : round_up(pass.units, Teams::vector_length_max()));
  Teams teams(exec, pass.windows / windows_per_team, threads);
  return teams.set_scratch_size(0, Kokkos::PerTeam((scratch_fours + 1) * sizeof(Four)));
}

KOKKOS_FORCEINLINE_FUNCTION Four* zeroed_scratch(const Teams::member_type& team, int fours) {
  auto* const scratch = static_cast<Four*>(team.team_scratch(0).get_shmem_aligned(fours * sizeof(Four), sizeof(Four)));
  for (int i = team.team_rank(); i < fours; i += team.team_size()) scratch[i] = {};
  team.team_barrier();
  return scratch;
}

template <int fours>
void run_cell(const engine::Exec& exec, const CellPass& pass) {
  // An odd stride puts neighbouring units in different banks.
  constexpr int stride = fours | 1;
  const int units = pass.units;
  const View<const float*> weights(pass.weights, (2 * units + 1) * 4 * units);
  const View<const float*> inputs(pass.inputs, pass.values());
  const View<float*> outputs(pass.outputs, pass.values());
  const View<float*> kept_gates(pass.gates, 4 * pass.values());
  const View<float*> kept_cells(pass.cells, pass.values());
  Kokkos::parallel_for(
      "nn::run_cell", teams_of(exec, pass, 4 * fours, 4 * units * stride),
      KOKKOS_LAMBDA(const Teams::member_type& team) {
        Four* const taken = zeroed_scratch(team, 4 * units * stride);  // the input, then the last output
        Four* const given = taken + 2 * units * stride;
        Four* const cells = given + units * stride;
        for (int step = 0; step < pass.steps; ++step) {
          const Index first = Index{step} * pass.windows + team.league_rank() * 4 * fours;
          for (int unit = team.team_rank(); unit < units; unit += team.team_size()) {
            const Index at = first * units + unit;
            TESSERA_UNROLL for (int f = 0; f < fours; ++f) {
              Four input;
              TESSERA_UNROLL for (int w = 0; w < 4; ++w) input.at[w] = inputs(at + (4 * f + w) * units);
              taken[unit * stride + f] = input;
              taken[(units + unit) * stride + f] = given[unit * stride + f];
            }
          }
          team.team_barrier();
          for (int unit = team.team_rank(); unit < units; unit += team.team_size()) {
            float sums[4][4 * fours];
            TESSERA_UNROLL for (int gate = 0; gate < 4; ++gate) {
              const float bias = weights((8 * units + gate) * units + unit);
              TESSERA_UNROLL for (int w = 0; w < 4 * fours; ++w) sums[gate][w] = bias;
            }
            Index row = unit;
            for (int block = 0; block < 2 * units; block += 8) {
              TESSERA_UNROLL for (int k = 0; k < 8; ++k, row += 4 * units) {
                float weight[4];
                TESSERA_UNROLL for (int gate = 0; gate < 4; ++gate) weight[gate] = weights(row + gate * units);
                TESSERA_UNROLL for (int f = 0; f < fours; ++f) {
                  const Four value = taken[(block + k) * stride + f];
                  TESSERA_UNROLL for (int gate = 0; gate < 4; ++gate) {
                    TESSERA_UNROLL for (int w = 0; w < 4; ++w) sums[gate][4 * f + w] += weight[gate] * value.at[w];
                  }
                }
              }
            }
            const Index at = first * units + unit;
            TESSERA_UNROLL for (int f = 0; f < fours; ++f) {
              Four cell = cells[unit * stride + f];
              Four output;
              TESSERA_UNROLL for (int i = 0; i < 4; ++i) {
                const int w = 4 * f + i;
                const float gates[4] = {sigmoid(sums[0][w]), tanh(sums[1][w]), sigmoid(sums[2][w]),
                                        sigmoid(sums[3][w])};
                cell.at[i] = gates[2] * cell.at[i] + gates[0] * gates[1];
                outputs(at + w * units) = output.at[i] = gates[3] * tanh(cell.at[i]);
                if (fours > 1 || pass.gates == nullptr) continue;
                kept_cells((first + w) * units + unit) = cell.at[i];
                TESSERA_UNROLL for (int gate = 0; gate < 4; ++gate) {
                  kept_gates(((first + w) * 4 + gate) * units + unit) = gates[gate];
                }
              }
              cells[unit * stride + f] = cell;
              given[unit * stride + f] = output;
            }
          }
          team.team_barrier();
        }
      });
}

void cell_backward(const engine::Exec& exec, const CellPass& pass, View<const float*> from_above,
                   View<const float*> recurrent) {
  const View<float*> kept_gates(pass.gates, 4 * pass.values());
  const View<const float*> kept_cells(pass.cells, pass.values());
  const int units = pass.units;
  Kokkos::parallel_for(
      "nn::cell_backward", teams_of(exec, pass, 4, 6 * units), KOKKOS_LAMBDA(const Teams::member_type& team) {
        Four* const of_gates = zeroed_scratch(team, 6 * units);
        Four* const of_output = of_gates + 4 * units;
        Four* const of_cell = of_output + units;
        for (int step = pass.steps - 1; step >= 0; --step) {
          for (int unit = team.team_rank(); unit < units; unit += team.team_size()) {
            // All loads come before the first store, so that they overlap.
            const Index first = Index{step} * pass.windows + team.league_rank() * 4;
            float gates[4][4];
            float cell[4];
            float before[4];
            float above[4];
            TESSERA_UNROLL for (int w = 0; w < 4; ++w) {
              const Index at = (first + w) * units + unit;
              TESSERA_UNROLL for (int g = 0; g < 4; ++g) gates[w][g] = kept_gates(((first + w) * 4 + g) * units + unit);
              cell[w] = kept_cells(at);
              before[w] = step == 0 ? 0 : kept_cells(at - Index{pass.windows} * units);
              above[w] = from_above(at);
            }
            TESSERA_UNROLL for (int w = 0; w < 4; ++w) {
              const float in = gates[w][0];
              const float candidate = gates[w][1];
              const float forget = gates[w][2];
              const float out = gates[w][3];
              const float squashed = tanh(cell[w]);
              const float d_output = flush_denormals(above[w] + of_output[unit].at[w]);
              const float d_cell = flush_denormals(of_cell[unit].at[w] + d_output * out * (1 - squashed * squashed));
              const float d_gates[4] = {d_cell * candidate * in * (1 - in), d_cell * in * (1 - candidate * candidate),
                                        d_cell * before[w] * forget * (1 - forget),
                                        d_output * squashed * out * (1 - out)};
              of_cell[unit].at[w] = d_cell * forget;
              TESSERA_UNROLL for (int g = 0; g < 4; ++g) {
                kept_gates(((first + w) * 4 + g) * units + unit) = of_gates[g * units + unit].at[w] = d_gates[g];
              }
            }
          }
          team.team_barrier();
          for (int unit = team.team_rank(); unit < units; unit += team.team_size()) {
            Four sums{};
            for (int block = 0; block < 4 * units; block += 16) {
              TESSERA_UNROLL for (int k = 0; k < 16; ++k) {
                const float weight = recurrent((block + k) * units + unit);
                const Four gradient = of_gates[block + k];
                TESSERA_UNROLL for (int w = 0; w < 4; ++w) sums.at[w] += weight * gradient.at[w];
              }
            }
            of_output[unit] = sums;
          }
          team.team_barrier();
        }
      });
}

/// What the input layer sees of each window.
struct Inputs {
  explicit Inputs(const Windows& windows)
      : signal(view_of(windows.signal)), starts(view_of(windows.starts)), frames(view_of(windows.frames)) {}

  KOKKOS_FORCEINLINE_FUNCTION Acceleration operator()(int window, Index step) const {
    const auto sample = acceleration_at(signal, starts(window) + step);
    return frames.extent(0) == 0 ? sample : frames(window).turn(sample);
  }

  View<const float*> signal;
  View<const Index*> starts;
  View<const WearerFrame*> frames;
};

}  // namespace portable

void find_frames(engine::Device& device, const Windows& windows, std::span<WearerFrame> frames) {
  const portable::Inputs inputs(windows);
  const auto found = view_of(frames);
  const int steps = windows.steps;
  Kokkos::parallel_for(
      "nn::find_frames", engine::Range(engine::exec_of(device), 0, windows.count()),
      KOKKOS_LAMBDA(Index window) { found(window) = WearerFrame::of(inputs.signal, inputs.starts(window), steps); });
}

void embed(engine::Device& device, const Windows& windows, std::span<const float> weights, int units,
           std::span<float> embedded) {
  // Four units at a time make a vector on a core, and one store on a GPU.
  const int fours = units / 4;
  const portable::Inputs inputs(windows);
  const auto rows = packs_of<const Four>(weights.data(), std::ssize(weights));
  const auto outputs = packs_of<Four>(embedded.data(), std::ssize(embedded));
  constexpr int all = 1 << 30;
  const int share = engine::on_host ? all : 1;
  const int shares = engine::on_host ? 1 : fours;
  const int count = windows.count();
  for_each_cell(
      device, "nn::embed", windows.steps, count * shares, KOKKOS_LAMBDA(Index step, int cell) {
        const int window = cell / shares;
        const auto input = inputs(window, step);
        const float x = input.x;
        const float y = input.y;
        const float z = input.z;
        const Index first = (step * count + window) * fours;
        for (int f = cell % shares; f < fours && f < cell % shares + share; ++f) {
          Four sums = rows(axes * fours + f);
          TESSERA_UNROLL for (int i = 0; i < 4; ++i) {
            const float sum =
                sums.at[i] + x * rows(f).at[i] + y * rows(fours + f).at[i] + z * rows(2 * fours + f).at[i];
            sums.at[i] = sum < 0 ? 0 : sum;
          }
          outputs(first + f) = sums;
        }
      });
}

void gather(engine::Device& device, const Windows& windows, std::span<float> inputs) {
  const portable::Inputs samples(windows);
  const auto rows = packs_of<Four>(inputs.data(), std::ssize(inputs));
  const int count = windows.count();
  for_each_cell(
      device, "nn::gather", windows.steps, count, KOKKOS_LAMBDA(Index step, int window) {
        const auto input = samples(window, step);
        rows(step * count + window) = {{input.x, input.y, input.z, 1}};
      });
}

void run_cell(engine::Device& device, const CellPass& pass) {
  const engine::TwinRegion region(device, pass.gates == nullptr ? "nn::run_cell_in_inference" : "nn::run_cell");
  if (engine::runs_simd_twin(device)) return simd::run_cell(pass, device.threads());
#ifdef KOKKOS_ENABLE_CUDA
  if (tensor::suits(device, pass)) return tensor::run_cell(engine::exec_of(device), pass);
#endif
  // Sixteen windows to a team save loads, where there are enough of them to fill a GPU and their state is small.
  const bool is_wide = pass.gates == nullptr && pass.units <= 64 && (engine::on_host || pass.windows >= 8192);
  (is_wide ? portable::run_cell<4> : portable::run_cell<1>)(engine::exec_of(device), pass);
}

void cell_backward(engine::Device& device, const CellPass& pass, std::span<const float> from_above,
                   std::span<const float> recurrent) {
  const engine::TwinRegion region(device, "nn::cell_backward");
  if (engine::runs_simd_twin(device)) return simd::cell_backward(pass, from_above, recurrent, device.threads());
  portable::cell_backward(engine::exec_of(device), pass, view_of(from_above), view_of(recurrent));
}

}  // namespace tessera::nn

#include <algorithm>
#include <numbers>
#include <vector>

#include "nn/kernels/recurrent.hpp"
#include "nn/model.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/kernels/recurrent_simd.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// A vector holds neighbouring units. A thread takes a few windows through all their steps, so that one layer's weights
// and their state stay in its caches.

HWY_BEFORE_NAMESPACE();
namespace tessera::nn::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, lstm_block>;
using Vector = hn::Vec<Floats>;
constexpr Floats d;
constexpr int lanes = static_cast<int>(hn::MaxLanes(d));

/// e^(-steepness x), to about 2e-7. It stays under 2^40, so that three can be multiplied.
HWY_INLINE Vector decay(Vector x, float steepness = 1) {
  const float slope = -steepness * std::numbers::log2e_v<float>;
  x = Min(Max(x, Set(d, 40 / slope)), Set(d, -40 / slope));
  // Adding this leaves the nearest whole number in the lowest bits.
  const Vector shifter = Set(d, 0x1.8p23F);
  const Vector shifted = MulAdd(x, Set(d, slope), shifter);
  const Vector rest = MulAdd(x, Set(d, slope), Sub(shifter, shifted));
  // The minimax polynomial of 2^rest, for |rest| <= 1/2.
  Vector series = Set(d, 1.3264727e-3F);
  for (const float term : {9.6715131e-3F, 5.5507338e-2F, 0.24022242F, 0.69314698F, 1.0F})
    series = MulAdd(series, rest, Set(d, term));
  const hn::RebindToUnsigned<Floats> bits;
  return BitCast(d, Add(BitCast(bits, series), hn::ShiftLeft<23>(BitCast(bits, shifted))));
}

HWY_INLINE Vector sigmoid(Vector x, float steepness = 1) { return Div(Set(d, 1), Add(decay(x, steepness), Set(d, 1))); }

HWY_INLINE Vector tanh(Vector x) { return MulSub(sigmoid(x, 2), Set(d, 2), Set(d, 1)); }

/// The weights are taken in panels of so many columns. With six windows, their sums fill the registers that they leave.
constexpr Index panel_vectors = lanes == 16 ? 4 : 2;
constexpr Index panel = panel_vectors * lanes;

/// Sets some windows' sums of one panel. `last_outputs` is null in the first step.
template <Index windows>
HWY_INLINE void multiply(const float* weights, const float* inputs, const float* last_outputs, Index units,
                         float* gates) {
  Vector sums[windows * panel_vectors];
#pragma GCC unroll 24
  for (Index i = 0; i < windows * panel_vectors; ++i)
    sums[i] = Load(d, weights + 2 * units * panel + i % panel_vectors * lanes);
#pragma GCC unroll 1
  for (const float* values : {inputs, last_outputs}) {
    if (values == nullptr) break;
#pragma GCC unroll 4
    for (Index k = 0; k < units; ++k, weights += panel) {
#pragma GCC unroll 24
      for (Index i = 0; i < windows * panel_vectors; ++i) {
        sums[i] = MulAdd(Load(d, weights + i % panel_vectors * lanes), Set(d, values[i / panel_vectors * units + k]),
                         sums[i]);
      }
    }
  }
#pragma GCC unroll 24
  for (Index i = 0; i < windows * panel_vectors; ++i)
    StoreU(sums[i], d, gates + i / panel_vectors * 4 * units + i % panel_vectors * lanes);
}

/// `fixed_units` is the number of units if that is known when compiling, which saves registers, and else 0.
template <Index fixed_units>
HWY_NOINLINE void multiply_block(const float* panels, const float* inputs, const float* last_outputs, Index any_units,
                                 float* gates) {
  const Index units = fixed_units > 0 ? fixed_units : any_units;
  static_assert(lstm_block == 6 + 5 + 5);
  for (Index column = 0; column < 4 * units; column += panel, panels += (2 * units + 1) * panel) {
    multiply<6>(panels, inputs, last_outputs, units, gates + column);
    for (const Index first : {6, 11}) {
      multiply<5>(panels, inputs + first * units, last_outputs == nullptr ? nullptr : last_outputs + first * units,
                  units, gates + first * 4 * units + column);
    }
  }
}

/// Replaces the sums by their activations, which a backward pass needs.
HWY_NOINLINE void activate(float* gates, Index units, const float* last_cells, float* cells, float* outputs) {
  for (Index window = 0; window < lstm_block; ++window) {
    for (Index at = window * units; at < (window + 1) * units; at += lanes) {
      float* const own = gates + 3 * window * units + at;
      const auto sum = [&](Index gate) HWY_ATTR { return LoadU(d, own + gate * units); };
      const Vector values[4] = {sigmoid(sum(0)), tanh(sum(1)), sigmoid(sum(2)), sigmoid(sum(3))};
      for (Index gate = 0; gate < 4; ++gate) StoreU(values[gate], d, own + gate * units);
      const Vector cell = MulAdd(values[2], LoadU(d, last_cells + at), Mul(values[0], values[1]));
      StoreU(cell, d, cells + at);
      StoreU(Mul(values[3], tanh(cell)), d, outputs + at);
    }
  }
}

/// The same outputs over common denominators, with two divisions instead of five. Short loops let a core overlap more
/// of their turns.
HWY_NOINLINE void update_cells(float* gates, Index units, float* cells, float* outputs) {
  const Vector one = Set(d, 1);
  for (Index window = 0; window < lstm_block; ++window) {
    for (float* own = gates + 4 * window * units; own < gates + (4 * window + 1) * units; own += lanes) {
      for (Index gate = 0; gate < 4; ++gate)
        Store(decay(Load(d, own + gate * units), gate == 1 ? 2 : 1), d, own + gate * units);
    }
  }
  for (Index window = 0; window < lstm_block; ++window) {
    for (Index at = window * units; at < (window + 1) * units; at += lanes) {
      const float* const own = gates + 3 * window * units + at;
      const Vector candidate = Load(d, own + units);
      const Vector under_new = Mul(Add(one, Load(d, own)), Add(one, candidate));
      const Vector under_old = Add(one, Load(d, own + 2 * units));
      const Vector over = MulAdd(Load(d, cells + at), under_new, Mul(Sub(one, candidate), under_old));
      Store(Div(over, Mul(under_new, under_old)), d, cells + at);
    }
  }
  for (Index window = 0; window < lstm_block; ++window) {
    for (Index at = window * units; at < (window + 1) * units; at += lanes) {
      const Vector cell = decay(Load(d, cells + at), 2);
      const Vector under = Mul(Add(one, cell), Add(one, Load(d, gates + 3 * (window + 1) * units + at)));
      StoreU(Div(Sub(one, cell), under), d, outputs + at);
    }
  }
}

void run_block(const CellPass& pass, int first_window) {
  const Index units = pass.units;
  const Index rows = 2 * units + 1;
  const Index block_values = lstm_block * units;
  const auto memory = hwy::AllocateAligned<float>(5 * block_values + rows * 4 * units);
  float* const sums = memory.get();
  float* const cells = sums + 4 * block_values;
  float* const panels = std::fill_n(cells, block_values, 0.0F);
  for (Index column = 0; column < 4 * units; column += panel) {
    for (Index k = 0; k < rows; ++k)
      std::copy_n(pass.weights + k * 4 * units + column, panel, panels + column * rows + k * panel);
  }
  constexpr Index default_units = LstmShape().units;
  const auto multiply_step = units == default_units ? multiply_block<default_units> : multiply_block<0>;
  const Index step_values = pass.windows * units;
  for (Index step = 0, at = first_window * units; step < pass.steps; ++step, at += step_values) {
    float* const gates = pass.gates == nullptr ? sums : pass.gates + 4 * at;
    multiply_step(panels, pass.inputs + at, step == 0 ? nullptr : pass.outputs + at - step_values, units, gates);
    if (pass.gates == nullptr) {
      update_cells(gates, units, cells, pass.outputs + at);
    } else {
      activate(gates, units, step == 0 ? cells : pass.cells + at - step_values, pass.cells + at, pass.outputs + at);
    }
  }
}

HWY_INLINE Vector flush_denormals(Vector gradient) {
  return IfThenZeroElse(Lt(Abs(gradient), Set(d, min_gradient)), gradient);
}

void block_backward(const CellPass& pass, const float* from_above, const float* recurrent, int first_window) {
  const Index units = pass.units;
  const Vector one = Set(d, 1);
  std::vector<float> of_output(lstm_block * units);
  std::vector<float> of_cell(lstm_block * units);
  for (int step = pass.steps - 1; step >= 0; --step) {
    const Index row = Index{step} * pass.windows + first_window;
    for (Index w = 0; w < lstm_block; ++w) {
      for (Index unit = 0; unit < units; unit += lanes) {
        const Index at = (row + w) * units + unit;
        float* const gates = pass.gates + (row + w) * 4 * units + unit;
        const Vector in = LoadU(d, gates);
        const Vector candidate = LoadU(d, gates + units);
        const Vector forget = LoadU(d, gates + 2 * units);
        const Vector out = LoadU(d, gates + 3 * units);
        const Vector squashed = tanh(LoadU(d, pass.cells + at));
        const Vector before = step == 0 ? Zero(d) : LoadU(d, pass.cells + at - pass.windows * units);
        const Vector d_output = flush_denormals(Add(LoadU(d, from_above + at), LoadU(d, &of_output[w * units + unit])));
        const Vector d_cell = flush_denormals(
            MulAdd(Mul(d_output, out), NegMulAdd(squashed, squashed, one), LoadU(d, &of_cell[w * units + unit])));
        StoreU(Mul(d_cell, forget), d, &of_cell[w * units + unit]);
        StoreU(Mul(Mul(d_cell, candidate), NegMulAdd(in, in, in)), d, gates);
        StoreU(Mul(Mul(d_cell, in), NegMulAdd(candidate, candidate, one)), d, gates + units);
        StoreU(Mul(Mul(d_cell, before), NegMulAdd(forget, forget, forget)), d, gates + 2 * units);
        StoreU(Mul(Mul(d_output, squashed), NegMulAdd(out, out, out)), d, gates + 3 * units);
      }
    }
    constexpr int windows = 8;
    for (Index first = 0; first < lstm_block; first += windows) {
      const float* const of_gates = pass.gates + (row + first) * 4 * units;
      for (Index unit = 0; unit < units; unit += lanes) {
        Vector sums[windows];
        for (auto& sum : sums) sum = Zero(d);
        for (Index k = 0; k < 4 * units; ++k) {
          const Vector weight = LoadU(d, recurrent + k * units + unit);
          for (Index w = 0; w < windows; ++w) sums[w] = MulAdd(weight, Set(d, of_gates[w * 4 * units + k]), sums[w]);
        }
        for (int w = 0; w < windows; ++w) StoreU(sums[w], d, &of_output[(first + w) * units + unit]);
      }
    }
  }
}

}  // namespace tessera::nn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::nn::simd {

HWY_EXPORT(run_block);
HWY_EXPORT(block_backward);

void run_cell(const CellPass& pass, int threads) {
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int first = 0; first < pass.windows; first += lstm_block) HWY_DYNAMIC_DISPATCH(run_block)(pass, first);
}

void cell_backward(const CellPass& pass, std::span<const float> from_above, std::span<const float> recurrent,
                   int threads) {
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int first = 0; first < pass.windows; first += lstm_block) {
    HWY_DYNAMIC_DISPATCH(block_backward)(pass, from_above.data(), recurrent.data(), first);
  }
}

}  // namespace tessera::nn::simd
#endif

#include <vector>

#include "nn/kernels/recurrent.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/kernels/recurrent_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// A vector holds neighbouring units. A thread takes a few windows through all their steps, so that one layer's weights
// stay in its first cache.

HWY_BEFORE_NAMESPACE();
namespace tessera::nn::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, lstm_block>;
using Vector = hn::Vec<Floats>;
constexpr Floats d;
constexpr int lanes = static_cast<int>(hn::MaxLanes(d));

/// 1 / (1 + e^(-steepness x)), to about 1e-7.
HWY_INLINE Vector sigmoid(Vector x, float steepness = 1) {
  constexpr float log2_e = 1.44269504F;
  const Vector power = Min(Max(Mul(x, Set(d, -steepness * log2_e)), Set(d, -60)), Set(d, 60));
  // Adding this leaves the nearest whole number in the lowest bits.
  const Vector shifter = Set(d, 0x1.8p23F);
  const Vector shifted = Add(power, shifter);
  const Vector rest = Sub(power, Sub(shifted, shifter));
  // Taylor's series of 2^rest, for |rest| <= 1/2.
  Vector series = Set(d, 1.5403530e-4F);
  for (const float term : {1.3333558e-3F, 9.6181291e-3F, 5.5504109e-2F, 2.4022651e-1F, 6.9314718e-1F, 1.0F}) {
    series = MulAdd(series, rest, Set(d, term));
  }
  const hn::RebindToUnsigned<Floats> bits;
  const Vector exponential = BitCast(d, Add(BitCast(bits, series), hn::ShiftLeft<23>(BitCast(bits, shifted))));
  return Div(Set(d, 1), Add(exponential, Set(d, 1)));
}

HWY_INLINE Vector tanh(Vector x) { return MulSub(sigmoid(x, 2), Set(d, 2), Set(d, 1)); }

template <int windows>
HWY_INLINE void add_products(const float* weights, const float* values, int units, Vector (&sums)[windows][4]) {
  for (int k = 0; k < units; ++k, weights += 4 * Index{units}) {
    Vector weight[4];
    for (Index gate = 0; gate < 4; ++gate) weight[gate] = LoadU(d, weights + gate * units);
    for (int w = 0; w < windows; ++w) {
      const Vector value = Set(d, values[w * units + k]);
      for (int gate = 0; gate < 4; ++gate) sums[w][gate] = MulAdd(weight[gate], value, sums[w][gate]);
    }
  }
}

void run_block(const CellPass& pass, int first_window) {
  // As many sums as the registers hold beside the weights.
  constexpr int windows = lanes == 16 ? 4 : 2;
  const int units = pass.units;
  const Index step_values = Index{pass.windows} * units;
  std::vector<float> cells(Index{lstm_block} * units);
  for (int step = 0; step < pass.steps; ++step) {
    for (Index first = 0; first < lstm_block; first += windows) {
      const Index row = Index{step} * pass.windows + first_window + first;
      for (int unit = 0; unit < units; unit += lanes) {
        const float* const weights = pass.weights + unit;
        Vector sums[windows][4];
        for (auto& of_window : sums) {
          for (Index gate = 0; gate < 4; ++gate)
            of_window[gate] = LoadU(d, weights + (8 * Index{units} + gate) * units);
        }
        add_products(weights, pass.inputs + row * units, units, sums);
        if (step > 0)
          add_products(weights + 4 * Index{units} * units, pass.outputs + row * units - step_values, units, sums);
#pragma GCC unroll 4
        for (int w = 0; w < windows; ++w) {
          const Vector gates[4] = {sigmoid(sums[w][0]), tanh(sums[w][1]), sigmoid(sums[w][2]), sigmoid(sums[w][3])};
          float* const kept = &cells[(first + w) * units + unit];
          const Vector cell = MulAdd(gates[2], LoadU(d, kept), Mul(gates[0], gates[1]));
          StoreU(cell, d, kept);
          StoreU(Mul(gates[3], tanh(cell)), d, pass.outputs + (row + w) * units + unit);
          if (pass.gates == nullptr) continue;
          StoreU(cell, d, pass.cells + (row + w) * units + unit);
          for (int gate = 0; gate < 4; ++gate)
            StoreU(gates[gate], d, pass.gates + ((row + w) * 4 + gate) * units + unit);
        }
      }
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

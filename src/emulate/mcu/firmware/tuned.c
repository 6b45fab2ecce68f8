/* The fast firmware. A fused multiply-add takes 3 cycles and a lone load 2, so this multiplies and adds apart and loads
 * eight weights at a time: 3.3 cycles a product. Its activations share their divisions and read 2^x from a table. */
#include "exponential.h"
#include "falls.h"
#include "posture.h"

enum {
  block_units = 4, /* the four gates of so many units fill half of the registers */
  block_rows = 4 * block_units,
  table_bits = 8,
  table_size = (1 << table_bits) + 1,
  fraction_bits = 22
};

static const float log2_e = 1.44269504F;

/* Places, in floats. The arranged weights begin with the table. Unless they stay in place, the work area begins with
 * them. */
typedef struct {
  int units; /* padded to whole blocks */
  int input_layer;
  int cells;
  int last_layer; /* in the network's own weights */
  int outputs;    /* each layer's follows its input, so the two form the packed vector of a cell */
  int states;
  int gates;
  int end;
} Plan;

static int cell_floats(int units) { return 4 * units * (2 * units + 1); }

static inline void make_plan(const FallsNetwork* network, Plan* plan) {
  const int input_floats = network->units * (falls_axes + 1);
  plan->units = (network->units + block_units - 1) / block_units * block_units;
  plan->input_layer = table_size;
  plan->cells = plan->input_layer + input_floats;
  const int arranged = plan->cells + network->layers * cell_floats(plan->units);
  plan->last_layer = network->in_place ? arranged : input_floats + network->layers * cell_floats(network->units);
  plan->outputs = network->in_place ? 0 : arranged;
  plan->states = plan->outputs + (network->layers + 1) * plan->units;
  plan->gates = plan->states + network->layers * plan->units;
  plan->end = plan->gates + 4 * plan->units;
}

size_t falls_work_floats(const FallsNetwork* network) {
  Plan plan;
  make_plan(network, &plan);
  return plan.end;
}

/* Lays a cell out as `multiply_block` reads it, scaled so that a gate's sum is the exponent of 2 that it needs. */
static float* arrange_cell(const float* packed, int units, int padded, float* to) {
  const float* const biases = packed + 8 * units * units;
  for (int first = 0; first < padded; first += block_units) {
    for (int input = -1; input < 2 * padded; ++input) {
      const int source = input < padded ? input : input - padded;
      const int column = input < padded ? source : units + source;
      for (int slot = 0; slot < block_rows; ++slot) {
        const int unit = first + slot / 4;
        const int gate = slot % 4;
        const int row = gate * units + unit;
        float weight = 0;
        if (unit < units && source < units) weight = input < 0 ? biases[row] : packed[row * 2 * units + column];
        *to++ = weight * (gate == 1 ? -2 * log2_e : -log2_e);
      }
    }
  }
  return to;
}

void falls_start(const FallsNetwork* network, float* work) {
  if (network->in_place) return;
  Plan plan;
  make_plan(network, &plan);
  const int units = network->units;
  /* The chords between entries lie above 2^x, by (ln 2 / 256)^2 / 12 on average. Over a window that bias would add up.
   */
  const float centring = 1 - 6.1e-7F;
  for (int i = 0; i < table_size; ++i) work[i] = centring * exponential((float)i / (log2_e * (1 << table_bits)));
  float* to = work + plan.input_layer;
  for (int unit = 0; unit < units; ++unit) {
    for (int axis = 0; axis < falls_axes; ++axis) *to++ = network->weights[unit * falls_axes + axis];
    *to++ = network->weights[units * falls_axes + unit];
  }
  const float* cell = network->weights + units * (falls_axes + 1);
  for (int layer = 0; layer < network->layers; ++layer, cell += cell_floats(units))
    to = arrange_cell(cell, units, plan.units, to);
}

#if HAS_ARM_FPU && defined(__ARM_FEATURE_SAT)
/* clang-format off */
#define PRODUCTS(input, a, b, c, d, e, f, g, h) \
  "vldmia %[weights]!, {s0-s7}\n" \
  ".irp weight, s0, s1, s2, s3, s4, s5, s6, s7\n vmul.f32 \\weight, \\weight, " #input "\n .endr\n" \
  "vadd.f32 " #a ", " #a ", s0\n vadd.f32 " #b ", " #b ", s1\n vadd.f32 " #c ", " #c ", s2\n vadd.f32 " #d ", " #d ", s3\n" \
  "vadd.f32 " #e ", " #e ", s4\n vadd.f32 " #f ", " #f ", s5\n vadd.f32 " #g ", " #g ", s6\n vadd.f32 " #h ", " #h ", s7\n"
#define COLUMN(input) \
  PRODUCTS(input, s16, s17, s18, s19, s20, s21, s22, s23) PRODUCTS(input, s24, s25, s26, s27, s28, s29, s30, s31)

/* Sixteen biases, then sixteen weights for each input. Four inputs a round keep the loop inside the flash cache. */
static inline const float* multiply_block(const float* weights, const float* inputs, int count, float* sums) {
  __asm__ volatile(
      "vldmia %[weights]!, {s16-s31}\n"
      "1: vldmia %[inputs]!, {s8-s11}\n"
      COLUMN(s8) COLUMN(s9) COLUMN(s10) COLUMN(s11)
      "subs %[count], #4\n"
      "bne 1b\n"
      "vstmia %[sums], {s16-s31}\n"
      : [weights] "+&r"(weights), [inputs] "+&r"(inputs), [count] "+&r"(count)
      : [sums] "r"(sums)
      : "cc", "memory", "d0", "d1", "d2", "d3", "d4", "d5", "d8", "d9", "d10", "d11", "d12", "d13", "d14", "d15");
  return weights;
}
/* clang-format on */

/* With `fraction_bits`, from -32 to just under 32. */
static inline int32_t to_fixed_point(float value) {
  FloatBits fixed = {value};
  __asm__("vcvt.s32.f32 %0, %0, %1" : "+t"(fixed.value) : "i"(fraction_bits));
  return __builtin_arm_ssat(fixed.bits, fraction_bits + 6);
}

#else
/* The same two in C, for other processors. */
static inline const float* multiply_block(const float* weights, const float* inputs, int count, float* sums) {
  for (int row = 0; row < block_rows; ++row) {
    float sum = weights[row];
    for (int input = 0; input < count; ++input) sum += weights[(1 + input) * block_rows + row] * inputs[input];
    sums[row] = sum;
  }
  return weights + (1 + count) * block_rows;
}

static inline int32_t to_fixed_point(float value) {
  const int32_t limit = (int32_t)32 << fraction_bits;
  return value >= 32 ? limit - 1 : value > -32 ? (int32_t)(value * (float)((int32_t)1 << fraction_bits)) : -limit;
}
#endif

/* Returns the weights of the next cell. */
NOIPA static const float* multiply(const float* weights, const float* inputs, int units, float* gates) {
  for (int row = 0; row < 4 * units; row += block_rows)
    weights = multiply_block(weights, inputs, 2 * units, gates + row);
  return weights;
}

/* To a relative 1e-6. The exponent saturates at 32 either way, so that three such powers have a finite product. */
static inline float two_to_the(float exponent, const FloatBits* table) {
  const int32_t clamped = to_fixed_point(exponent);
  const int between_bits = fraction_bits - table_bits;
  const FloatBits* const entry = table + ((clamped >> between_bits) & ((1 << table_bits) - 1));
  const int32_t between = ((entry[1].bits - entry[0].bits) * (clamped & ((1 << between_bits) - 1))) >> between_bits;
  const FloatBits power = {.bits = entry[0].bits + between + (clamped >> fraction_bits) * (1 << 23)};
  return power.value;
}

/* A sigmoid is 1 / (1 + p) and a tanh (1 - p) / (1 + p), so a common denominator leaves two divisions of five. */
NOIPA static void update_cell(const float* gates, int units, const FloatBits* table, float* state, float* output) {
  for (int unit = 0; unit < units; ++unit, gates += 4) {
    const float candidate = two_to_the(gates[1], table);
    const float entering = (1 + two_to_the(gates[0], table)) * (1 + candidate);
    const float forgetting = 1 + two_to_the(gates[2], table);
    const float leaving = 1 + two_to_the(gates[3], table);
    const float next = (state[unit] * entering + (1 - candidate) * forgetting) / (entering * forgetting);
    const float squashed = two_to_the(-2 * log2_e * next, table);
    state[unit] = next;
    output[unit] = (1 - squashed) / (leaving * (1 + squashed));
  }
}

NOIPA static void rectify(const float* weights, const float* sample, int units, float* output) {
  const float x = sample[0];
  const float y = sample[1];
  const float z = sample[2];
  for (int unit = 0; unit < units; ++unit, weights += falls_axes + 1) {
    const float sum = (weights[0] * x + weights[1] * y) + (weights[2] * z + weights[3]);
    output[unit] = (sum + absolute(sum)) * 0.5F;
  }
}

void falls_classify(const FallsNetwork* network, float* work, const float* samples, float* probabilities) {
  Plan plan;
  make_plan(network, &plan);
  const int units = network->units;
  float* const outputs = work + plan.outputs;
  const float* const arranged = network->in_place ? network->weights : work;
  clear(outputs, plan.gates - plan.outputs);
  WearerFrame frame;
  find_frame(samples, network->window, &frame);
  for (int step = 0; step < network->window; ++step) {
    float input[falls_axes];
    take_input(network, &frame, samples + step * falls_axes, input);
    rectify(arranged + plan.input_layer, input, units, outputs);
    const float* weights = arranged + plan.cells;
    for (int layer = 0; layer < network->layers; ++layer) {
      weights = multiply(weights, outputs + layer * plan.units, plan.units, work + plan.gates);
      update_cell(work + plan.gates, units, (const FloatBits*)arranged, work + plan.states + layer * plan.units,
                  outputs + (layer + 1) * plan.units);
    }
  }
  /* The last layer runs once, so it stays in flash. */
  const float* const last = network->weights + plan.last_layer;
  for (int label = 0; label < falls_classes; ++label) {
    float sum = last[falls_classes * units + label];
    for (int unit = 0; unit < units; ++unit)
      sum += last[label * units + unit] * outputs[network->layers * plan.units + unit];
    probabilities[label] = sum;
  }
  softmax(probabilities, falls_classes);
}

/* The firmware as Fontanella published it: general matrix products, and that work's Algorithms 2 and 3. */
#include "exponential.h"
#include "falls.h"
#include "posture.h"

typedef struct {
  int rows;
  int columns;
  const float* values;
} Matrix;

/* Unrolled by four, as is the CMSIS routine that the original calls. `noipa` keeps it general. */
NOIPA static void multiply(const Matrix* left, const Matrix* right, float* product) {
  for (int row = 0; row < left->rows; ++row) {
    for (int column = 0; column < right->columns; ++column) {
      const float* across = left->values + row * left->columns;
      const float* down = right->values + column;
      float sum = 0;
#pragma GCC unroll 4
      for (int left_over = left->columns; left_over > 0; --left_over, down += right->columns) sum += *across++ * *down;
      *product++ = sum;
    }
  }
}

NOINLINE static void add(float* sums, const float* more, int count) {
  for (int i = 0; i < count; ++i) sums[i] += more[i];
}

NOINLINE static float exponential_less_one(float x) {
  float power;
  const float part = reduced_exponential(x, &power);
  return (power - 1) + power * part;
}

NOINLINE static float hyperbolic_tangent(float x) {
  const float size = absolute(x);
  float value = 1;
  if (size < 0x1p-12F) {
    value = size;
  } else if (size < 1) {
    const float less_one = exponential_less_one(-2 * size);
    value = -less_one / (less_one + 2);
  } else if (size < 9) {
    value = 1 - 2 / (exponential_less_one(2 * size) + 2);
  }
  return x < 0 ? -value : value;
}

NOINLINE static float sigmoid(float x) {
  if (x >= 0) return 1 / (1 + exponential(-x));
  const float power = exponential(x);
  return power / (1 + power);
}

/* Returns the weights of the next layer. */
static const float* apply_layer(const float* weights, int outputs, int inputs, const float* from, float* to) {
  const Matrix matrix = {outputs, inputs, weights};
  const Matrix vector = {inputs, 1, from};
  multiply(&matrix, &vector, to);
  add(to, weights + outputs * inputs, outputs);
  return weights + outputs * (inputs + 1);
}

NOINLINE static void update_cell(const float* gates, int units, float* state, float* output) {
  for (int unit = 0; unit < units; ++unit) {
    state[unit] =
        sigmoid(gates[2 * units + unit]) * state[unit] + sigmoid(gates[unit]) * hyperbolic_tangent(gates[units + unit]);
    output[unit] = sigmoid(gates[3 * units + unit]) * hyperbolic_tangent(state[unit]);
  }
}

static int weight_count(const FallsNetwork* network) {
  const int units = network->units;
  return units * (falls_axes + 1) + network->layers * 4 * units * (2 * units + 1) + falls_classes * (units + 1);
}

static int copied_weights(const FallsNetwork* network) { return network->in_place ? 0 : weight_count(network); }

size_t falls_work_floats(const FallsNetwork* network) {
  return copied_weights(network) + (2 * network->layers + 5) * network->units;
}

void falls_start(const FallsNetwork* network, float* work) {
  /* Volatile, or a compiler might call memcpy. */
  volatile float* const copy = work;
  for (int i = copied_weights(network); i-- > 0;) copy[i] = network->weights[i];
}

void falls_classify(const FallsNetwork* network, float* work, const float* samples, float* probabilities) {
  const int units = network->units;
  const int layers = network->layers;
  float* const gates = work + copied_weights(network);
  /* Each layer's output follows its input, so the two form the packed vector of a cell without a copy. */
  float* const outputs = gates + 4 * units;
  float* const states = outputs + (layers + 1) * units;
  const float* const first_layer = network->in_place ? network->weights : work;
  const float* weights = first_layer;
  clear(outputs, (2 * layers + 1) * units);
  WearerFrame frame;
  find_frame(samples, network->window, &frame);
  for (int step = 0; step < network->window; ++step) {
    float input[falls_axes];
    take_input(network, &frame, samples + step * falls_axes, input);
    weights = apply_layer(first_layer, units, falls_axes, input, outputs);
    for (int unit = 0; unit < units; ++unit) outputs[unit] = outputs[unit] > 0 ? outputs[unit] : 0;
    for (int layer = 0; layer < layers; ++layer) {
      weights = apply_layer(weights, 4 * units, 2 * units, outputs + layer * units, gates);
      update_cell(gates, units, states + layer * units, outputs + (layer + 1) * units);
    }
  }
  apply_layer(weights, falls_classes, units, outputs + layers * units, probabilities);
  softmax(probabilities, falls_classes);
}

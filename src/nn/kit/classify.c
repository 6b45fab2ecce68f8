#include "classify.h"

#include <float.h>

#include "exponential.h"

enum { channels = CLASSIFY_CHANNELS, units = CLASSIFY_HIDDEN, line = CLASSIFY_SIDE * CLASSIFY_DEPTH };

/* A block is so many neighbouring values that the sums of four pixels fit in the registers. */
#if defined(__ARM_NEON) && !defined(CLASSIFY_NO_NEON)
#include <arm_neon.h>

enum { block_size = 8 };
typedef struct {
  float32x4_t low, high;
} Block;

static inline void load(Block* to, const float* from) {
  to->low = vld1q_f32(from);
  to->high = vld1q_f32(from + 4);
}

static inline void store(const Block* from, float* to) {
  vst1q_f32(to, from->low);
  vst1q_f32(to + 4, from->high);
}

static inline void add_scaled(Block* sums, const Block* values, const float* factor) {
  const float32x4_t factors = vld1q_dup_f32(factor);
  sums->low = vmlaq_f32(sums->low, values->low, factors);
  sums->high = vmlaq_f32(sums->high, values->high, factors);
}

static inline void add_products(Block* sums, const Block* left, const Block* right) {
  sums->low = vmlaq_f32(sums->low, left->low, right->low);
  sums->high = vmlaq_f32(sums->high, left->high, right->high);
}

static inline void keep_greater(Block* best, const Block* other) {
  best->low = vmaxq_f32(best->low, other->low);
  best->high = vmaxq_f32(best->high, other->high);
}

#else
enum { block_size = 4 };
typedef struct {
  float a, b, c, d;
} Block;

static inline void load(Block* to, const float* from) {
  to->a = from[0];
  to->b = from[1];
  to->c = from[2];
  to->d = from[3];
}

static inline void store(const Block* from, float* to) {
  to[0] = from->a;
  to[1] = from->b;
  to[2] = from->c;
  to[3] = from->d;
}

static inline void add_scaled(Block* sums, const Block* values, const float* factor) {
  sums->a += values->a * *factor;
  sums->b += values->b * *factor;
  sums->c += values->c * *factor;
  sums->d += values->d * *factor;
}

static inline void add_products(Block* sums, const Block* left, const Block* right) {
  sums->a += left->a * right->a;
  sums->b += left->b * right->b;
  sums->c += left->c * right->c;
  sums->d += left->d * right->d;
}

static inline void keep_greater(Block* best, const Block* other) {
  best->a = other->a > best->a ? other->a : best->a;
  best->b = other->b > best->b ? other->b : best->b;
  best->c = other->c > best->c ? other->c : best->c;
  best->d = other->d > best->d ? other->d : best->d;
}
#endif

static const float zeros[block_size] = {0};

/* One block of channels of one pooled pixel, whose four windows start at `corner`. */
static inline void convolve_block(const float* corner, int side, int depth, const float* weights, float* output) {
  Block top_left, top_right, bottom_left, bottom_right, weight;
  const float* const biases = weights + 9 * depth * channels;
  load(&top_left, biases);
  load(&top_right, biases);
  load(&bottom_left, biases);
  load(&bottom_right, biases);
  for (int y = 0; y < 3; ++y) {
    const float* const top = corner + y * side * depth;
    const float* const bottom = top + side * depth;
    /* The three taps of a line, with all their channels, are one run of the input. */
    for (int k = 0; k < 3 * depth; ++k, weights += channels) {
      load(&weight, weights);
      add_scaled(&top_left, &weight, top + k);
      add_scaled(&top_right, &weight, top + depth + k);
      add_scaled(&bottom_left, &weight, bottom + k);
      add_scaled(&bottom_right, &weight, bottom + depth + k);
    }
  }
  Block best;
  load(&best, zeros);
  keep_greater(&best, &top_left);
  keep_greater(&best, &top_right);
  keep_greater(&best, &bottom_left);
  keep_greater(&best, &bottom_right);
  store(&best, output);
}

/* A 3x3 convolution, its ReLU and its 2x2 max pooling. Returns the weights of the next layer. */
static const float* convolve(const float* inputs, int side, int depth, const float* weights, float* outputs) {
  const int pooled = (side - 2) / 2;
  for (int y = 0; y < pooled; ++y) {
    for (int x = 0; x < pooled; ++x) {
      for (int channel = 0; channel < channels; channel += block_size, outputs += block_size)
        convolve_block(inputs + 2 * (y * side + x) * depth, side, depth, weights + channel, outputs);
    }
  }
  return weights + (9 * depth + 1) * channels;
}

static float dot(const float* left, const float* right, int count) {
  Block sums, one, other;
  load(&sums, zeros);
  for (; count >= block_size; count -= block_size, left += block_size, right += block_size) {
    load(&one, left);
    load(&other, right);
    add_products(&sums, &one, &other);
  }
  float parts[block_size];
  store(&sums, parts);
  float sum = 0;
  for (int i = 0; i < block_size; ++i) sum += parts[i];
  for (int i = 0; i < count; ++i) sum += left[i] * right[i];
  return sum;
}

/* Returns the weights of the next layer. */
static const float* apply_layer(const float* inputs, int count, const float* weights, float* outputs, int rows) {
  for (int row = 0; row < rows; ++row)
    outputs[row] = weights[rows * count + row] + dot(weights + row * count, inputs, count);
  return weights + rows * (count + 1);
}

#if CLASSIFY_HAS_CENTRES
/* Mahalanobis's, to the nearest of `points`. Each has its values, then their product with the precision matrix. */
static float distance_to(const ClassifyWork* work, const float* points, int count) {
  /* Anything nearer is rounding. */
  const float min_square = 1e-4F;
  float nearest = FLT_MAX;
  for (; count > 0; --count, points += 2 * units) {
    float square = 0;
    for (int unit = 0; unit < units; ++unit)
      square += (work->hidden[unit] - points[unit]) * (work->weighted[unit] - points[units + unit]);
    nearest = square < nearest ? square : nearest;
  }
  return square_root(nearest > min_square ? nearest : min_square);
}

static float distance_of(ClassifyWork* work, float probability) {
  for (int unit = 0; unit < units; ++unit)
    work->weighted[unit] = dot(classify_precision + unit * units, work->hidden, units);
  const float known = distance_to(work, classify_points, CLASSIFY_CLASSES);
  const float unknown =
      distance_to(work, classify_points + 2 * units * CLASSIFY_CLASSES, CLASSIFY_POINTS - CLASSIFY_CLASSES);
  /* An unknown image counts only where it is the nearer one. */
  return known * (known > unknown ? known / unknown : 1) / probability;
}

#else
/* A model of release 0.1 takes the Euclidean distance to the nearest training image. */
static float distance_of(ClassifyWork* work, float probability) {
  (void)probability;
  float nearest = 0;
  for (int point = 0; point < CLASSIFY_POINTS; ++point) {
    const float cosine = dot(classify_points + point * units, work->hidden, units);
    nearest = cosine > nearest ? cosine : nearest;
  }
  return nearest < 1 ? square_root(2 - 2 * nearest) : 0;
}
#endif

/* For at most a line, so that the sum fits. */
static float squared_differences(const uint8_t* first, const uint8_t* second, int count) {
  int32_t sum = 0;
  for (int i = 0; i < count; ++i) sum += (first[i] - second[i]) * (first[i] - second[i]);
  return (float)sum;
}

/* The mean over the planes of each one's own variance, so that a flat colour has none. */
static float variance_of(const uint8_t* pixels) {
  float squares = 0;
  for (int plane = 0; plane < CLASSIFY_DEPTH; ++plane) {
    int32_t sum = 0;
    for (int i = plane; i < CLASSIFY_SIDE * line; i += CLASSIFY_DEPTH) sum += pixels[i];
    const float mean = (float)sum / (CLASSIFY_SIDE * CLASSIFY_SIDE);
    for (int y = 0; y < CLASSIFY_SIDE; ++y) {
      float of_line = 0;
      for (int i = y * line + plane; i < (y + 1) * line; i += CLASSIFY_DEPTH)
        of_line += ((float)pixels[i] - mean) * ((float)pixels[i] - mean);
      squares += of_line;
    }
  }
  return squares / (CLASSIFY_SIDE * line);
}

/* Whether pixels that lie CLASSIFY_LAG apart differ too little, as in a blank, or are too unlike, as in noise. */
static int is_featureless(const uint8_t* pixels, float min_detail, float min_correlation) {
  float squares = 0;
  for (int y = 0; y < CLASSIFY_SIDE; ++y) {
    const uint8_t* const row = pixels + y * line;
    squares += squared_differences(row, row + CLASSIFY_LAG * CLASSIFY_DEPTH, line - CLASSIFY_LAG * CLASSIFY_DEPTH);
    if (y >= CLASSIFY_LAG) squares += squared_differences(row, row - CLASSIFY_LAG * line, line);
  }
  const float semivariance = squares / (4 * (CLASSIFY_SIDE - CLASSIFY_LAG) * line);
  const float variance = variance_of(pixels);
  return square_root(semivariance) < min_detail || (variance > 0 ? 1 - semivariance / variance : 0) < min_correlation;
}

void classify_image(ClassifyWork* work, const uint8_t* pixels, ClassifyResult* result) {
  for (int i = 0; i < CLASSIFY_SIDE * line; ++i)
    work->even.input[i] = ((float)pixels[i] - CLASSIFY_LEVEL_CENTRE) * (1.0F / CLASSIFY_LEVEL_SPREAD);
  const float* weights = convolve(work->even.input, CLASSIFY_SIDE, CLASSIFY_DEPTH, classify_weights, work->odd_maps);
  weights = convolve(work->odd_maps, classify_side_1, channels, weights, work->even.maps);
  weights = convolve(work->even.maps, classify_side_2, channels, weights, work->odd_maps);
  weights = apply_layer(work->odd_maps, classify_side_3 * classify_side_3 * channels, weights, work->hidden, units);
  for (int unit = 0; unit < units; ++unit) work->hidden[unit] = work->hidden[unit] > 0 ? work->hidden[unit] : 0;
  apply_layer(work->hidden, units, weights, result->probabilities, CLASSIFY_CLASSES);
  int best = 0;
  for (int label = 1; label < CLASSIFY_CLASSES; ++label)
    best = result->probabilities[label] > result->probabilities[best] ? label : best;
  softmax(result->probabilities, CLASSIFY_CLASSES);
  result->predicted = best;
  result->label = -1;

  const float* const limits = classify_limits + 3 * best;
  if (is_featureless(pixels, limits[1], limits[2])) {
    const FloatBits minus_infinity = {.bits = -0x800000};
    result->known_score = minus_infinity.value;
    return;
  }
  const float length = square_root(dot(work->hidden, work->hidden, units));
  for (int unit = 0; unit < units; ++unit) work->hidden[unit] /= length > 0 ? length : 1;
  result->known_score = -distance_of(work, result->probabilities[best]);
  if (result->known_score >= limits[0]) result->label = best;
}

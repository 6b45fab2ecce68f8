/* What makes both firmwares independent of how the sensor is worn: the wearer's frame, and the event rule. */
#ifndef TESSERA_POSTURE_H
#define TESSERA_POSTURE_H

#include "exponential.h"
#include "falls.h"

typedef struct {
  float up[falls_axes];      /* along the window's mean */
  float tipping[falls_axes]; /* across `up`, the way that its second half's mean lies from its first's */
} WearerFrame;

static inline float dot(const float* a, const float* b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

static inline float sum_of_axis(const float* samples, int count, int axis) {
  float sum = 0;
  for (int i = 0; i < count; ++i) sum += samples[i * falls_axes + axis];
  return sum;
}

/* A direction that rests on less than `min_length` fades to nothing. */
static inline void make_direction(float* vector, float min_length) {
  const float factor = 1 / square_root(dot(vector, vector) + min_length * min_length);
  for (int axis = 0; axis < falls_axes; ++axis) vector[axis] *= factor;
}

NOINLINE static void find_frame(const float* samples, int steps, WearerFrame* frame) {
  const int half = steps / 2;
  const float share = 1 / (float)steps;
  for (int axis = 0; axis < falls_axes; ++axis) {
    const float first = sum_of_axis(samples, half, axis);
    const float second = sum_of_axis(samples + half * falls_axes, steps - half, axis);
    frame->up[axis] = (first + second) * share;
    frame->tipping[axis] = (second - first) * (2 * share);
  }
  make_direction(frame->up, 0.01F);
  const float vertical = dot(frame->tipping, frame->up);
  for (int axis = 0; axis < falls_axes; ++axis) frame->tipping[axis] -= frame->up[axis] * vertical;
  make_direction(frame->tipping, 0.1F);
}

/* In the wearer's frame: the parts along `up` and `tipping`, and the length of the rest. */
NOINLINE static void take_input(const FallsNetwork* network, const WearerFrame* frame, const float* sample,
                                float* input) {
  if (!network->wearer_frame) {
    input[0] = sample[0];
    input[1] = sample[1];
    input[2] = sample[2];
    return;
  }
  float rest[falls_axes];
  input[0] = dot(sample, frame->up);
  input[1] = dot(sample, frame->tipping);
  for (int axis = 0; axis < falls_axes; ++axis)
    rest[axis] = sample[axis] - frame->up[axis] * input[0] - frame->tipping[axis] * input[1];
  input[2] = square_root(dot(rest, rest));
}

/* Returns the length of the mean. */
NOINLINE static float find_mean(const FallsSamples* posture, float* mean) {
  const float share = 1 / (float)posture->count;
  for (int axis = 0; axis < falls_axes; ++axis)
    mean[axis] = sum_of_axis(posture->samples, posture->count, axis) * share;
  return square_root(dot(mean, mean));
}

static inline float movement_of(const FallsSamples* posture, const float* mean) {
  float sum = 0;
  for (int i = 0; i < posture->count; ++i) {
    float offset[falls_axes];
    for (int axis = 0; axis < falls_axes; ++axis) offset[axis] = posture->samples[i * falls_axes + axis] - mean[axis];
    sum += dot(offset, offset);
  }
  return sum * (1 / (float)posture->count);
}

/* The greatest sum over consecutive samples of their excess over `gravity`, as a speed in m/s. */
static inline float impact_of(const FallsSamples* window, float gravity) {
  float sum = 0;
  float greatest = 0;
  for (int i = 0; i < window->count; ++i) {
    const float* const sample = window->samples + i * falls_axes;
    sum += square_root(dot(sample, sample)) - gravity;
    sum = sum > 0 ? sum : 0;
    greatest = sum > greatest ? sum : greatest;
  }
  return greatest * 0.0980665F;
}

int falls_confirm(const FallsRule* rule, const FallsContext* context) {
  float before[falls_axes];
  float after[falls_axes];
  const float first = find_mean(&context->before, before);
  const float second = find_mean(&context->after, after);
  /* A sensor's offsets make 1 g read less in some postures, and a mere turn must not pass for an impact. */
  const float gravity = first > second ? first : second;
  /* All three are worked out, so that the time is that of a real fall. */
  return (dot(before, after) <= rule->max_cosine * (first * second)) &
         (movement_of(&context->after, after) <= rule->max_movement) &
         (impact_of(&context->window, gravity) >= rule->min_impact * gravity);
}

#endif

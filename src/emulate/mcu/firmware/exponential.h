/* What both firmwares need of a mathematical library. */
#ifndef TESSERA_EXPONENTIAL_H
#define TESSERA_EXPONENTIAL_H

#include <stdint.h>

typedef union {
  float value;
  int32_t bits;
} FloatBits;

/* Splits e^x into power * (1 + what is returned). */
static inline float reduced_exponential(float x, float* power) {
  if (x < -87.0F) x = -87.0F;
  const int32_t whole = (int32_t)(x * 1.44269504F + (x < 0 ? -0.5F : 0.5F));
  /* ln 2 in two parts, the first short enough for an exact product. */
  const float rest = (x - (float)whole * 0.693359375F) + (float)whole * 2.12194440e-4F;
  const FloatBits scale = {.bits = (whole + 127) << 23};
  *power = scale.value;
  return rest +
         rest * rest * (1.0F / 2 + rest * (1.0F / 6 + rest * (1.0F / 24 + rest * (1.0F / 120 + rest * (1.0F / 720)))));
}

/* For x below 88. */
__attribute__((noinline)) static float exponential(float x) {
  float power;
  const float part = reduced_exponential(x, &power);
  return power + power * part;
}

__attribute__((noinline)) static void softmax(float* values, int count) {
  float greatest = values[0];
  float total = 0;
  for (int i = 1; i < count; ++i) greatest = values[i] > greatest ? values[i] : greatest;
  for (int i = 0; i < count; ++i) total += values[i] = exponential(values[i] - greatest);
  for (int i = 0; i < count; ++i) values[i] /= total;
}

#endif

/* What the firmware needs of the C library, which a board may lack. */
#ifndef TESSERA_EXPONENTIAL_H
#define TESSERA_EXPONENTIAL_H

#include <stdint.h>

#ifdef __GNUC__
#define NOINLINE __attribute__((noinline))
#define absolute __builtin_fabsf
#else
#include <math.h>
#define NOINLINE
#define absolute fabsf
#endif

/* Also keeps GCC from making a copy of the function for each caller. */
#if defined(__GNUC__) && !defined(__clang__)
#define NOIPA __attribute__((noipa))
#else
#define NOIPA NOINLINE
#endif

#if defined(__GNUC__) && defined(__arm__) && defined(__ARM_FP)
#define HAS_ARM_FPU 1
#else
#define HAS_ARM_FPU 0
#endif

static inline float square_root(float x) {
#if HAS_ARM_FPU
  /* The built-in would call the C library to set errno. */
  __asm__("vsqrt.f32 %0, %0" : "+t"(x));
  return x;
#elif defined(__GNUC__)
  return __builtin_sqrtf(x);
#else
  return sqrtf(x);
#endif
}

/* Volatile, or a compiler would make a call of memset of it. */
static inline void clear(volatile float* values, int count) {
  for (int i = 0; i < count; ++i) values[i] = 0;
}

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
NOINLINE static float exponential(float x) {
  float power;
  const float part = reduced_exponential(x, &power);
  return power + power * part;
}

NOINLINE static void softmax(float* values, int count) {
  float greatest = values[0];
  float total = 0;
  for (int i = 1; i < count; ++i) greatest = values[i] > greatest ? values[i] : greatest;
  for (int i = 0; i < count; ++i) total += values[i] = exponential(values[i] - greatest);
  for (int i = 0; i < count; ++i) values[i] /= total;
}

#endif

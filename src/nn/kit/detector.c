#include "detector.h"

#include <float.h>

static const FallsNetwork network = FALLS_NETWORK;

/* Places in the ring, from its oldest sample, when a window is due. */
enum { window_first = falls_posture_samples + falls_lead_samples, window_last = window_first + FALLS_WINDOW - 1 };

/* Marks a missing sample. Unlike NaN, it means the same under -ffast-math. */
static const float missing = FLT_MAX;

static int is_finite(float value) {
  const union {
    float value;
    uint32_t bits;
  } number = {value};
  return (number.bits & 0x7F800000U) != 0x7F800000U;
}

/* Copies the sample unless it is missing, and returns how many it copied. */
static int take_sample(const FallsDetector* detector, int place, float* to) {
  const int wrapped = detector->oldest + place;
  const float* const sample = detector->ring[wrapped < falls_ring_samples ? wrapped : wrapped - falls_ring_samples];
  if (sample[0] == missing) return 0;
  to[0] = sample[0];
  to[1] = sample[1];
  to[2] = sample[2];
  return 1;
}

/* Takes the posture's second, from `farthest` towards the window. Where under half of it is there, nearer samples fill
 * in; the window itself is whole. Returns whether none had to. */
static int take_posture(const FallsDetector* detector, int farthest, int nearest, float* to, FallsSamples* posture) {
  const int step = nearest > farthest ? 1 : -1;
  int passed = 0;
  posture->samples = to;
  posture->count = 0;
  for (int place = farthest; place != nearest + step; place += step, ++passed) {
    if (passed >= falls_posture_samples && 2 * posture->count >= falls_posture_samples) break;
    posture->count += take_sample(detector, place, to + posture->count * falls_axes);
  }
  return passed == falls_posture_samples;
}

static int is_confirmed(FallsDetector* detector) {
  FallsContext context;
  context.window.samples = detector->window;
  context.window.count = FALLS_WINDOW;
  take_posture(detector, 0, window_last, detector->postures[0], &context.before);
  const int has_settled =
      take_posture(detector, falls_ring_samples - 1, window_first, detector->postures[1], &context.after);
  FallsRule rule;
  rule.max_cosine = FALLS_MAX_COSINE;
  /* A fall may be what silenced the sensor. */
  rule.max_movement = has_settled ? FALLS_MAX_MOVEMENT : FLT_MAX;
  rule.min_impact = FALLS_MIN_IMPACT;
  return falls_confirm(&rule, &context);
}

static FallsOutcome decide(FallsDetector* detector) {
  for (int i = 0; i < FALLS_WINDOW; ++i) {
    if (!take_sample(detector, window_first + i, detector->window + i * falls_axes)) return falls_waiting;
  }
  falls_classify(&network, detector->work, detector->window, detector->probabilities);
  const float probability = detector->probabilities[falls_classes - 1];
  if (!(probability >= FALLS_THRESHOLD) || !is_confirmed(detector)) return falls_quiet;

  FallsEvent* const event = &detector->event;
  const int is_new = detector->event_is_open == 0;
  event->end = detector->samples - falls_delay_samples;
  if (is_new) event->start = event->end - FALLS_WINDOW;
  if (is_new || probability > event->probability) event->probability = probability;
  /* Windows that overlap or touch, and neighbours, form one event. */
  detector->event_is_open = 1 + (FALLS_WINDOW > FALLS_STRIDE ? FALLS_WINDOW : FALLS_STRIDE);
  return is_new ? falls_alarm : falls_same_fall;
}

void falls_reset(FallsDetector* detector) {
  for (int i = 0; i < falls_ring_samples; ++i) detector->ring[i][0] = missing;
  detector->samples = 0;
  detector->oldest = 0;
  detector->until_window = FALLS_WINDOW + falls_delay_samples;
  detector->event_is_open = 0;
}

FallsOutcome falls_push(FallsDetector* detector, const float* sample) {
  float* const slot = detector->ring[detector->oldest];
  slot[0] = missing;
  if (sample != NULL && is_finite(sample[0] + sample[1] + sample[2])) {
    slot[0] = sample[0];
    slot[1] = sample[1];
    slot[2] = sample[2];
  }
  if (++detector->oldest == falls_ring_samples) detector->oldest = 0;
  ++detector->samples;
  if (detector->event_is_open > 0) --detector->event_is_open;
  if (--detector->until_window > 0) return falls_waiting;
  detector->until_window = FALLS_STRIDE;
  return decide(detector);
}

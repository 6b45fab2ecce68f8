/* The whole fall detector: it takes one sample at a time, and raises the events that `tessera falls` finds. */
#ifndef TESSERA_DETECTOR_H
#define TESSERA_DETECTOR_H

#include <stdint.h>

#include "falls.h"
#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  /* A window is decided so many samples after its last: 2 s. To end a recording, push as many missing ones. */
  falls_delay_samples = falls_settling_samples + falls_posture_samples,
  falls_ring_samples = falls_posture_samples + falls_lead_samples + FALLS_WINDOW + falls_delay_samples
};

typedef enum {
  falls_waiting,  /* no window was due, or it had a gap */
  falls_quiet,    /* a window was classified, and is no fall */
  falls_alarm,    /* it is a fall, and begins an event */
  falls_same_fall /* it is a fall, and extends the last event */
} FallsOutcome;

/* In samples since the reset, modulo 2^32. */
typedef struct {
  uint32_t start;
  uint32_t end;
  float probability; /* of FALL: the greatest of its windows */
} FallsEvent;

/* All the memory that the detector needs, besides its stack and its weights. */
typedef struct {
  float probabilities[falls_classes]; /* of the last window that was classified: BKG, ALERT and FALL */
  FallsEvent event;                   /* the last one */

  /* The rest is private. */
  uint32_t samples;
  int oldest;        /* its place in the ring */
  int until_window;  /* samples */
  int event_is_open; /* for so many more samples */
  float ring[falls_ring_samples][falls_axes];
  float window[FALLS_WINDOW * falls_axes];
  float postures[2][falls_posture_samples * falls_axes];
  float work[FALLS_WORK_FLOATS];
} FallsDetector;

void falls_reset(FallsDetector* detector);

/* `sample` is x, y and z in g, at 100 Hz; null, or NaN, for one that is missing. Every FALLS_STRIDE samples this runs
 * the network, so the sensor's queue must hold the samples that arrive meanwhile. */
FallsOutcome falls_push(FallsDetector* detector, const float* sample);

#ifdef __cplusplus
}
#endif

#endif

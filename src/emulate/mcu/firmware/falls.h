/* The fall detector on a Cortex-M4F. Add either plain.c or tuned.c to a board's project. Neither needs a C library. */
#ifndef TESSERA_FALLS_H
#define TESSERA_FALLS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { falls_axes = 3, falls_classes = 3 };

/* From the header that `tessera export` writes: FALLS_NETWORK. */
typedef struct {
  int units;
  int layers;
  int window;
  const float* weights;
  int wearer_frame; /* else the network sees the sensor's own axes */
  int in_place;     /* the weights are read where they lie, as in flash. tuned.c then needs them as a kit has them */
} FallsNetwork;

/* The size of `work` below. */
size_t falls_work_floats(const FallsNetwork* network);

/* Once, before the first window: brings the weights from flash into `work`, unless they stay in place. */
void falls_start(const FallsNetwork* network, float* work);

/* `samples` holds a window of x, y and z in g at 100 Hz. Gives the probabilities of BKG, ALERT and FALL. */
void falls_classify(const FallsNetwork* network, float* work, const float* samples, float* probabilities);

/* A likely fall is checked against its window and two postures, each of falls_posture_samples: one that ends
 * falls_lead_samples before the window, and one that starts falls_settling_samples after it. */
enum { falls_posture_samples = 100, falls_lead_samples = 50, falls_settling_samples = 100 };

typedef struct {
  const float* samples;
  int count;
} FallsSamples;

typedef struct {
  FallsSamples before;
  FallsSamples window;
  FallsSamples after;
} FallsContext;

typedef struct {
  float max_cosine;   /* of the angle between the postures */
  float max_movement; /* of the later one, as a mean square in g^2 */
  float min_impact;   /* in m/s */
} FallsRule;

/* The defaults of `tessera falls`: 30 degrees, 0.4 g and 1 m/s. */
#define FALLS_RULE \
  { 0.8660254F, 0.16F, 1.0F }

/* Whether the window holds an impact, after which the wearer has another posture and is still. */
int falls_confirm(const FallsRule* rule, const FallsContext* context);

#ifdef __cplusplus
}
#endif

#endif

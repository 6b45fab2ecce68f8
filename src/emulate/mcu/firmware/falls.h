/* The fall detector on a Cortex-M4F. Add either plain.c or tuned.c to a board's project. Neither needs a C library. */
#ifndef TESSERA_FALLS_H
#define TESSERA_FALLS_H

#include <stddef.h>

enum { falls_axes = 3, falls_classes = 3 };

/* From the header that `tessera export` writes: {FALLS_UNITS, FALLS_LAYERS, FALLS_WINDOW, falls_weights}. */
typedef struct {
  int units;
  int layers;
  int window;
  const float* weights;
} FallsNetwork;

/* The size of `work` below. */
size_t falls_work_floats(const FallsNetwork* network);

/* Once, before the first window: brings the weights from flash into `work`. */
void falls_start(const FallsNetwork* network, float* work);

/* `samples` holds a window of x, y and z in g at 100 Hz. Gives the probabilities of BKG, ALERT and FALL. */
void falls_classify(const FallsNetwork* network, float* work, const float* samples, float* probabilities);

#endif

/* The whole classifier: the network, and the rejection of unknown images as `tessera classify` does it by default. */
#ifndef TESSERA_CLASSIFY_H
#define TESSERA_CLASSIFY_H

#include <stdint.h>

#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The sides of the maps after each convolution and its pooling. */
enum {
  classify_side_1 = (CLASSIFY_SIDE - 2) / 2,
  classify_side_2 = (classify_side_1 - 2) / 2,
  classify_side_3 = (classify_side_2 - 2) / 2
};

/* All the memory that the classifier needs, besides its stack and its weights. Private. */
typedef struct {
  float odd_maps[classify_side_1 * classify_side_1 * CLASSIFY_CHANNELS];
  union {
    float input[CLASSIFY_SIDE * CLASSIFY_SIDE * CLASSIFY_DEPTH];
    float maps[classify_side_2 * classify_side_2 * CLASSIFY_CHANNELS];
  } even;
  float hidden[CLASSIFY_HIDDEN];
  float weighted[CLASSIFY_HIDDEN];
} ClassifyWork;

typedef struct {
  float probabilities[CLASSIFY_CLASSES];
  int predicted;     /* the most probable class, as an index into classify_class_names */
  float known_score; /* higher is more surely of a known class; minus infinity for a blank image or noise */
  int label;         /* as `predicted`, or -1 if the image is rejected */
} ClassifyResult;

/* `pixels` is the image squeezed to a square of CLASSIFY_SIDE, as (y, x, channel): grey, or red, green and blue. */
void classify_image(ClassifyWork* work, const uint8_t* pixels, ClassifyResult* result);

#ifdef __cplusplus
}
#endif

#endif

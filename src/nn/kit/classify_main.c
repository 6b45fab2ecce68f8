/* Classifies a made-up image, and compares the answer with Tessera's own. */
#include "classify.h"
#include "system.h"
#include "test_vector.h"

static ClassifyWork work;
static ClassifyResult result;

static int is_near(float found, float expected, float tolerance) {
  return found - expected <= tolerance && expected - found <= tolerance;
}

int main(void) {
  classify_image(&work, test_pixels, &result);
  print(result.label < 0 ? "unknown, and most like " : "known: ");
  print(classify_class_names[result.predicted]);
  int passes = result.label == TEST_LABEL;
#ifdef TEST_KNOWN_SCORE /* unless the model takes the image for a blank or for noise */
  passes &= is_near(result.known_score, TEST_KNOWN_SCORE, 1e-3F * (1 - TEST_KNOWN_SCORE));
#endif
  for (int label = 0; label < CLASSIFY_CLASSES; ++label)
    passes &= is_near(result.probabilities[label], test_probabilities[label], 1e-5F);
  print(passes ? "\npassed\n" : "\nFAILED: the probabilities, the score or the label are not Tessera's\n");
  return !passes;
}

/* Feeds the detector a made-up fall, and compares its answers with Tessera's own. Those are for the defaults of
 * model.h. */
#include "detector.h"
#include "system.h"
#include "test_vector.h"

static FallsDetector detector;

int main(void) {
  int windows = 0;
  int alarms = 0;
  int errors = 0;
  falls_reset(&detector);
  for (int i = 0; i < TEST_SAMPLES + falls_delay_samples; ++i) {
    const FallsOutcome outcome = falls_push(&detector, i < TEST_SAMPLES ? test_samples + i * falls_axes : NULL);
    if (outcome == falls_waiting) continue;
    if (outcome == falls_alarm) {
      print("alarm\n");
      ++alarms;
    }
    for (int label = 0; label < falls_classes && windows < TEST_WINDOWS; ++label) {
      const float error = detector.probabilities[label] - test_probabilities[windows * falls_classes + label];
      errors += !(error > -1e-5F && error < 1e-5F);
    }
    ++windows;
  }
  const int passes = errors == 0 && windows == TEST_WINDOWS && alarms == TEST_ALARMS;
  print(passes ? "passed\n" : "FAILED: the probabilities or the alarms are not Tessera's\n");
  return !passes;
}

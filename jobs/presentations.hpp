#pragma once

#include "base/job.hpp"

// For the jobs' declarations. Each is defined in the presentation.cpp of its subject.
namespace tessera {

Presentation unmix_presentation();
Presentation pool_presentation();
Presentation synth_presentation();
Presentation transform_presentation();
/// For a job that scores a cube's pixels, and has /regions.
Presentation scores_presentation();
Presentation cover_presentation();
Presentation stereo_presentation();
Presentation ipu_presentation();
Presentation detect_presentation();
Presentation detect_train_presentation();
Presentation tune_presentation();
Presentation landmarks_presentation();
Presentation expression_train_presentation();
Presentation classify_presentation();
Presentation classify_train_presentation();
Presentation falls_presentation();
Presentation falls_train_presentation();

}  // namespace tessera

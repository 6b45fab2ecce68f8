#include "faces/training/training.hpp"

#include "faces/training/cascade.hpp"
#include "faces/training/check.hpp"
#include "faces/training/detector.hpp"
#include "faces/training/experts.hpp"
#include "faces/training/shape_model.hpp"

namespace tessera::faces {
namespace {

struct LevelPlan {
  Registration registration;
  int iterations;
};

/// The paper's ten iterations. Its one registration, with a face of 50 pixels, is too coarse to end on.
constexpr LevelPlan plans[] = {{{80, 44}, 4}, {{120, 80}, 3}, {{160, 116}, 3}};

}  // namespace

Index training_bytes(Index faces, Index starts_each) {
  // The model, and the buffers that the device and the algebra keep from one part to the next.
  constexpr Index throughout = 96 * mebibyte;
  return throughout + std::max(Cascade::bytes(faces * starts_each), detector_training_bytes(faces));
}

TrainedModel train_model(const TrainingContext& context, const TrainingSet& set, Index starts_each, Timers& timers) {
  Index steps = 2 + detector_rounds;
  for (const auto& plan : plans) steps += 2 + plan.iterations;
  context.progress.begin("train", steps);

  timers.begin_stage("shape");
  std::vector<Points> points;
  for (const auto& face : set.faces) points.push_back(face.points);
  Model model{train_shape_model(context, points, set.shape_model)};
  const Examples examples(context, set.faces, model.shape);
  context.advance();

  timers.begin_stage("fitting");
  Cascade cascade(context, examples, starts_each);
  for (const auto& [registration, iterations] : plans) {
    model.levels.push_back({registration});
    model.levels.back().experts = train_experts(context, model, examples);
    cascade.train_level(model, iterations);
  }

  timers.begin_stage("detector");
  model.detector = train_detector(context, examples, set.backgrounds);
  timers.begin_stage("check");
  model.check = train_check(context, model, examples, set.backgrounds);
  context.advance();
  return {model, cascade.error(model.shape)};
}

}  // namespace tessera::faces

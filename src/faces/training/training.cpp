#include "faces/training/training.hpp"

#include <fmt/core.h>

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

/// Cheng et al. have ten iterations too. Their one registration, with a face of 50 pixels, is too coarse to end on.
constexpr LevelPlan plans[] = {{{80, 44}, 4}, {{120, 80}, 3}, {{160, 116}, 3}};

constexpr Index max_background_pixels = Index{640} * 480;
/// The most that the versions of a face take.
constexpr Index bytes_for_each_face = 400'000;

/// What has been learnt so far. The shape model is soon learnt again, and all random choices are keyed by their step.
std::string state_of(const Model& model, const Cascade& cascade) {
  StateWriter state;
  const auto add = [&](const std::vector<float>& values) {
    state.add(std::ssize(values));
    state.add_values(values);
  };
  state.add(std::ssize(model.levels));
  for (const auto& level : model.levels) {
    for (const auto* part : {&level.experts, &level.dictionary, &level.regressors}) add(*part);
  }
  add(model.detector.filters.empty() ? std::vector<float>() : roots_of(model.detector));
  cascade.save(state);
  return std::move(state.bytes);
}

void restore(std::string_view bytes, Model& model, Cascade& cascade) {
  StateReader state(bytes);
  const auto take = [&] { return state.take_values<float>(state.take<Index>()); };
  for (const auto& plan : std::span(plans).first(std::min(state.take<std::size_t>(), std::size(plans))))
    model.levels.push_back({plan.registration, take(), take(), take()});
  if (const auto roots = take(); !roots.empty()) model.detector = make_detector(roots);
  cascade.restore(state);
  require(state.is_at_end(), "a checkpoint is that of another training");
}

}  // namespace

TrainingSet::TrainingSet(engine::Context& context, Index face_count, Index background_count, Index starts_each)
    : starts_each(starts_each) {
  // The model, and the buffers that the device and the algebra keep from one part to the next.
  constexpr Index throughout = 96 * mebibyte;
  const Index working =
      throughout + std::max(Cascade::bytes(face_count * starts_each), detector_training_bytes(face_count));
  const Index held = face_count * bytes_for_each_face + background_count * max_background_pixels;
  const auto what = fmt::format("{} faces with {} perturbations each", face_count, starts_each);
  std::ignore = context.budget().take(engine::Pool::host, held + working, what);
  memory = context.budget().take(engine::Pool::host, held, what);
}

std::vector<LabelledFace> cut_out_faces(const GreyImage& image, std::span<const Points> faces,
                                        const std::string& labels) {
  const auto [rows, columns] = image.size;
  std::vector<LabelledFace> found;
  for (const auto& points : faces) {
    if (containment(box_of(points), {0, 0, static_cast<float>(columns - 1), static_cast<float>(rows - 1)}) < 0.5)
      throw InputError(fmt::format("a face of {} lies mostly outside its {}x{} pixels", labels, columns, rows));
    found.push_back(cut_out(image, points));
  }
  return found;
}

GreyImage as_background(const GreyImage& image) {
  const double factor = std::sqrt(max_background_pixels / static_cast<double>(image.size.pixels()));
  return factor >= 1 ? image : scaled(image, factor);
}

TrainedModel train_model(const TrainingContext& context, const TrainingSet& set, std::string& state) {
  auto& timers = context.engine.timers();
  Index steps = 2 + detector_rounds;
  for (const auto& plan : plans) steps += 2 + plan.iterations;
  context.engine.progress().begin("train", steps);

  timers.begin_stage("shape");
  std::vector<Points> points;
  for (const auto& face : set.faces) points.push_back(face.points);
  Model model{train_shape_model(context, points, set.shape_model)};
  const Examples examples(context, set.faces, model.shape);
  context.advance();

  timers.begin_stage("fitting");
  Cascade cascade(context, examples, set.starts_each);
  if (!state.empty()) restore(state, model, cascade);
  for (std::size_t level = 0; level < std::size(plans); ++level) {
    if (level == model.levels.size()) {
      model.levels.push_back({plans[level].registration});
      model.levels.back().experts = train_experts(context, model, examples);
      cascade.begin_level(model);
      state = state_of(model, cascade);
      context.poll();
    }
    while (model.levels[level].iterations() < plans[level].iterations) {
      cascade.add_regressor(model);
      state = state_of(model, cascade);
      context.advance();
    }
  }

  timers.begin_stage("detector");
  if (model.detector.filters.empty()) {
    model.detector = train_detector(context, examples, set.backgrounds);
    state = state_of(model, cascade);
    context.poll();
  }
  timers.begin_stage("check");
  model.check = train_check(context, model, examples, set.backgrounds);
  context.advance();
  return {model, cascade.error(model.shape)};
}

}  // namespace tessera::faces

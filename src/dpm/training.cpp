#include "dpm/training.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/random.hpp"
#include "base/wording.hpp"
#include "dpm/example_cache.hpp"
#include "dpm/mining.hpp"
#include "engine/skipped_items.hpp"

namespace tessera::dpm {
namespace {

constexpr int search_interval = 10;
/// Hard negatives are plenty on fewer levels.
constexpr int mining_interval = 4;
/// Negatives a little beyond the margin of -1 are kept too, since the next weights may bring them within it.
constexpr float mining_threshold = -1.1F;
/// The model's own threshold, below which a curve of precision against recall gains nothing.
constexpr float curve_threshold = -1.2F;
constexpr Index min_boxes_each = 10;
constexpr float min_quadratic_weight = 0.03F;

/// What a training settles before it reads an image.
struct TrainingPlan {
  std::map<Index, std::vector<Box>> boxes;  ///< by image
  Index box_count = 0;
  /// Of the images with boxes, for cross-validation. The first is held out until the last rounds.
  std::vector<std::set<Index>> folds;
  Mixture roots;
  double cost = 0;
  std::vector<std::string> warnings;
};

void choose_boxes(const TrainingSet& set, Index max_boxes, TrainingPlan& plan) {
  constexpr int cell_px = finest_root_cell_px;
  std::vector<std::pair<Index, Box>> usable;
  Index all = 0;
  for (const auto& [image, objects] : set.truth) {
    for (const auto& [box, difficult, is_crowd] : objects.front()) {
      all += difficult ? 0 : 1;
      if (!difficult && std::min(box.width(), box.height()) >= min_root_side * cell_px &&
          box.area() >= min_root_cells * cell_px * cell_px)
        usable.emplace_back(image, box);
    }
  }
  const Index count = std::ssize(usable);
  const auto too_small =
      fmt::format("{} of the {} boxes of '{}' are too small for any filter, which needs {} pixels a side and {} in all",
                  all - count, all, set.object_class, min_root_side * cell_px, min_root_cells * cell_px * cell_px);
  if (all == 0)
    throw InputError(fmt::format("the images have no box of '{}' that is not marked difficult", set.object_class));
  if (count < all && count < min_boxes_each) throw InputError(too_small + "; enlarge the images");
  if (count < all) plan.warnings.push_back(too_small + "; they are not learnt");
  if (count > max_boxes)
    plan.warnings.push_back(fmt::format("only {} of the {} boxes are learnt; give more --examples", max_boxes, count));
  plan.box_count = std::min(count, max_boxes);
  for (Index i = 0; i < plan.box_count; ++i) {
    const auto& [image, box] = usable[i * count / plan.box_count];
    plan.boxes[image].push_back(box);
  }
}

TrainingPlan plan_training(const TrainingSet& set, const TrainingSettings& settings) {
  constexpr Index boxes_for_a_component = 200;
  constexpr Index default_max_components = 3;
  constexpr Index max_folds = 5;
  constexpr Index enough_scored = 100;  // images; a large set has them in its first fold
  TrainingPlan plan;
  choose_boxes(set, settings.examples, plan);
  const Index components = settings.components.value_or(
      std::clamp<Index>(plan.box_count / boxes_for_a_component, 1, default_max_components));
  if (plan.box_count < min_boxes_each * components || plan.boxes.size() < 2) {
    throw InputError(
        fmt::format("too few examples: training {} takes {} boxes in at least 2 images, but '{}' has {} in {}",
                    counted(components, "component"), min_boxes_each * components, set.object_class, plan.box_count,
                    plan.boxes.size()));
  }
  std::vector<Box> boxes;
  std::vector<std::pair<double, Index>> draws;
  for (const auto& [image, own] : plan.boxes) {
    boxes.insert(boxes.end(), own.begin(), own.end());
    draws.emplace_back(Random(settings.seed, Purpose::dpm_held_out, image).uniform(), image);
  }
  std::ranges::sort(draws);
  const Index fold_size = std::clamp<Index>(std::ssize(draws) / max_folds, 1, enough_scored);
  plan.folds.resize(std::min({max_folds, std::ssize(draws), divide_up(enough_scored, fold_size)}));
  for (Index i = 0; i < std::ssize(plan.folds) * fold_size; ++i) plan.folds[i / fold_size].insert(draws[i].second);
  plan.roots = design_mixture(boxes, static_cast<int>(components));
  // Release 5's cost suits some thousand boxes. Fewer need more, or the weights would stay too small to reach the
  // margin.
  plan.cost = settings.cost.value_or(std::max(0.002, 1.0 / static_cast<double>(plan.box_count)));
  return plan;
}

/// All that a checkpoint holds.
struct TrainerState {
  Index step = 0;
  Mixture mixture;
  Mixture roots;         ///< as they were before the parts came
  Entries cache;         ///< the positives, then the negatives
  HeldOutScores scores;  ///< of the folds so far
  std::vector<TrainingRound> rounds;
  std::vector<double> objectives;

  template <class Self, class Visit>
  static void for_each_array(Self& state, const Visit& visit) {
    for (auto* own : {&state.mixture, &state.roots}) {
      visit(own->views);
      visit(own->weights);
      visit(own->centre);
    }
    visit(state.scores.matches.hits);
    visit(state.scores.matches.misses);
    visit(state.scores.hits);
    visit(state.rounds);
    visit(state.objectives);
  }

  [[nodiscard]] std::string bytes() const {
    StateWriter writer;
    writer.add(step);
    writer.add(scores.matches.objects);
    writer.add(scores.pruning_threshold);
    for_each_array(*this, [&](const auto& values) {
      writer.add(std::ssize(values));
      writer.add_values(values);
    });
    write_entries(writer, cache);
    return std::move(writer.bytes);
  }

  void restore(const std::string& saved) {
    StateReader reader(saved);
    step = reader.take<Index>();
    scores.matches.objects = reader.take<Index>();
    scores.pruning_threshold = reader.take<float>();
    for_each_array(*this,
                   [&]<class T>(std::vector<T>& values) { values = reader.take_values<T>(reader.take<Index>()); });
    cache = read_entries(reader);
    require(reader.is_at_end(), "a checkpoint does not hold a detector's training");
  }
};

class ModelTrainer {
 public:
  enum class Step { first_roots, round, first_parts, first_fold, last_round, other_folds };

  ModelTrainer(engine::Context& context, const TrainingSet& set, const TrainingSettings& settings,
               const TrainingPlan& plan)
      : context_(context), set_(set), settings_(settings), plan_(plan) {
    state.mixture = state.roots = plan.roots;
  }

  void run(Step step, const std::string& label) {
    label_ = label;
    if (step == Step::first_fold) {
      state.scores = score_fold(plan_.folds.front(), target({}));
      return;
    }
    if (step == Step::other_folds) {
      // The pre-filter has learnt from these, so they say nothing of its threshold.
      for (const auto& fold : std::span(plan_.folds).subspan(1))
        state.scores.matches.add(score_fold(fold, {model_without(fold), curve_threshold}).matches);
      return;
    }
    if (step == Step::first_parts) {
      state.cache.clear();
      state.mixture.add_parts(settings_.part_count, settings_.part_size);
    }
    auto positives = relabel(step);
    if (step == Step::first_roots) state.mixture.face_one_way(positives);
    if (step == Step::first_roots || step == Step::first_parts) state.mixture.centre_on(positives);
    TrainingRound round{state.mixture.views.front().parts, std::ssize(positives), 0, 0, 0, 0};
    renew_cache(positives);
    auto negatives = mine(step, settings_.examples - std::ssize(state.cache));
    round.mined = std::ssize(negatives);
    merge_entries(state.cache, std::move(negatives));
    round.negatives = std::ssize(state.cache);
    if (round.negatives == 0) throw InputError("the images show too little background to learn from; give --negatives");
    merge_entries(state.cache, std::move(positives));
    optimise(round);
  }

  [[nodiscard]] Target target(const Calibration& calibration) const {
    Target target{state.mixture.model(search_interval, true), curve_threshold, state.roots.prefilter()};
    target.model.name = target.model.object_class = set_.object_class;
    target.model.threshold = curve_threshold;
    target.model.working_threshold = calibration.working_threshold;
    target.prefilter->threshold = calibration.prefilter_threshold;
    return target;
  }

  TrainerState state;

 private:
  template <class Wanted>
  [[nodiscard]] std::vector<Index> own_images(const Wanted& is_wanted) const {
    std::vector<Index> images;
    std::ranges::copy_if(set_.own, std::back_inserter(images),
                         [&](Index image) { return set_.truth.contains(image) && is_wanted(image); });
    return images;
  }

  [[nodiscard]] bool learns_from(Index image, Step step) const {
    return step == Step::last_round || !plan_.folds.front().contains(image);
  }

  HeldOutScores score_fold(const std::set<Index>& fold, const Target& target) {
    const auto images = own_images([&](Index image) { return fold.contains(image); });
    return score_held_out(context_, set_.pass(images, label_ + "threshold"), set_.truth, target);
  }

  /// The model that the cache gives without these images' examples. It takes one optimisation, and no mining.
  Model model_without(const std::set<Index>& images) {
    const Timers::Busy busy(context_.timers(), Activity::compute);
    Entries others;
    std::ranges::copy_if(state.cache, std::back_inserter(others), [&](const learn::SvmEntry& own) {
      return !images.contains(own.head.key[own.head.label > 0 ? 1 : 0]);
    });
    auto mixture = state.mixture;
    // The solver stops short of the minimum, and from the whole set's weights would keep a trace of those images.
    std::ranges::fill(mixture.weights, 0.0F);
    learn::solve_svm(others, svm_settings(), mixture.weights, context_.stop());
    return mixture.model(search_interval, true);
  }

  [[nodiscard]] Detector detector_for(const ScanMemory& memory, int interval, float threshold) const {
    auto settings = memory.settings(Precision::exact);
    settings.traces_parts = true;
    return {context_.device(), {{state.mixture.model(interval), threshold}}, settings};
  }

  Entries relabel(Step step) {
    const ScanMemory memory(context_);
    auto detector = detector_for(memory, search_interval, min_score);
    const auto source =
        set_.pass(own_images([&](Index image) { return plan_.boxes.contains(image) && learns_from(image, step); }),
                  label_ + "positives");
    Entries own;
    for_each_image(context_, source, [&](Index image, const PlanarImage& planar) {
      for (int number = 0; const auto& box : plan_.boxes.at(image)) {
        if (auto entry = latent_positive(detector, state.mixture, planar, box)) {
          entry->head.key = {-1, static_cast<int>(image), number};
          own.push_back(std::move(*entry));
        }
        ++number;
      }
    });
    auto all = pool_entries(context_.team(), std::move(own), plan_.box_count);
    if (const auto& skipped = source.reading.skipped->reasons(); 2 * std::ssize(all) < min_boxes_each) {
      throw InputError(
          fmt::format("too few examples: a filter can match only {} of the {} boxes of '{}'; {}", all.size(),
                      plan_.box_count, set_.object_class,
                      skipped.empty() ? "are they very thin, or outside their images?" : skipped.begin()->second));
    }
    return all;
  }

  /// Hands the old positives' dual weights to the new, and leaves the cache at most half full of negatives.
  void renew_cache(Entries& positives) {
    for (auto old = state.cache.begin(); auto& positive : positives) {
      while (old != state.cache.end() && old->head.key < positive.head.key) ++old;
      if (old != state.cache.end() && old->head.key == positive.head.key) positive.head.dual = old->head.dual;
    }
    std::erase_if(state.cache, [](const learn::SvmEntry& own) {
      return own.head.label > 0 || (own.head.dual == 0 && own.head.score < mining_threshold);
    });
    keep_hardest(state.cache, settings_.examples / 2);
  }

  /// The first round takes random negatives. Only the last ones go through all of a large set.
  Entries mine(Step step, Index room) {
    constexpr Index images_in_a_round = 400;
    const Index count = std::ssize(set_.truth);
    const Index stride = step == Step::last_round ? 1 : divide_up(count, images_in_a_round);
    std::set<Index> in_turn;
    for (Index number = 0; const auto& [image, objects] : set_.truth) {
      if (number++ % stride == state.step % stride && learns_from(image, step)) in_turn.insert(image);
    }
    const bool is_random = step == Step::first_roots;
    // Most images have no hard negatives at all, so the others may give more than their share.
    const Index quota = divide_up(is_random ? room / 2 : 3 * room, std::max<Index>(1, std::ssize(in_turn)));
    const ScanMemory memory(context_);
    auto detector = detector_for(memory, mining_interval, is_random ? INFINITY : mining_threshold);
    Entries own;
    for_each_image(context_,
                   set_.pass(own_images([&](Index image) { return in_turn.contains(image); }), label_ + "negatives"),
                   [&](Index image, const PlanarImage& planar) {
                     Random random(settings_.seed, Purpose::dpm_negatives, image);
                     const Sampling sampling{is_random ? 16U : 0U, static_cast<std::uint32_t>(random.below(INT32_MAX))};
                     for (auto& entry : hard_negatives(detector, state.mixture, planar, set_.truth.at(image).front(),
                                                       sampling, std::min(quota, max_quota))) {
                       entry.head.key[0] = static_cast<int>(image);
                       own.push_back(std::move(entry));
                     }
                     if (std::ssize(own) > room + max_quota) keep_hardest(own, room);
                   });
    return pool_entries(context_.team(), std::move(own), room);
  }

  [[nodiscard]] learn::SvmSettings svm_settings() const {
    // A positive stands for its mirror image too, and weighs twice a negative, as in release 5.
    return {.positive_cost = 4 * plan_.cost,
            .negative_cost = plan_.cost,
            .bounded = state.mixture.quadratic_costs(),
            .lower_bound = min_quadratic_weight,
            .seed = settings_.seed};
  }

  /// Every rank solves the same problem, which takes less time than to share the work would.
  void optimise(TrainingRound round) {
    const Timers::Busy busy(context_.timers(), Activity::compute);
    const auto objectives = learn::solve_svm(state.cache, svm_settings(), state.mixture.weights, context_.stop());
    state.objectives.insert(state.objectives.end(), objectives.begin(), objectives.end());
    round.moves = std::ssize(objectives);
    round.support_vectors =
        std::ranges::count_if(state.cache, [](const learn::SvmEntry& own) { return own.head.dual > 0; });
    state.rounds.push_back(round);
    if (round.parts == 0) state.roots = state.mixture;
  }

  /// Of the negatives from one image.
  static constexpr Index max_quota = 200;

  engine::Context& context_;
  const TrainingSet& set_;
  const TrainingSettings& settings_;
  const TrainingPlan& plan_;
  std::string label_;
};

/// The negatives may be there twice while the ranks pool them, while a fold is left out, or while a checkpoint is
/// written.
Index cache_bytes(const TrainingPlan& plan, const TrainingSettings& settings) {
  auto largest = plan.roots;
  if (settings.part_count != 0) largest.add_parts(settings.part_count, settings.part_size);
  Index features = 0;
  for (const auto& view : largest.views) features = std::max(features, view.size());
  return 2 * bytes_of<std::int16_t>(features) * (settings.examples + plan.box_count);
}

}  // namespace

TrainedModel train_model(engine::Context& context, const TrainingSet& set, const TrainingSettings& settings,
                         const std::string& saved, const PollTraining& poll) {
  using Step = ModelTrainer::Step;
  auto plan = plan_training(set, settings);
  const auto cache = context.budget().take(engine::Pool::host, cache_bytes(plan, settings),
                                           fmt::format("a cache of {} examples", settings.examples));
  std::vector steps{Step::first_roots};
  steps.insert(steps.end(), settings.rounds, Step::round);
  if (settings.part_count != 0) {
    steps.push_back(Step::first_parts);
    steps.insert(steps.end(), settings.rounds, Step::round);
  }
  steps.insert(steps.end(), {Step::first_fold, Step::last_round, Step::last_round, Step::other_folds});

  ModelTrainer trainer(context, set, settings, plan);
  auto& state = trainer.state;
  if (!saved.empty()) state.restore(saved);
  const Index resumed_after = std::ssize(state.rounds);
  for (; state.step < std::ssize(steps); ++state.step) {
    poll([&] { return state.bytes(); });
    trainer.run(steps[state.step], fmt::format("{}/{} ", state.step + 1, steps.size()));
  }
  if (const Index missed = plan.box_count - state.rounds.back().positives; missed > 0) {
    plan.warnings.push_back(
        fmt::format("{} of the {} boxes are not learnt, since no component is near their size and shape, or their "
                    "image was skipped",
                    missed, plan.box_count));
  }
  const auto calibration = calibrate(state.scores, curve_threshold);
  const Index scored_images = std::ssize(plan.folds) * std::ssize(plan.folds.front());
  return {trainer.target(calibration),
          calibration,
          plan.cost,
          plan.box_count,
          scored_images,
          resumed_after,
          state.rounds,
          state.objectives,
          plan.warnings};
}

}  // namespace tessera::dpm

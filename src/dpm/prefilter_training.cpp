#include "dpm/prefilter_training.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "dpm/prefilter_trainer.hpp"
#include "engine/skipped_items.hpp"
#include "team/gather.hpp"

namespace tessera::dpm {
namespace {

/// Trains the pre-filters of some models, whose examples fit into memory together, on one rank.
struct PrefilterBatch {
  engine::Context& context;
  const ImagePass& pass;
  Index images;
  const Truth& truth;
  const PrefilterSettings& settings;
  std::vector<Index> members;  ///< among all targets
  std::vector<Target> targets{};
  std::deque<PrefilterTrainer> trainers{};

  /// At most `max_images`, evenly spread; share `turn` of `turns` takes other ones where there are enough.
  [[nodiscard]] std::vector<Index> spread_images(Index max_images, Index turn, Index turns) const {
    const Index used = std::min(images, max_images);
    std::vector<Index> chosen;
    for (Index i = 0; i < used; ++i) chosen.push_back(i * images / used + turn * (images / used) / turns);
    return chosen;
  }

  [[nodiscard]] Sampling sampling_of(Index image, Index round, Index one_in) const {
    const Position words{static_cast<int>(settings.seed >> 32), static_cast<int>(image), static_cast<int>(round)};
    return {static_cast<std::uint32_t>(one_in), position_hash(static_cast<std::uint32_t>(settings.seed), 1, words)};
  }

  Detector make_detector(const ScanMemory& memory) {
    for (std::size_t i = 0; i < targets.size(); ++i) targets[i].prefilter = trainers[i].prefilter();
    auto scan = memory.settings(settings.precision);
    scan.prunes = false;
    return {context.device(), targets, scan};
  }

  void mine(Index round) {
    // Fewer than this from an image would leave no room for some kinds of example.
    constexpr Index min_quota = 10;
    const Index examples = settings.examples / settings.rounds;
    const auto own = spread_images(examples / min_quota, round, settings.rounds);
    const Index quota = examples / std::ssize(own);
    const ScanMemory memory(context);
    auto detector = make_detector(memory);
    const auto source = pass(own, fmt::format("round {} of {}", round + 1, settings.rounds));
    for_each_image(context, source, [&](Index image, const PlanarImage& planar) {
      const auto sampling = sampling_of(image, round, std::clamp<Index>(2000 / quota, 2, 32));
      const auto scan = detector.scan(planar, sampling);
      std::vector<Example> chosen;
      for (std::size_t i = 0; i < members.size(); ++i) {
        const auto objects = truth.contains(image) ? truth.at(image)[members[i]] : std::vector<learn::TrueObject>{};
        std::ranges::copy(trainers[i].choose(scan, sampling, objects, quota), std::back_inserter(chosen));
      }
      std::vector<Candidate> candidates;
      for (const auto& example : chosen) candidates.push_back(example.candidate);
      auto windows = detector.windows(planar, candidates);
      for (std::size_t i = 0; i < chosen.size(); ++i)
        trainers[candidates[i].model].add(chosen[i], std::move(windows[i]));
    });
    const auto& skipped = *source.reading.skipped;
    skipped.refuse_if_all(images, {"images", "image"});
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (trainers[i].examples() > 0) continue;
      throw InputError(fmt::format("no image is readable and large enough for '{}'{}", targets[i].model.name,
                                   skipped.count() == 0 ? "" : "; " + skipped.reasons().begin()->second));
    }
  }

  void fit() {
    Index bytes_each = 1;
    Index views = 0;
    for (const auto& trainer : trainers) {
      bytes_each = std::max(bytes_each, trainer.fitting_bytes(settings.examples));
      views += trainer.views();
    }
    context.progress().begin("fit", views);
    const Timers::Busy busy(context.timers(), Activity::compute);
    const Index at_once =
        std::clamp<Index>(context.budget().left(engine::Pool::host) / bytes_each, 1, context.threads());
    std::vector<std::shared_future<void>> done;
    for (auto& trainer : trainers) {
      for (int view = 0; view < trainer.views(); ++view) {
        done.push_back(context.workers(static_cast<int>(at_once)).post([&, view] {
          context.stop().throw_if_set();
          trainer.fit(view, settings.cost);
        }));
      }
    }
    for (const auto& view : done) {
      view.wait();
      context.progress().advance();
    }
    for (const auto& view : done) view.get();
  }

  /// Sets the thresholds from a sample of hypotheses.
  void calibrate(std::span<PrefilterReport> reports) {
    constexpr Index max_images = 32;
    constexpr Index one_in = 32;
    std::vector<std::vector<float>> sampled(targets.size());
    std::vector<std::vector<float>> of_candidates(targets.size());
    const ScanMemory memory(context);
    auto detector = make_detector(memory);
    for_each_image(context, pass(spread_images(max_images, 0, 1), "threshold"),
                   [&](Index image, const PlanarImage& planar) {
                     const auto sampling = sampling_of(image, settings.rounds, one_in);
                     for (const auto& [model, component, position, score, prefilter_score] :
                          detector.scan(planar, sampling).candidates) {
                       if (sampling.draws(component, position)) sampled[model].push_back(prefilter_score);
                       if (score > targets[model].threshold) of_candidates[model].push_back(prefilter_score);
                     }
                   });
    for (std::size_t i = 0; i < targets.size(); ++i) {
      std::ranges::sort(sampled[i]);
      const auto rejected = static_cast<Index>(settings.prune * static_cast<double>(sampled[i].size()));
      const float threshold = targets[i].prefilter->threshold = rejected == 0 ? no_score : sampled[i][rejected - 1];
      const auto kept = std::ranges::count_if(of_candidates[i], [&](float score) { return score > threshold; });
      reports[members[i]] = {trainers[i].examples(),
                             static_cast<double>(kept) / static_cast<double>(of_candidates[i].size())};
    }
  }

  void train(std::span<Target> all, std::span<PrefilterReport> reports) {
    for (const Index member : members) {
      trainers.emplace_back(all[member].model, static_cast<int>(targets.size()));
      targets.push_back(all[member]);
    }
    for (Index round = 0; round < settings.rounds; ++round) {
      mine(round);
      fit();
    }
    calibrate(reports);
    for (std::size_t i = 0; i < members.size(); ++i) all[members[i]].prefilter = targets[i].prefilter;
  }
};

/// The models `own`, in runs whose examples take at most `bytes`.
std::vector<std::vector<Index>> plan_batches(std::span<const Target> targets, std::span<const Index> own,
                                             Index examples, Index bytes) {
  std::vector<std::vector<Index>> batches;
  Index left = 0;
  for (const Index index : own) {
    const PrefilterTrainer trainer(targets[index].model, 0);
    const Index needed = trainer.example_bytes(examples);
    if (const Index peak = std::max(needed, trainer.fitting_bytes(examples)); peak > bytes) {
      throw InputError(fmt::format("{} examples of '{}' need --memory {}M; give that, or fewer --examples", examples,
                                   targets[index].model.name, divide_up(2 * peak, mebibyte)));
    }
    if (needed > left) {
      batches.emplace_back();
      left = bytes;
    }
    batches.back().push_back(index);
    left -= needed;
  }
  return batches;
}

/// Collective. Gives every rank the pre-filter and the report of the rank that trained them.
void share_prefilter(Team& team, bool is_own, Prefilter& prefilter, PrefilterReport& report) {
  const auto take = [&]<class T>(std::span<T> values) {
    std::ranges::copy(gather_values(team, std::vector(values.begin(), is_own ? values.end() : values.begin())),
                      values.begin());
  };
  for (auto& [filter, constant] : prefilter.components) {
    take(std::span<float>(filter.weights));
    take(std::span<float>(constant));
  }
  take(std::span(&prefilter.threshold, 1));
  take(std::span(&report, 1));
}

}  // namespace

std::vector<PrefilterReport> train_prefilters(engine::Context& context, const ImagePass& pass, Index images,
                                              const Truth& truth, const PrefilterSettings& settings,
                                              std::span<Target> targets) {
  for (auto& target : targets) target.prefilter = PrefilterTrainer(target.model, 0).prefilter();
  const auto own = engine::deal(context.team(), std::vector<engine::Group>(targets.size()));
  // One half holds the examples; the other serves the scans, then the solver.
  const auto examples = context.budget().take_up_to(engine::Pool::host, context.budget().left(engine::Pool::host) / 2);
  std::vector<PrefilterReport> reports(targets.size());
  for (const auto& members : plan_batches(targets, own, settings.examples, examples.bytes())) {
    const engine::Context::Alone alone(context);
    PrefilterBatch{context, pass, images, truth, settings, members}.train(targets, reports);
  }
  for (Index i = 0; i < std::ssize(targets); ++i)
    share_prefilter(context.team(), std::ranges::binary_search(own, i), *targets[i].prefilter, reports[i]);
  return reports;
}

}  // namespace tessera::dpm

#include "jobs/detect/prefilter_batch.hpp"

#include <fmt/core.h>
#include <algorithm>
#include "base/workers.hpp"
#include "team/stop.hpp"

namespace tessera::detect {
namespace {

/// At most `most` of `count` images, evenly spread; share `turn` of `turns` takes other ones where there are enough.
std::vector<Index> spread_images(Index count, Index most, Index turn, Index turns) {
  const Index used = std::min(count, most);
  std::vector<Index> images;
  for (Index i = 0; i < used; ++i) images.push_back(i * count / used + turn * (count / used) / turns);
  return images;
}

}  // namespace

Batch::Batch(const Search& search, const Parameters& parameters, const Truth* truth, std::vector<dpm::Target> targets,
             StreamReport& report)
    : search_(search), parameters_(parameters), truth_(truth), targets_(std::move(targets)), report_(report) {
  for (int index = 0; const auto& target : targets_) trainers_.emplace_back(target.model, index++);
}

void Batch::mine(Index round) {
  // Fewer than this from an image would leave no room for some kinds of example.
  constexpr Index min_quota = 10;
  const Index rounds = parameters_.get<Index>("rounds");
  const Index examples = parameters_.get<Index>("examples") / rounds;
  const auto images = spread_images(search_.images.size(), examples / min_quota, round, rounds);
  const Index quota = examples / std::ssize(images);
  auto detector = make_detector();
  note(search_.for_each_picture(
      images, fmt::format("round {} of {}", round + 1, rounds), [&](Index image, const dpm::Picture& picture) {
        const auto sampling = sampling_of(image, round, std::clamp<Index>(2000 / quota, 2, 32));
        const auto scan = detector.scan(picture, sampling);
        std::vector<dpm::Example> chosen;
        for (auto target = targets_.begin(); const auto& trainer : trainers_) {
          const auto objects =
              truth_ != nullptr ? truth_->objects(image, target->model) : std::vector<learn::TrueObject>{};
          std::ranges::copy(trainer.choose(scan, sampling, objects, quota), std::back_inserter(chosen));
          ++target;
        }
        std::vector<dpm::Candidate> candidates;
        for (const auto& example : chosen) candidates.push_back(example.candidate);
        auto windows = detector.windows(picture, candidates);
        for (std::size_t i = 0; i < chosen.size(); ++i)
          trainers_[candidates[i].model].add(chosen[i], std::move(windows[i]));
      }));
}

void Batch::fit() {
  Index bytes_each = 1;
  Index views = 0;
  for (auto target = targets_.begin(); const auto& trainer : trainers_) {
    if (trainer.examples() == 0) {
      throw InputError(
          fmt::format("no image is readable and large enough for '{}'{}", target->model.name,
                      report_.skipped.count() == 0 ? "" : "; " + report_.skipped.reasons().begin()->second));
    }
    bytes_each = std::max(bytes_each, trainer.fitting_bytes(parameters_.get<Index>("examples")));
    views += trainer.views();
    ++target;
  }
  search_.progress.begin("fit", views);
  const Timers::Busy busy(search_.timers, Activity::compute);
  Workers workers(static_cast<int>(std::clamp<Index>(search_.memory_bytes / bytes_each, 1, search_.device.threads())));
  std::vector<std::shared_future<void>> done;
  for (auto& trainer : trainers_) {
    for (int view = 0; view < trainer.views(); ++view) {
      done.push_back(workers.post([&, view] {
        search_.team.stop().throw_if_set();
        trainer.fit(view, parameters_.get<double>("cost"));
      }));
    }
  }
  for (const auto& view : done) {
    view.get();
    search_.progress.advance();
  }
}

std::vector<Report> Batch::calibrate() {
  constexpr Index max_images = 32;
  constexpr Index one_in = 32;
  std::vector<std::vector<float>> sampled(targets_.size());
  std::vector<std::vector<float>> of_candidates(targets_.size());
  auto detector = make_detector();
  const auto images = spread_images(search_.images.size(), max_images, 0, 1);
  note(search_.for_each_picture(images, "threshold", [&](Index image, const dpm::Picture& picture) {
    const auto sampling = sampling_of(image, parameters_.get<Index>("rounds"), one_in);
    for (const auto& [model, component, position, score, prefilter_score] :
         detector.scan(picture, sampling).candidates) {
      if (sampling.draws(component, position)) sampled[model].push_back(prefilter_score);
      if (score > targets_[model].threshold) of_candidates[model].push_back(prefilter_score);
    }
  }));
  std::vector<Report> reports;
  for (std::size_t i = 0; i < targets_.size(); ++i) {
    std::ranges::sort(sampled[i]);
    const auto rejected = static_cast<Index>(parameters_.get<double>("prune") * static_cast<double>(sampled[i].size()));
    const float threshold = targets_[i].prefilter->threshold = rejected == 0 ? dpm::no_score : sampled[i][rejected - 1];
    const auto kept = std::ranges::count_if(of_candidates[i], [&](float score) { return score > threshold; });
    reports.push_back({static_cast<double>(trainers_[i].examples()),
                       static_cast<double>(kept) / static_cast<double>(of_candidates[i].size())});
  }
  return reports;
}

dpm::Detector Batch::make_detector() {
  for (std::size_t i = 0; i < targets_.size(); ++i) targets_[i].prefilter = trainers_[i].prefilter();
  auto settings = search_.settings(parameters_);
  settings.prunes = false;
  return {search_.device, targets_, settings};
}

dpm::Sampling Batch::sampling_of(Index image, Index round, Index one_in) const {
  const Index seed = parameters_.get<Index>("seed");
  const dpm::Position words{static_cast<int>(seed >> 32), static_cast<int>(image), static_cast<int>(round)};
  return {static_cast<std::uint32_t>(one_in), dpm::position_hash(static_cast<std::uint32_t>(seed), 1, words)};
}

void Batch::note(const StreamReport& pass) {
  report_.input_bytes = std::max(report_.input_bytes, pass.input_bytes);
  for (const auto& [image, reason] : pass.skipped.reasons()) report_.skipped.skip(image, reason);
}

}  // namespace tessera::detect

#include "dpm/detector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/timers.hpp"
#include "dpm/scorer.hpp"

namespace tessera::dpm {
namespace {

/// Models that share a pyramid. A GPU scores them all at once if it has the room. Cores take one at a time, whose maps
/// then stay in the cache.
struct Family {
  PyramidShape shape;
  bool has_prefilters = false;
  std::vector<int> members;
  std::deque<Scorer> together;
  std::deque<Scorer> apart;
};

/// One pyramid, and its layout for each scorer.
struct Pass {
  PyramidPlan plan;
  std::deque<Scorer>* scorers;
  std::vector<Layout> layouts;
  Index pyramid_bytes;
  Index score_bytes;
};

Window window_at(const Model& model, const PyramidPlan& plan, Position corner, Extent size) {
  const int chain = corner.level % model.interval - plan.first_chain;
  return {chain * plan.octaves + first_octave(model) + corner.level / model.interval, corner.y, corner.x, size};
}

Index mean_root_cells(const Model& model) {
  Index cells = 0;
  for (const auto& component : model.components()) cells += component.window.cells();
  return cells / std::ssize(model.components());
}

}  // namespace

struct Detector::State {
  State(engine::Device& device, std::vector<Target> targets, ScanSettings settings)
      : device(device), targets(std::move(targets)), settings(std::move(settings)) {}

  Family& family_of(const Model& model, bool has_prefilter) {
    for (auto& family : families) {
      const bool same_levels =
          family.shape.cell_side_px == model.cell_side_px && family.shape.interval == model.interval;
      if (same_levels && family.has_prefilters == has_prefilter) return family;
    }
    families.emplace_back().shape = {model.cell_side_px, model.interval, first_octave(model)};
    families.back().has_prefilters = has_prefilter;
    return families.back();
  }

  std::deque<Scorer>& scorers_of(Family& family, bool together) {
    auto& scorers = together ? family.together : family.apart;
    if (!scorers.empty()) return scorers;
    const std::size_t each = together ? family.members.size() : 1;
    for (std::size_t first = 0; first < family.members.size(); first += each) {
      const auto tile = engine::Device::is_gpu() ? gpu_tile : host_tile;
      scorers.emplace_back(device, Program(targets, std::span(family.members).subspan(first, each), tile), settings);
    }
    return scorers;
  }

  Pass plan_pass(Family& family, ImageSize size, int first_chain, int chains, bool together) {
    Pass pass{PyramidPlan(family.shape, size, first_chain, chains), &scorers_of(family, together), {}, 0, 0};
    std::vector<bool> searched(targets.size());
    for (std::size_t i = 0; const int member : family.members) {
      searched[member] =
          can_hold_an_object((*pass.scorers)[together ? 0 : i++].program(), targets[member], member, size);
    }
    for (const auto& scorer : *pass.scorers) {
      pass.score_bytes = std::max(
          pass.score_bytes, scorer.bytes(pass.plan, pass.layouts.emplace_back(scorer.program(), pass.plan, searched)));
    }
    pass.pyramid_bytes = pyramid.bytes(pass.plan);
    return pass;
  }

  /// All chains at once where one alone would leave the device idle, and else one after another.
  void plan_family(Family& family, ImageSize size, std::vector<Pass>& passes) {
    const bool on_gpu = engine::Device::is_gpu();
    const int interval = family.shape.interval;
    Index needed = 0;
    for (const auto& [chains, together] : {std::pair(interval, on_gpu), {1, on_gpu}, {1, false}}) {
      if (chains > 1 && !on_gpu && device.threads() == 1) continue;
      auto first = plan_pass(family, size, 0, chains, together);
      needed = first.pyramid_bytes + first.score_bytes;
      const Index plenty_of_work = (on_gpu ? 4096 : 32 * device.threads()) * mebibyte;
      if (needed > settings.device_bytes || (chains > 1 && needed > plenty_of_work)) continue;
      passes.push_back(std::move(first));
      for (int chain = chains; chain < interval; ++chain) passes.push_back(plan_pass(family, size, chain, 1, together));
      return;
    }
    throw InputError(fmt::format("{}x{} pixels need {} for features and scores, but {} leaves {}", size.columns,
                                 size.rows, format_bytes(static_cast<double>(needed)), on_gpu ? "the GPU" : "--memory",
                                 format_bytes(static_cast<double>(settings.device_bytes))));
  }

  /// Photographs come in few sizes, and a GPU would wait while each was planned anew.
  const std::vector<Pass>& passes_for(ImageSize size) {
    constexpr std::size_t max_sizes = 16;
    auto found = std::ranges::find(planned, size, &std::pair<ImageSize, std::vector<Pass>>::first);
    if (found == planned.end()) {
      std::vector<Pass> passes;
      for (auto& family : families) plan_family(family, size, passes);
      if (planned.size() == (engine::Device::is_gpu() ? max_sizes : 1)) planned.pop_back();
      found = planned.emplace(planned.end(), size, std::move(passes));
    }
    std::rotate(planned.begin(), found, found + 1);
    return planned.front().second;
  }

  /// Buffers only grow, so what earlier passes left is given back if this one would otherwise pass the limit.
  void make_room(const Pass& pass) {
    held_pyramid_bytes = std::max(held_pyramid_bytes, pass.pyramid_bytes);
    held_score_bytes = std::max(held_score_bytes, pass.score_bytes);
    if (held_pyramid_bytes + held_score_bytes <= settings.device_bytes) return;
    pyramid.release();
    workspace.scores.release();
    workspace.tile_marks.release();
    workspace.survivors.release();
    workspace.gathering.release();
    held_pyramid_bytes = pass.pyramid_bytes;
    held_score_bytes = pass.score_bytes;
  }

  /// Those of the candidates that `plan`, the last one built, has just added.
  void add_windows(const PyramidPlan& plan, Scan& scan) {
    std::vector<Window> wanted;
    for (Index i = std::ssize(scan.windows); i < std::ssize(scan.candidates); ++i) {
      const auto& model = targets[scan.candidates[i].model].model;
      for (const auto& placed : scan.placements_of(i))
        wanted.push_back(window_at(model, plan, placed.position, model.filters[placed.filter].size));
    }
    auto windows = pyramid.windows(std::move(wanted));
    for (auto next = std::make_move_iterator(windows.begin()); scan.windows.size() < scan.candidates.size();) {
      const Index count = std::ssize(scan.placements_of(std::ssize(scan.windows)));
      scan.windows.emplace_back(next, next + count);
      next += count;
    }
  }

  [[nodiscard]] Index max_candidates(bool are_chosen) const {
    // Each is on the device and on the host, and then in a list to choose from, or traced and in a ranking.
    if (are_chosen) return settings.candidate_bytes / (2 * bytes_of<Candidate>(1) + bytes_of<Index>(1));
    constexpr Index ranking_bytes = 80;
    return settings.candidate_bytes /
           (2 * (bytes_of<Candidate>(1) + bytes_of<PlacedFilter>(max_placements)) + ranking_bytes);
  }

  [[nodiscard]] Index grades() const { return std::max<Index>(1, std::ssize(settings.surveyed_thresholds)) + 1; }

  void clear_tallies() {
    times = {};
    hypotheses.assign(targets.size(), 0);
    workspace.hypotheses.reserve_zeroed(device, std::ssize(targets) * grades());
    workspace.work.reserve_zeroed(device, std::ssize(targets) * grades());
  }

  engine::Device& device;
  const std::vector<Target> targets;
  const ScanSettings settings;
  std::deque<Family> families;
  int max_placements = 0;
  Pyramid pyramid{device};
  Workspace workspace;
  Index held_pyramid_bytes = 0;
  Index held_score_bytes = 0;
  std::vector<std::pair<ImageSize, std::vector<Pass>>> planned;  ///< the latest first
  std::vector<Index> hypotheses;
  ScanTimes times;
};

Detector::Detector(engine::Device& device, std::vector<Target> targets, ScanSettings settings)
    : state_(std::make_unique<State>(device, std::move(targets), std::move(settings))) {
  auto& state = *state_;
  for (int index = 0; const auto& [model, threshold, prefilter] : state.targets) {
    auto& family = state.family_of(model, prefilter.has_value());
    family.shape.first_octave = std::min(family.shape.first_octave, first_octave(model));
    family.members.push_back(index++);
    if (state.settings.traces_parts) state.max_placements = std::max(state.max_placements, count_placements(model));
  }
  for (auto& family : state.families) state.scorers_of(family, engine::Device::is_gpu());
  state.workspace.thresholds.upload(device, state.settings.surveyed_thresholds);
  state.clear_tallies();
}

Detector::~Detector() = default;

const std::vector<Target>& Detector::targets() const { return state_->targets; }
const ScanSettings& Detector::settings() const { return state_->settings; }
const ScanTimes& Detector::times() const { return state_->times; }

Scan Detector::scan(const PlanarImage& planar, const Sampling& sampling, const ChooseCandidates& choose) {
  auto& state = *state_;
  const auto& passes = state.passes_for(planar.size);
  Scan scan{planar.size, {}, state.max_placements, {}};
  const bool surveys = !state.settings.surveyed_thresholds.empty();
  state.pyramid.load(planar);
  for (const auto& pass : passes) {
    if (std::ranges::all_of(pass.layouts, [](const Layout& layout) { return layout.patches.empty(); })) continue;
    state.make_room(pass);
    const Stopwatch building;
    state.pyramid.build(pass.plan);
    if (surveys) state.device.wait("dpm: a survey times the pyramid");
    if (surveys) state.times.pyramid_seconds += building.seconds();
    const Stopwatch scoring;
    for (auto scorer = pass.scorers->begin(); const auto& layout : pass.layouts) {
      std::ranges::transform(state.hypotheses, layout.hypotheses, state.hypotheses.begin(), std::plus());
      scorer++->score(state.pyramid, pass.plan, layout, state.workspace, sampling, choose,
                      state.max_candidates(choose != nullptr), scan);
    }
    if (choose) state.add_windows(pass.plan, scan);
    if (surveys) state.times.scoring_seconds += scoring.seconds();
  }
  return scan;
}

std::vector<Filter> Detector::windows(const PlanarImage& planar, std::span<const Candidate> candidates) {
  auto& state = *state_;
  std::vector<Filter> windows(candidates.size());
  state.pyramid.load(planar);
  for (const auto& family : state.families) {
    const int interval = family.shape.interval;
    for (int chain = 0; chain < interval; ++chain) {
      const PyramidPlan plan(family.shape, planar.size, chain, 1);
      std::vector<std::size_t> places;
      std::vector<Window> wanted;
      for (std::size_t i = 0; i < candidates.size(); ++i) {
        const auto& [index, component, position, score, prefilter_score] = candidates[i];
        if (position.level % interval != chain || std::ranges::count(family.members, index) == 0) continue;
        const auto& model = state.targets[index].model;
        places.push_back(i);
        wanted.push_back(window_at(model, plan, position, model.components()[component].window));
        require(wanted.back().level < std::ssize(plan.levels), "a window lies above the pyramid");
      }
      if (wanted.empty()) continue;
      state.pyramid.build(plan);
      for (auto place = places.begin(); auto& window : state.pyramid.windows(std::move(wanted)))
        windows[*place++] = std::move(window);
    }
  }
  return windows;
}

std::vector<PruningTally> Detector::take_tallies() {
  auto& state = *state_;
  const auto by_grade = state.workspace.hypotheses.download(state.device);
  const auto work_by_grade = state.workspace.work.download(state.device);
  const Index grades = state.grades();
  const auto from_each_grade_up = [&](const std::vector<Index>& counts, Index model) {
    std::vector<Index> sums(counts.begin() + model * grades, counts.begin() + (model + 1) * grades);
    std::partial_sum(sums.rbegin(), sums.rend(), sums.rbegin());
    return sums;
  };
  std::vector<PruningTally> tallies;
  for (Index model = 0; model < std::ssize(state.targets); ++model) {
    auto survivors = from_each_grade_up(by_grade, model);
    const auto work = from_each_grade_up(work_by_grade, model);
    if (!state.targets[model].prefilter) std::ranges::fill(survivors, state.hypotheses[model]);
    // A GPU runs the roots of all models together, so it hardly ever skips them.
    const Index root_passes = engine::Device::is_gpu() && state.targets.size() > 1 ? 2 : 1;
    tallies.push_back(
        {.hypotheses = state.hypotheses[model],
         .survivors = {survivors.begin() + 1, survivors.end()},
         .fixed_work = root_passes * state.hypotheses[model] * mean_root_cells(state.targets[model].model),
         .work = work.front(),
         .work_left = {work.begin() + 1, work.end()}});
  }
  state.clear_tallies();
  return tallies;
}

}  // namespace tessera::dpm

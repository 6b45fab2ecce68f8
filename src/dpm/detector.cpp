#include "dpm/detector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <mutex>
#include <numeric>
#include <shared_mutex>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/timers.hpp"
#include "dpm/kernels/threads.hpp"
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

/// What one image takes while it is scanned.
struct Lane {
  explicit Lane(engine::Device& device) : pyramid(device), workspace(device) {}

  /// Adds the candidates of the work that was queued last to `scan`. Waits.
  void collect(const ChooseCandidates& choose) {
    if (scorer != nullptr) std::exchange(scorer, nullptr)->collect(queued, workspace, choose, scan);
  }

  void release() {
    pyramid.release();
    workspace.release();
    pyramid_bytes = score_bytes = 0;
  }

  void release_candidates() {
    workspace.candidates.release();
    workspace.placements.release();
  }

  /// Runs `work`, which scans an image. If that is refused, the tallies are put back: how far it got depends on the
  /// number of threads, and it may be scanned again.
  template <class Work>
  Scan all_or_nothing(const Work& work) {
    auto& device = workspace.device;
    const auto counted = hypotheses;
    const auto graded = workspace.hypotheses.download(device);
    const auto graded_work = workspace.work.download(device);
    try {
      return work();
    } catch (const InputError&) {
      hypotheses = counted;
      workspace.hypotheses.upload(device, graded);
      workspace.work.upload(device, graded_work);
      scan = {};
      throw;
    }
  }

  [[nodiscard]] Index bytes() const { return pyramid_bytes + score_bytes; }

  Pyramid pyramid;
  Workspace workspace;
  std::vector<Index> hypotheses;  ///< of each model, since the tallies were cleared
  Index pyramid_bytes = 0;        ///< the most that was needed since their release, as are the next
  Index score_bytes = 0;
  Scan scan;
  const Scorer* scorer = nullptr;  ///< of `queued`, until that is collected
  Scorer::Queued queued{};
};

Index max_bytes(std::span<const Pass> passes) {
  Index bytes = 0;
  for (const auto& pass : passes) bytes = std::max(bytes, pass.pyramid_bytes + pass.score_bytes);
  return bytes;
}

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
    pass.pyramid_bytes = lanes.front().pyramid.bytes(pass.plan);
    return pass;
  }

  /// All chains at once where one alone would leave the device idle, and else one after another.
  void plan_family(Family& family, ImageSize size, int threads, std::vector<Pass>& passes) {
    const bool on_gpu = engine::Device::is_gpu();
    const int interval = family.shape.interval;
    Index needed = 0;
    for (const auto& [chains, together] : {std::pair(interval, on_gpu), {1, on_gpu}, {1, false}}) {
      if (chains > 1 && !on_gpu && threads == 1) continue;
      auto first = plan_pass(family, size, 0, chains, together);
      needed = first.pyramid_bytes + first.score_bytes;
      const Index plenty_of_work = (on_gpu ? 4096 : 32 * threads) * mebibyte;
      if (needed > settings.device_bytes || (chains > 1 && needed > plenty_of_work)) continue;
      passes.push_back(std::move(first));
      for (int chain = chains; chain < interval; ++chain) passes.push_back(plan_pass(family, size, chain, 1, together));
      return;
    }
    throw InputError(fmt::format("{}x{} pixels need {} for features and scores, but {} leaves {}", size.columns,
                                 size.rows, format_bytes(static_cast<double>(needed)), on_gpu ? "the GPU" : "--memory",
                                 format_bytes(static_cast<double>(settings.device_bytes))));
  }

  std::vector<Pass> plan_passes(ImageSize size, int threads) {
    std::vector<Pass> passes;
    for (auto& family : families) plan_family(family, size, threads, passes);
    return passes;
  }

  /// Photographs come in few sizes, and a GPU would wait while each was planned anew.
  const std::vector<Pass>& passes_for(ImageSize size) {
    constexpr std::size_t max_sizes = 16;
    auto found = std::ranges::find(planned, size, &std::pair<ImageSize, std::vector<Pass>>::first);
    if (found == planned.end()) {
      auto passes = plan_passes(size, device.threads());
      if (planned.size() == (engine::Device::is_gpu() ? max_sizes : 1)) planned.pop_back();
      found = planned.emplace(planned.end(), size, std::move(passes));
    }
    std::rotate(planned.begin(), found, found + 1);
    return planned.front().second;
  }

  [[nodiscard]] bool is_idle(const Lane& lane) const { return std::ranges::count(started, &lane) == 0; }

  /// Buffers only grow, so what earlier passes left is given back if this one would otherwise pass the limit.
  static void make_room(Lane& lane, const Pass& pass, Index max_bytes) {
    if (std::max(lane.pyramid_bytes, pass.pyramid_bytes) + std::max(lane.score_bytes, pass.score_bytes) > max_bytes)
      lane.release();
    lane.pyramid_bytes = std::max(lane.pyramid_bytes, pass.pyramid_bytes);
    lane.score_bytes = std::max(lane.score_bytes, pass.score_bytes);
  }

  /// The memory that the other lanes leave to `own`. Idle ones give theirs back if that is less than `needed`.
  Index bytes_left_for(const Lane& own, Index needed) {
    const auto left = [&] {
      Index bytes = settings.device_bytes + own.bytes();
      for (const auto& lane : lanes) bytes -= lane.bytes();
      return bytes;
    };
    for (auto& lane : lanes) {
      if (left() < needed && is_idle(lane)) lane.release();
    }
    return left();
  }

  /// Leaves the last of an image's work queued, unless candidates are chosen or the time is taken.
  void run(Lane& lane, Index max_bytes, Index max_candidates, const PlanarImage& planar, std::span<const Pass> passes,
           const Sampling& sampling, const ChooseCandidates& choose) {
    lane.scorer = nullptr;
    lane.scan = {planar.size, {}, max_placements, {}};
    const bool surveys = !settings.surveyed_thresholds.empty();
    lane.pyramid.load(planar);
    for (const auto& pass : passes) {
      if (std::ranges::all_of(pass.layouts, [](const Layout& layout) { return layout.patches.empty(); })) continue;
      lane.collect(choose);
      make_room(lane, pass, max_bytes);
      const Stopwatch building;
      lane.pyramid.build(pass.plan);
      if (surveys) lane.workspace.device.wait("dpm: a survey times the pyramid");
      if (surveys) times.pyramid_seconds += building.seconds();
      const Stopwatch scoring;
      for (std::size_t i = 0; i < pass.layouts.size(); ++i) {
        const auto& layout = pass.layouts[i];
        std::ranges::transform(lane.hypotheses, layout.hypotheses, lane.hypotheses.begin(), std::plus());
        if (layout.stages.back().patches == 0) continue;
        lane.collect(choose);
        const auto& scorer = (*pass.scorers)[i];
        lane.queued = scorer.queue(lane.pyramid, pass.plan, layout, lane.workspace, sampling,
                                   max_candidates - std::ssize(lane.scan.candidates));
        lane.scorer = &scorer;
      }
      if (choose || surveys) lane.collect(choose);
      if (choose) add_windows(pass.plan, lane);
      if (surveys) times.scoring_seconds += scoring.seconds();
    }
  }

  void start(const PlanarImage& planar, const Sampling& sampling, const ChooseCandidates& choose) {
    const auto& passes = passes_for(planar.size);
    const auto lane = std::ranges::find_if(lanes, [&](const Lane& other) { return is_idle(other); });
    require(lane != lanes.end(), "a scan is started beside too many others");
    run(*lane, bytes_left_for(*lane, max_bytes(passes)), max_candidates(choose != nullptr), planar, passes, sampling,
        choose);
    started.push_back(&*lane);
  }

  Lane& add_lane(const Placement& placement) {
    auto& lane = lanes.emplace_back(devices.emplace_back(placement, device.kernels()));
    clear_tallies(lane);
    return lane;
  }

  /// Those of the candidates that `plan`, the last one built, has just added.
  void add_windows(const PyramidPlan& plan, Lane& lane) {
    auto& scan = lane.scan;
    std::vector<Window> wanted;
    for (Index i = std::ssize(scan.windows); i < std::ssize(scan.candidates); ++i) {
      const auto& model = targets[scan.candidates[i].model].model;
      for (const auto& placed : scan.placements_of(i))
        wanted.push_back(window_at(model, plan, placed.position, model.filters[placed.filter].size));
    }
    auto windows = lane.pyramid.windows(std::move(wanted));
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

  [[nodiscard]] bool can_gather(int model) const {
    return std::ranges::any_of(families, [&](const Family& family) {
      return std::ranges::count(family.members, model) > 0 && !family.together.empty() &&
             family.together.front().can_gather();
    });
  }

  [[nodiscard]] Index grades() const { return std::max<Index>(1, std::ssize(settings.surveyed_thresholds)) + 1; }

  void clear_tallies(Lane& lane) const {
    lane.hypotheses.assign(targets.size(), 0);
    lane.workspace.hypotheses.reserve_zeroed(lane.workspace.device, std::ssize(targets) * grades());
    lane.workspace.work.reserve_zeroed(lane.workspace.device, std::ssize(targets) * grades());
  }

  void clear_tallies() {
    times = {};
    for (auto& lane : lanes) clear_tallies(lane);
  }

  engine::Device& device;
  const std::vector<Target> targets;
  const ScanSettings settings;
  std::deque<Family> families;
  int max_placements = 0;
  std::deque<engine::Device> devices;  ///< of the lanes after the first
  std::deque<Lane> lanes;
  std::deque<Lane*> started;
  std::vector<Lane*> free_cores;  ///< the lanes of single cores that no thread is using
  std::mutex free_cores_mutex;
  std::shared_mutex memory_mutex;  ///< shared by those threads, and taken by a scan on all cores
  std::vector<std::pair<ImageSize, std::vector<Pass>>> planned;  ///< the latest first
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
  state.lanes.emplace_back(device).workspace.thresholds.upload(device, state.settings.surveyed_thresholds);
  state.clear_tallies();
}

Detector::~Detector() = default;

const std::vector<Target>& Detector::targets() const { return state_->targets; }
const ScanSettings& Detector::settings() const { return state_->settings; }
const ScanTimes& Detector::times() const { return state_->times; }

Scan Detector::scan(const PlanarImage& planar, const Sampling& sampling, const ChooseCandidates& choose) {
  auto& state = *state_;
  require(state.started.empty(), "an image is scanned while others are unfinished");
  const std::unique_lock all_memory(state.memory_mutex);
  for (auto* lane : state.free_cores) lane->release_candidates();
  const auto work = [&] {
    state.start(planar, sampling, choose);
    return finish();
  };
  return engine::Device::is_gpu() ? work() : state.lanes.front().all_or_nothing(work);
}

bool Detector::divide_cores(Placement placement) {
  auto& state = *state_;
  const int cores = std::exchange(placement.threads, 1);
  if (cores == 1 || !runs_on_any_thread(state.device) || !state.settings.surveyed_thresholds.empty()) return false;
  while (std::ssize(state.lanes) <= cores) state.free_cores.push_back(&state.add_lane(placement));
  return true;
}

std::optional<Scan> Detector::scan_on_this_core(const PlanarImage& planar) {
  auto& state = *state_;
  const auto passes = state.plan_passes(planar.size, 1);
  const Index cores = std::ssize(state.lanes) - 1;
  const Index share = state.settings.device_bytes / cores;
  if (max_bytes(passes) > share) return std::nullopt;

  const std::shared_lock share_of_memory(state.memory_mutex);
  const auto take = [&] {
    const std::scoped_lock lock(state.free_cores_mutex);
    require(!state.free_cores.empty(), "more threads scan than there are cores");
    state.lanes.front().release();
    state.lanes.front().release_candidates();
    auto* lane = state.free_cores.back();
    state.free_cores.pop_back();
    return lane;
  };
  const auto give_back = [&](Lane* lane) {
    const std::scoped_lock lock(state.free_cores_mutex);
    state.free_cores.push_back(lane);
  };
  const std::unique_ptr<Lane, decltype(give_back)> lane(take(), give_back);
  try {
    return lane->all_or_nothing([&] {
      state.run(*lane, share, state.max_candidates(false) / cores, planar, passes, {}, nullptr);
      lane->collect(nullptr);
      return std::move(lane->scan);
    });
  } catch (const InputError&) {
    return std::nullopt;  // Only `scan`, which has room for all candidates, may refuse the image.
  }
}

void Detector::add_streams(const Placement& placement) {
  // Several of an image's kernels are too small to fill a GPU.
  constexpr std::size_t max_lanes = 3;
  while (state_->settings.surveyed_thresholds.empty() && state_->lanes.size() < max_lanes) state_->add_lane(placement);
}

bool Detector::can_start(ImageSize size) {
  auto& state = *state_;
  if (state.started.empty()) return true;
  if (state.started.size() == state.lanes.size()) return false;
  Index needed = max_bytes(state.passes_for(size));
  for (const auto* lane : state.started) needed += lane->bytes();
  return needed <= state.settings.device_bytes;
}

void Detector::start(const PlanarImage& planar) { state_->start(planar, {}, nullptr); }

Scan Detector::finish() {
  auto& lane = *state_->started.front();
  state_->started.pop_front();
  lane.collect(nullptr);
  return std::move(lane.scan);
}

std::vector<Filter> Detector::windows(const PlanarImage& planar, std::span<const Candidate> candidates) {
  auto& state = *state_;
  std::vector<Filter> windows(candidates.size());
  auto& pyramid = state.lanes.front().pyramid;
  pyramid.load(planar);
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
      pyramid.build(plan);
      for (auto place = places.begin(); auto& window : pyramid.windows(std::move(wanted)))
        windows[*place++] = std::move(window);
    }
  }
  return windows;
}

std::vector<PruningTally> Detector::take_tallies() {
  auto& state = *state_;
  const Index grades = state.grades();
  const auto sum_of_lanes = [&](engine::Buffer<Index> Workspace::*counts) {
    std::vector<Index> sums(state.targets.size() * grades);
    for (auto& lane : state.lanes)
      std::ranges::transform(sums, (lane.workspace.*counts).download(lane.workspace.device), sums.begin(), std::plus());
    return sums;
  };
  std::vector<Index> hypotheses(state.targets.size());
  for (const auto& lane : state.lanes)
    std::ranges::transform(hypotheses, lane.hypotheses, hypotheses.begin(), std::plus());
  const auto by_grade = sum_of_lanes(&Workspace::hypotheses);
  const auto work_by_grade = sum_of_lanes(&Workspace::work);
  state.started.clear();
  const auto from_each_grade_up = [&](const std::vector<Index>& counts, Index model) {
    std::vector<Index> sums(counts.begin() + model * grades, counts.begin() + (model + 1) * grades);
    std::partial_sum(sums.rbegin(), sums.rend(), sums.rbegin());
    return sums;
  };
  std::vector<PruningTally> tallies;
  for (Index model = 0; model < std::ssize(state.targets); ++model) {
    auto survivors = from_each_grade_up(by_grade, model);
    auto work = from_each_grade_up(work_by_grade, model);
    const bool gathers = state.can_gather(static_cast<int>(model));
    if (gathers) {
      // On an H200, a gathered response in half precision takes this share of the time of an exact one in a tile.
      const double cost = state.settings.precision == Precision::exact ? 0.6 : 1.3;
      for (auto& left : std::span(work).subspan(1)) left = std::llround(cost * static_cast<double>(left));
    }
    if (!state.targets[model].prefilter) std::ranges::fill(survivors, hypotheses[model]);
    // A GPU runs the roots of all models together, so it hardly ever skips them.
    const Index root_passes = gathers || (engine::Device::is_gpu() && state.targets.size() > 1) ? 2 : 1;
    tallies.push_back({.hypotheses = hypotheses[model],
                       .survivors = {survivors.begin() + 1, survivors.end()},
                       .fixed_work = root_passes * hypotheses[model] * mean_root_cells(state.targets[model].model),
                       .work = work.front(),
                       .work_left = {work.begin() + 1, work.end()}});
  }
  state.clear_tallies();
  return tallies;
}

}  // namespace tessera::dpm

#include "hsi/regions/regions.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <tuple>

namespace tessera::hsi {
namespace {

/// A rank sends about so many runs at a time.
constexpr Index runs_per_message = 16384;

constexpr auto is_stronger = [](const Region& one, const Region& other) {
  if (one.peak != other.peak) return one.peak > other.peak;
  return std::tie(one.line, one.sample) < std::tie(other.line, other.sample);
};

void absorb(Region& whole, const Region& part) {
  if (is_stronger(part, whole))
    std::tie(whole.peak, whole.plane, whole.line, whole.sample) =
        std::tie(part.peak, part.plane, part.line, part.sample);
  whole.pixels += part.pixels;
  whole.sum += part.sum;
  whole.first_line = std::min(whole.first_line, part.first_line);
  whole.last_line = std::max(whole.last_line, part.last_line);
  whole.first_sample = std::min(whole.first_sample, part.first_sample);
  whole.last_sample = std::max(whole.last_sample, part.last_sample);
}

/// Finds the runs of passing pixels in a rank's lines, each as a region of its own.
class RunFinder {
 public:
  RunFinder(ScoreMap& map, std::span<const double> thresholds) : map_(map), passing_(map.samples) {
    for (const double threshold : thresholds) {
      limits_.push_back(map.sign() * threshold);
      lowest_ = std::fmin(lowest_, static_cast<float>(limits_.back()));
    }
    limits_.push_back(HUGE_VAL);  // for the pixels that do not pass their noise
  }

  /// Calls `visit` for each run of the next line. False if there is no such line.
  template <class Visit>
  bool next_line(const Visit& visit) {
    if (row_ == piece_.lines.count) {
      if (pieces_begun_ == map_.pieces()) return false;
      piece_ = map_.piece(pieces_begun_++);
      row_ = 0;
    }
    const Index line = piece_.lines.first + row_;
    const Index origin = row_++ * map_.samples;
    const Index count = list_passing(origin);
    const auto pixel_at = [&](Index sample) {
      const float strength = piece_.strengths[origin + sample];
      return Region{1, strength, strength, plane_of(origin + sample), line, sample, line, line, sample, sample};
    };
    for (Index i = 0; i < count;) {
      auto run = pixel_at(passing_[i]);
      while (++i < count && passing_[i] == run.last_sample + 1) absorb(run, pixel_at(passing_[i]));
      visit(run);
    }
    return true;
  }

 private:
  [[nodiscard]] std::int32_t plane_of(Index pixel) const { return piece_.planes.empty() ? 0 : piece_.planes[pixel]; }

  /// Fills `passing_` for the line that starts at that pixel, and returns how many pass. Most blocks have none. In the
  /// others, which pixels pass is too near chance to branch on.
  Index list_passing(Index origin) {
    constexpr Index block = 64;
    const float* const strengths = &piece_.strengths[origin];
    Index count = 0;
    for (Index first = 0; first < map_.samples; first += block) {
      const Index end = std::min(first + block, map_.samples);
      int candidates = 0;
      for (Index sample = first; sample < end; ++sample) candidates += strengths[sample] >= lowest_ ? 1 : 0;
      if (candidates == 0) continue;
      for (Index sample = first; sample < end; ++sample) {
        passing_[count] = sample;
        count += strengths[sample] > limits_[plane_of(origin + sample)] ? 1 : 0;
      }
    }
    return count;
  }

  ScoreMap& map_;
  std::vector<double> limits_;  ///< each plane's threshold, as a strength
  float lowest_ = std::numeric_limits<float>::infinity();
  std::vector<Index> passing_;  ///< samples
  ScoreMap::Piece piece_{};
  Index pieces_begun_ = 0;
  Index row_ = 0;  ///< of the piece
};

/// Joins runs, which come in reading order, into regions. It holds only those that reach the last two lines.
class Labeller {
 public:
  explicit Labeller(Index min_pixels) : min_pixels_(min_pixels) { found_.strongest.reserve(max_held); }

  void add(const Region& run) {
    if (run.line != line_) {
      end_line();
      if (run.line != line_ + 1) end_line();
      line_ = run.line;
    }
    const Index own = std::ssize(open_);
    open_.push_back(run);
    parents_.push_back(own);
    while (passed_ < above_.size() && above_[passed_].last < run.first_sample - 1) ++passed_;
    for (auto i = passed_; i < above_.size() && above_[i].first <= run.last_sample + 1; ++i) {
      const Index whole = root(above_[i].label);
      const Index part = root(own);
      if (whole == part) continue;
      absorb(open_[whole], open_[part]);
      parents_[part] = whole;
    }
    current_.push_back({run.first_sample, run.last_sample, own});
  }

  FoundRegions finish() {
    end_line();
    end_line();
    keep_strongest();
    return std::move(found_);
  }

 private:
  static constexpr Index max_held = max_listed_regions / 4 * 5;

  struct Span {
    Index first;
    Index last;
    Index label;
  };

  Index root(Index label) {
    while (parents_[label] != label) label = parents_[label] = parents_[parents_[label]];
    return label;
  }

  void keep_strongest() {
    std::sort(found_.strongest.begin(), found_.strongest.end(), is_stronger);
    found_.strongest.resize(std::min(std::ssize(found_.strongest), max_listed_regions));
  }

  /// Closes the regions that the current line does not reach, and numbers the others anew.
  void end_line() {
    labels_.assign(open_.size(), -1);
    reached_.clear();
    for (auto& span : current_) {
      const Index old = root(span.label);
      if (labels_[old] < 0) {
        labels_[old] = std::ssize(reached_);
        reached_.push_back(open_[old]);
      }
      span.label = labels_[old];
    }
    for (Index label = 0; label < std::ssize(open_); ++label) {
      if (parents_[label] != label || labels_[label] >= 0 || open_[label].pixels < min_pixels_) continue;
      ++found_.count;
      found_.strongest.push_back(open_[label]);
      if (std::ssize(found_.strongest) == max_held) keep_strongest();
    }
    open_.swap(reached_);
    parents_.resize(open_.size());
    std::iota(parents_.begin(), parents_.end(), Index{0});
    above_.swap(current_);
    current_.clear();
    passed_ = 0;
  }

  Index min_pixels_;
  Index line_ = -1;
  std::vector<Span> above_;
  std::vector<Span> current_;
  std::size_t passed_ = 0;  ///< spans above that lie left of all that is to come
  std::vector<Region> open_;
  std::vector<Index> parents_;
  FoundRegions found_;
  // For `end_line` alone, which would otherwise allocate them for every line.
  std::vector<Index> labels_;
  std::vector<Region> reached_;
};

}  // namespace

FoundRegions find_regions(Team& team, ScoreMap& map, std::span<const double> thresholds, Index min_pixels) {
  // All ranks search at once, and the first joins their runs in the order of the lines, its own as it finds them.
  RunFinder finder(map, thresholds);
  Labeller labeller(min_pixels);
  std::vector<Region> runs;
  const auto take = [&](const Region& run) { team.rank() == 0 ? labeller.add(run) : runs.push_back(run); };
  for (bool has_lines = true;;) {
    while (has_lines && std::ssize(runs) < runs_per_message) has_lines = finder.next_line(take);
    const Index sender = team.min(runs.empty() ? team.size() : team.rank());
    if (sender == team.size()) break;
    std::string message;
    if (sender == team.rank()) {
      message.assign(reinterpret_cast<const char*>(runs.data()), runs.size() * sizeof(Region));
      runs.clear();
    }
    team.collect(std::move(message), [&](const std::string& bytes) {
      for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof(Region)) {
        Region run;
        std::memcpy(&run, &bytes[offset], sizeof(Region));
        labeller.add(run);
      }
    });
  }
  auto found = labeller.finish();
  for (auto& region : found.strongest) {
    region.peak *= map.sign();
    region.sum *= map.sign();
  }
  team.broadcast(std::span(&found.count, 1));
  return found;
}

}  // namespace tessera::hsi

#include "hsi/regions/regions.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>

#include "base/matrix.hpp"

namespace tessera::hsi {
namespace {

/// A rank sends about so many runs at a time.
constexpr Index runs_per_message = 16384;

bool is_stronger(const Region& one, const Region& other) {
  return std::tie(other.peak, one.line, one.sample) < std::tie(one.peak, other.line, other.sample);
}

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

/// Appends the runs of one line, each as a region of its own. `limits` are strengths, and none is below `lowest`.
void find_runs(const ScoreMap::Piece& piece, Index row, Index samples, std::span<const double> limits, float lowest,
               std::vector<Region>& runs) {
  constexpr Index block = 64;
  const float* const strengths = &piece.strengths[row * samples];
  const Index line = piece.lines.first + row;
  for (Index first = 0; first < samples; first += block) {
    const Index end = std::min(first + block, samples);
    int candidates = 0;
    for (Index sample = first; sample < end; ++sample) candidates += strengths[sample] >= lowest ? 1 : 0;
    if (candidates == 0) continue;
    for (Index sample = first; sample < end; ++sample) {
      const float strength = strengths[sample];
      const std::int32_t plane = piece.planes.empty() ? 0 : piece.planes[row * samples + sample];
      if (!(strength > limits[plane])) continue;
      const Region pixel{1, strength, strength, plane, line, sample, line, line, sample, sample};
      if (!runs.empty() && runs.back().line == line && runs.back().last_sample == sample - 1) {
        absorb(runs.back(), pixel);
      } else {
        runs.push_back(pixel);
      }
    }
  }
}

/// Joins runs, which come in reading order, into regions. It holds only those that reach the last two lines.
class Labeller {
 public:
  explicit Labeller(Index min_pixels) : min_pixels_(min_pixels) {}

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
    std::vector<Index> labels(open_.size(), -1);
    std::vector<Region> reached;
    for (auto& span : current_) {
      const Index old = root(span.label);
      if (labels[old] < 0) {
        labels[old] = std::ssize(reached);
        reached.push_back(open_[old]);
      }
      span.label = labels[old];
    }
    for (Index label = 0; label < std::ssize(open_); ++label) {
      if (parents_[label] != label || labels[label] >= 0 || open_[label].pixels < min_pixels_) continue;
      ++found_.count;
      found_.strongest.push_back(open_[label]);
      if (std::ssize(found_.strongest) > max_listed_regions / 4 * 5) keep_strongest();
    }
    open_ = std::move(reached);
    parents_ = first_indices(std::ssize(open_));
    above_ = std::exchange(current_, {});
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
};

}  // namespace

FoundRegions find_regions(Team& team, ScoreMap& map, std::span<const double> thresholds, Index min_pixels) {
  std::vector<double> limits;
  float lowest = std::numeric_limits<float>::infinity();
  for (const double threshold : thresholds) {
    limits.push_back(map.sign() * threshold);
    lowest = std::fmin(lowest, static_cast<float>(limits.back()));
  }
  limits.push_back(HUGE_VAL);  // for the pixels that do not pass their noise

  // All ranks search at once, and the first joins their runs in the order of the lines.
  Labeller labeller(min_pixels);
  std::vector<Region> runs;
  ScoreMap::Piece piece{};
  Index pieces_begun = 0;
  Index row = 0;
  while (true) {
    while (std::ssize(runs) < runs_per_message && (row < piece.lines.count || pieces_begun < map.pieces())) {
      if (row == piece.lines.count) {
        piece = map.piece(pieces_begun++);
        row = 0;
      }
      find_runs(piece, row++, map.samples, limits, lowest, runs);
    }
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

// Speckles and holes, a run of pixels at a time. Vectors turn a row into bits that mark where its runs end, so that no
// branch is taken for a pixel inside one.

#include <bit>
#include <utility>
#include <vector>

#include "base/thread_share.hpp"
#include "stereo/kernels/refine.hpp"
#include "stereo/kernels/signature_row.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/kernels/runs_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::stereo::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<Level, widest_vector / 2> tag;
using Levels = hn::Vec<decltype(tag)>;
using Bits = std::uint64_t;
constexpr int word_bits = 64;

/// A row, with holes after its end.
class PaddedRow {
 public:
  explicit PaddedRow(Index columns) : columns_(columns), levels_(round_up(columns, word_bits) + 1, no_level) {}

  void copy(const Level* row) { std::copy_n(row, columns_, levels_.begin()); }
  [[nodiscard]] HWY_INLINE Levels at(int x) const { return hn::LoadU(tag, &levels_[x]); }

 private:
  Index columns_;
  std::vector<Level> levels_;
};

/// A bit for each of the columns from `first` on; `test` takes the first column of a vector.
template <class Test>
HWY_INLINE Bits bits_where(int first, const Test& test) {
  Bits bits = 0;
  for (int x = 0; x < word_bits; x += hn::MaxLanes(tag)) {
    std::uint8_t bytes[8] = {};
    hn::StoreMaskBits(tag, test(first + x), bytes);
    for (std::size_t byte = 0; byte < hn::MaxLanes(tag) / 8; ++byte) bits |= Bits{bytes[byte]} << (x + 8 * byte);
  }
  return bits;
}

HWY_INLINE auto is_hole(Levels levels) { return levels < hn::Zero(tag); }

HWY_INLINE auto are_joined(Levels a, Levels b) {
  return hn::AndNot(is_hole(hn::Or(a, b)), hn::Abs(a - b) < hn::Set(tag, max_step_in_patch + 1));
}

/// A parent never comes after its child.
HWY_INLINE void unite(std::int32_t* parents, int a, int b) {
  while (parents[a] != a) a = parents[a] = parents[parents[a]];
  while (parents[b] != b) b = parents[b] = parents[parents[b]];
  parents[std::max(a, b)] = std::min(a, b);
}

/// Lists the runs of joined pixels or of holes in a row, after the first `runs`, and marks their last pixels in `ends`.
int add_runs(const PaddedRow& row, int columns, int runs, std::vector<Bits>& ends, const PatchScratch& scratch) {
  for (int first = 0, start = 0; first < columns; first += word_bits) {
    Bits last_pixels = ~bits_where(first, [&](int x) HWY_ATTR {
      return hn::Or(are_joined(row.at(x), row.at(x + 1)), is_hole(hn::And(row.at(x), row.at(x + 1))));
    });
    if (columns - first <= word_bits) last_pixels |= Bits{1} << (columns - first - 1);
    ends[first / word_bits] = last_pixels;
    for (; last_pixels != 0; last_pixels &= last_pixels - 1, ++runs) {
      const int end = first + std::countr_zero(last_pixels) + 1;
      scratch.run_lengths[runs] = end - std::exchange(start, end);
      scratch.parents[runs] = runs;
    }
  }
  return runs;
}

}  // namespace

/// Finds the patches of some rows by themselves, and their sizes. Their runs are numbered from `first_run` on. Returns
/// the first run of the last row, and the end of all. Two runs that touch are united once, where they cease to.
std::pair<int, int> find_patches(ImageSize size, const Level* levels, int first_run, const PatchScratch& scratch) {
  const auto columns = static_cast<int>(size.columns);
  PaddedRow here(columns);
  PaddedRow above(columns);
  std::vector<Bits> ends(divide_up(columns, word_bits));
  auto ends_above = ends;
  int runs = first_run;
  int run_above = first_run;
  for (Index y = 0; y < size.rows; ++y, std::swap(here, above), std::swap(ends, ends_above)) {
    here.copy(levels + y * columns);
    int run = std::exchange(runs, add_runs(here, columns, runs, ends, scratch));
    for (int word = 0; word < std::ssize(ends); ++word) {
      const Bits touches =
          bits_where(word * word_bits, [&](int x) HWY_ATTR { return are_joined(here.at(x), above.at(x)); });
      for (Bits rest = touches & (ends[word] | ends_above[word] | ~(touches >> 1)); rest != 0; rest &= rest - 1) {
        const Bits before = ~rest & (rest - 1);
        unite(scratch.parents.data(), run + std::popcount(ends[word] & before),
              run_above + std::popcount(ends_above[word] & before));
      }
      run += std::popcount(ends[word]);
      run_above += std::popcount(ends_above[word]);
    }
  }
  const auto [lengths, parents, sizes] = scratch;
  for (int run = first_run; run < runs; ++run) {
    parents[run] = parents[parents[run]];
    sizes[run] = 0;
    sizes[parents[run]] += lengths[run];
  }
  return {run_above, runs};
}

void fill_holes_of_rows(int columns, Level* levels, Index rows) {
  PaddedRow row(columns);
  for (; rows > 0; --rows, levels += columns) {
    row.copy(levels);
    int start = 0;
    for (int first = 0; first < columns; first += word_bits) {
      const Bits holes = bits_where(first, [&](int x) HWY_ATTR { return is_hole(row.at(x)); });
      const Bits next_holes = bits_where(first, [&](int x) HWY_ATTR { return is_hole(row.at(x + 1)); });
      for (Bits rest = holes ^ next_holes; rest != 0; rest &= rest - 1) {
        const int place = std::countr_zero(rest);
        const int next = first + place + 1;
        if ((holes >> place & 1) == 0) {
          start = next;
        } else {
          std::fill(levels + start, levels + next, std::min(levels[start > 0 ? start - 1 : next], levels[next]));
        }
      }
    }
    if (start > 0) std::fill(levels + start, levels + columns, levels[start - 1]);
  }
}

}  // namespace tessera::stereo::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::stereo::simd {

HWY_EXPORT(find_patches);
HWY_EXPORT(fill_holes_of_rows);

namespace {

int root_of(const PatchScratch& scratch, int run) {
  while (scratch.parents[run] != run) run = scratch.parents[run];
  return run;
}

/// Unites the patches of `row`, whose first run is `run`, with those of the row above.
void join_rows(const Level* row, int columns, int run, int run_above, const PatchScratch& scratch) {
  const auto [lengths, parents, sizes] = scratch;
  for (int x = 0, end = lengths[run], end_above = lengths[run_above]; x < columns; ++x) {
    if (x == end) end += lengths[++run];
    if (x == end_above) end_above += lengths[++run_above];
    if ((row[x] | row[x - columns]) < 0 || distance_between(row[x], row[x - columns]) > max_step_in_patch) continue;
    const int a = root_of(scratch, run);
    const int b = root_of(scratch, run_above);
    if (a == b) continue;
    parents[std::max(a, b)] = std::min(a, b);
    sizes[std::min(a, b)] += sizes[std::max(a, b)];
  }
}

}  // namespace

void remove_speckles(const Pairs& pairs, int min_pixels, std::span<Level> levels, const PatchScratch& scratch,
                     int threads) {
  // Threads take blocks of a frame's rows. A block's runs are numbered from its first pixel on.
  const Index rows = pairs.size.rows;
  const auto columns = static_cast<int>(pairs.size.columns);
  const Index blocks = std::clamp<Index>(threads / pairs.frames, 1, rows);
  const auto first_pixel = [&](Index block) { return static_cast<int>(block * rows / blocks * columns); };
  std::vector<std::pair<int, int>> last_runs(pairs.frames * blocks);
#pragma omp parallel num_threads(threads)
  {
#pragma omp for
    for (Index block = 0; block < pairs.frames * blocks; ++block) {
      const int first = first_pixel(block);
      const ImageSize size{(first_pixel(block + 1) - first) / columns, columns};
      last_runs[block] = HWY_DYNAMIC_DISPATCH(find_patches)(size, &levels[first], first, scratch);
    }
#pragma omp single
    for (Index block = 0; block < pairs.frames * blocks; ++block) {
      const int first = first_pixel(block);
      if (block % blocks > 0) join_rows(&levels[first], columns, first, last_runs[block - 1].first, scratch);
    }
#pragma omp for nowait
    for (Index block = 0; block < pairs.frames * blocks; ++block) {
      Level* level = &levels[first_pixel(block)];
      for (int run = first_pixel(block); run < last_runs[block].second; level += scratch.run_lengths[run++]) {
        const bool is_small_in_block = (scratch.sizes[scratch.parents[run]] < min_pixels) & (*level != no_level);
        if (is_small_in_block && scratch.sizes[root_of(scratch, scratch.parents[run])] < min_pixels)
          std::fill_n(level, scratch.run_lengths[run], no_level);
      }
    }
  }
}

void fill_holes(const Pairs& pairs, std::span<Level> levels, int threads) {
  const auto columns = static_cast<int>(pairs.size.columns);
  share_among_threads(pairs.frames * pairs.size.rows, threads, [&](int /*thread*/, Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(fill_holes_of_rows)(columns, &levels[begin * columns], end - begin);
  });
}

}  // namespace tessera::stereo::simd
#endif

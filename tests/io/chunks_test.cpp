#include <gtest/gtest.h>

#include <atomic>
#include <cstring>
#include <numeric>
#include <random>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "io/cubes/chunk_cache.hpp"
#include "io/cubes/chunk_grid.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {
namespace {

/// A cube whose sample is its own position, in chunks that count how often they are decoded.
class CountedChunks : public InFolder {
 public:
  static std::int32_t value_at(Index line, Index sample, Index band) {
    return static_cast<std::int32_t>((line * 1000 + sample) * 1000 + band);
  }

  io::CubeFile open(std::vector<Index> shape, io::ChunkAxes axes, Index memory_bytes, int threads) {
    const auto decode = [=, this](const std::vector<Index>& origin, io::ChunkBuffers&, const io::TakeSamples& take) {
      {
        const std::scoped_lock lock(mutex);
        ++decoded[origin];
      }
      if (origin == damaged) throw InputError("damaged");
      std::vector<std::int32_t> values;
      for (Index i = 0; i < shape[0] * shape[1] * shape[2]; ++i) {
        const std::array at = {origin[0] + i / shape[2] / shape[1], origin[1] + i / shape[2] % shape[1],
                               origin[2] + i % shape[2]};
        values.push_back(value_at(at[axes.line], at[axes.sample], at[axes.band]));
      }
      // Pieces need not end where rows do.
      for (Index first = 0; first < std::ssize(values); first += 1001)
        take(first, std::min<Index>(1001, std::ssize(values) - first), reinterpret_cast<std::byte*>(&values[first]));
    };
    io::CubeFile file;
    file.cube.layout = {lines, 61, 37, SampleType::int32, axes.band > axes.sample};
    file.chunks = std::make_shared<io::CubeChunks>(io::CubeChunks{{shape, true, 1, decode}, axes});
    io::attach_chunks(file.cube, *file.chunks);
    decoded.clear();
    memory.assign(memory_bytes, std::byte{0xFF});
    const auto provide = [&](const io::CacheNeeds&) { return io::CacheResources{memory, &workers, threads}; };
    io::cache_chunks(file, {.path = "", .scratch_folder = folder, .chunk_cache = provide});
    return file;
  }

  static Index wrong_samples(const Cube& cube, LineRange range) {
    const auto& layout = cube.layout;
    std::vector<std::int32_t> values(range.count * layout.samples * layout.bands, -1);
    cube.read(range, reinterpret_cast<std::byte*>(values.data()));
    Index wrong = 0;
    for (Index i = 0; i < std::ssize(values); ++i) {
      const Index line = i / layout.bands / layout.samples;
      const Index sample = i / layout.bands % layout.samples;
      const Index band = i % layout.bands;
      if (values[layout.offset(line, sample, band)] != value_at(range.first + line, sample, band)) ++wrong;
    }
    return wrong;
  }

  static constexpr Index lines = 150;
  static constexpr Index cube_bytes = lines * 61 * 37 * 4;
  std::mutex mutex;
  std::map<std::vector<Index>, int> decoded;
  std::vector<Index> damaged;
  std::vector<std::byte> memory;
  Workers workers{3};
};

TEST_F(CountedChunks, AreDecodedOnceInAnyShapeOrderAndMemory) {
  std::mt19937 random(1);
  std::array<Index, 3> order = {0, 1, 2};
  for (int round = 0; round < 18; ++round, std::ranges::next_permutation(order)) {
    SCOPED_TRACE(round);
    std::vector<Index> shape(3);
    for (Index& extent : shape) extent = std::array{1, 7, 16, 70}[random() % 4];
    const Index memory_bytes = std::array{cube_bytes, cube_bytes / 2, Index{0}}[round / 6];
    const auto file = open(shape, {order[0], order[1], order[2]}, memory_bytes, 1 + round % 4);
    EXPECT_EQ(file.cube.preloaded != nullptr, memory_bytes == cube_bytes);
    if (round % 2 == 0) file.decode_ahead({40, lines}, nullptr);
    // The readers are the workers that they ask for help, as in a job.
    run_each(workers, 6, [&](Index piece) { EXPECT_EQ(wrong_samples(file.cube, {(5 - piece) * 24, 30}), 0); });
    EXPECT_EQ(std::ssize(decoded),
              divide_up(lines, shape[order[0]]) * divide_up(61, shape[order[1]]) * divide_up(37, shape[order[2]]));
    for (const auto& [origin, times] : decoded) ASSERT_EQ(times, 1);
  }
}

TEST_F(CountedChunks, FarFromTheLinesThatAreReadAreLeftAlone) {
  damaged = {140, 0, 0};
  const auto file = open({70, 16, 16}, {}, cube_bytes, 3);
  EXPECT_EQ(wrong_samples(file.cube, {3, 60}), 0);
  EXPECT_EQ(decoded.size(), 4U * 3);
  run_each(workers, 3, [&](Index) { EXPECT_THROW(wrong_samples(file.cube, {139, 2}), InputError); });
}

TEST_F(CountedChunks, AreLeftOnceTheCallerStops) {
  const auto file = open({1, 61, 37}, {}, cube_bytes, 1);
  EXPECT_THROW(file.decode_ahead({0, lines}, [](double) { throw SystemError("stopped"); }), SystemError);
  EXPECT_LT(std::ssize(decoded), lines / 2);
  EXPECT_EQ(wrong_samples(file.cube, {0, lines}), 0);
}

}  // namespace
}  // namespace tessera::test

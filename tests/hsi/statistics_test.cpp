#include <algorithm>
#include <cmath>

#include "tests/reference/reference.hpp"
#include "tests/support/cubes.hpp"
#include "tests/support/kernel_variants.hpp"

namespace tessera::test {
namespace {

using enum SampleType;

double relative_error(const Matrix& found, const Matrix& expected) {
  return greatest_difference(found.values(), expected.values()) / std::ranges::max(expected.values());
}

Matrix without(const Matrix& pixels, const std::vector<Index>& lost_pixels, const std::vector<Index>& lost_bands) {
  const auto rest = [](Index count, const std::vector<Index>& lost) {
    auto kept = first_indices(count);
    std::erase_if(kept, [&](Index i) { return std::ranges::count(lost, i) > 0; });
    return kept;
  };
  return pixels.select_rows(rest(pixels.rows(), lost_pixels)).select_columns(rest(pixels.columns(), lost_bands));
}

void fill_band(Pixels& pixels, Index band, double value) {
  for (Index pixel = 0; pixel < pixels.values.rows(); ++pixel) pixels.values(pixel, band) = value;
}

TEST(Moments, MatchACaseWorkedOnPaper) {
  Pixels pixels{3, 1, Matrix(3, 2)};
  std::ranges::copy(std::array{-2, 2, 0, 10, 8, 6}, pixels.values.values().begin());
  const auto moments = Bench(cube_in_memory(pixels, int16, 2)).statistics.moments;
  EXPECT_THAT(moments.mean, ElementsAre(1, 3));
  EXPECT_EQ(greatest_difference(moments.covariance.values(), std::array{7.0, 1.0, 1.0, 4.0}), 0);
  EXPECT_EQ(moments.covariance, reference::exact_covariance(pixels.values, 2));
}

TEST(Moments, OfSmallIntegersAreExactForAnyTilesThreadsAndKernels) {
  const auto pixels = mixed_pixels({.lines = 11, .samples = 307});
  const auto expected = reference::exact_covariance(pixels.values, 10000);
  for_each_kernel_variant([&](engine::Kernels kernels) {
    for (const bool bands_last : {false, true}) {
      for (const auto& [threads, tile_lines] : {std::pair{1, 1}, {2, 4}, {3, 0}}) {
        const Bench bench(cube_in_memory(pixels, int16, 10000, bands_last),
                          {.threads = threads, .kernels = kernels, .tile_lines = tile_lines});
        EXPECT_EQ(bench.statistics.moments.covariance, expected);
      }
    }
  });
}

TEST(Moments, StayExactPastWhatADoubleHolds) {
  Pixels pixels{1500, 3001, Matrix(Index{1500} * 3001, 2)};
  std::uint32_t state = 1;
  for (double& value : pixels.values.values()) value = 65535 - ((state = state * 1664525 + 1013904223) >> 30);
  EXPECT_EQ(Bench(cube_in_memory(pixels, uint16), {.threads = 1}).statistics.moments.covariance,
            reference::exact_covariance(pixels.values, 1));
}

TEST(Moments, AreExactAtBothEndsOfEachSmallType) {
  struct Range {
    SampleType type;
    double least;
    double greatest;
  };
  for (const auto& range : {Range{int8, -128, 127}, {uint8, 0, 255}, {int16, -32768, 32767}, {uint16, 0, 65535}}) {
    // More bands than one tile of the integer kernel has; all but a few pixels give the largest products.
    Pixels pixels{3, 701, Matrix(Index{3} * 701, 37)};
    for (Index pixel = 0; pixel < pixels.values.rows(); ++pixel) {
      for (Index band = 0; band < 37; ++band) {
        pixels.values(pixel, band) = (band % 2 == 0) == (pixel % 701 == band) ? range.least : range.greatest;
      }
    }
    pixels.values(300, 36) = 5;
    const auto expected = reference::exact_covariance(without(pixels.values, {300}, {}), 1);
    for_each_kernel_variant([&](engine::Kernels kernels) {
      for (const bool bands_last : {false, true}) {
        auto cube = cube_in_memory(pixels, range.type, 1, bands_last);
        cube.no_data = 5;
        EXPECT_EQ(Bench(cube, {.kernels = kernels}, unscreened).statistics.moments.covariance, expected)
            << name_of(range.type);
      }
    });
  }
}

TEST(Moments, AreRightForEverySampleType) {
  auto pixels = mixed_pixels({.scale = 100});
  for (double& value : pixels.values.values()) value = std::abs(value);
  const auto expected = reference::covariance(pixels.values, 1);
  for_each_kernel_variant([&](engine::Kernels kernels) {
    for (const auto type : {int8, uint8, int16, uint16, int32, uint32, int64, uint64, float32, float64}) {
      const Bench bench(cube_in_memory(pixels, type), {.kernels = kernels});
      EXPECT_LT(relative_error(bench.statistics.moments.covariance, expected), 1e-12) << name_of(type);
    }
  });
}

TEST(Moments, OfFloatsSurviveAHugeMeanEvenWhenTheProbedLinesAreEmpty) {
  auto pixels = mixed_pixels({.lines = 12, .scale = 1});
  for (double& value : pixels.values.values()) value += 1e6;
  EXPECT_LT(relative_error(Bench(cube_in_memory(pixels, float64)).statistics.moments.covariance,
                           reference::covariance(pixels.values, 1)),
            1e-12);
  std::vector<Index> lost;
  for (Index pixel = 3 * pixels.samples; pixel < 10 * pixels.samples; ++pixel) {
    lost.push_back(pixel);
    std::ranges::fill(pixels.values.row(pixel), NAN);
  }
  // An outlier in a pixel that is left out puts the middle of the band's range far from its mean.
  pixels.values(lost[0] + 40, 2) = 1e12;
  EXPECT_LT(relative_error(Bench(cube_in_memory(pixels, float64)).statistics.moments.covariance,
                           reference::covariance(without(pixels.values, lost, {}), 1)),
            1e-12);
}

TEST(Screening, DropsBandsFirstAndThenPixels) {
  constexpr double no_data = -9999;
  auto pixels = mixed_pixels({});
  fill_band(pixels, 2, no_data);
  fill_band(pixels, 5, 77);
  pixels.values(9, 5) = no_data;   // costs no pixel, since its band is dropped
  pixels.values(10, 0) = no_data;  // nor does this, since its band is flagged
  pixels.values(11, 7) = pixels.values(480, 18) = no_data;
  fill_band(pixels, 8, 3);
  pixels.values(0, 8) = 4;  // varies, though not on the lines that are probed
  fill_band(pixels, 9, 3);
  pixels.values(11, 9) = 4;  // varies only where a pixel is left out
  auto cube = cube_in_memory(pixels, int16);
  cube.no_data = no_data;
  cube.flagged_bands = {0};
  for_each_kernel_variant([&](engine::Kernels kernels) {
    const auto statistics = Bench(cube, {.kernels = kernels, .tile_lines = 2}, unscreened).statistics;
    EXPECT_THAT(statistics.dropped.flagged, ElementsAre(0));
    EXPECT_THAT(statistics.dropped.empty, ElementsAre(2));
    EXPECT_THAT(statistics.dropped.constant, ElementsAre(5, 9));
    EXPECT_EQ(statistics.moments.pixels, pixels.values.rows() - 2);
    EXPECT_EQ(statistics.moments.covariance,
              reference::exact_covariance(without(pixels.values, {11, 480}, {0, 2, 5, 9}), 1));
  });
}

TEST(DependentBands, ScoreZeroAndChangeNoOtherScoreOrCount) {
  const auto plain = mixed_pixels({.lines = 40});
  auto bands = first_indices(plain.values.columns());
  bands.push_back(4);
  const Pixels doubled{plain.lines, plain.samples, plain.values.select_columns(bands)};
  for (const auto estimator : {hsi::Estimator::nwhfc, hsi::Estimator::hysime}) {
    const ChainSettings settings{.estimator = estimator};
    auto expected = Bench(cube_in_memory(plain, int16, 1e4), {}, settings).statistics;
    const Bench bench(cube_in_memory(doubled, int16, 1e4), {}, settings);
    expected.priority.push_back(0);
    EXPECT_EQ(bench.statistics.dimensionality, expected.dimensionality);
    EXPECT_LT(greatest_difference(bench.statistics.priority, expected.priority), 1e-6);
    EXPECT_THAT(bench.unmixer.warnings, ElementsAre(HasSubstr("bands 19 are linearly dependent")));
  }
}

TEST(Hfc, DoesNotCountRoundingErrorInANoiselessScene) {
  const auto pixels = mixed_pixels({.lines = 200, .bands = 60, .snr_db = HUGE_VAL, .scale = 1});
  for (const auto type : {float32, float64}) {
    EXPECT_THAT(Bench(cube_in_memory(pixels, type)).statistics.dimensionality,
                ElementsAre(AllOf(::testing::Ge(2), ::testing::Le(4))));
  }
}

TEST(Divergence, IsTheSameWhenHistogramsTakeSeveralPasses) {
  // At this scale a band fills tens of thousands of bins.
  const auto cube = cube_in_memory(mixed_pixels({}), int16, 40);
  const ChainSettings settings{.criterion = hsi::Criterion::id};
  const auto expected = Bench(cube, {}, settings).statistics.priority;
  EXPECT_GT(std::ranges::min(expected), 0);
  EXPECT_EQ(Bench(cube, {.memory_bytes = mebibyte}, settings).statistics.priority, expected);
}

TEST(Passes, ReadTheCubeOnceIfItFitsAndAgainIfNot) {
  const auto pixels = mixed_pixels({.lines = 100, .samples = 200});
  for (const Index memory_bytes : {64 * mebibyte, mebibyte / 2}) {
    auto cube = cube_in_memory(pixels, int16, 1e4);
    std::atomic<Index> lines_read = 0;
    cube.read = [&, read = cube.read](LineRange lines, std::byte* samples) {
      lines_read += lines.count;
      read(lines, samples);
    };
    Bench bench(cube, {.memory_bytes = memory_bytes});
    bench.map(bench.extract(4).spectra, hsi::Constraint::fcls);
    // One line is the probe. A GPU keeps tiles in its own memory.
    if (memory_bytes > mebibyte || engine::Device::is_gpu()) {
      EXPECT_EQ(lines_read, 101);
    } else {
      EXPECT_GT(lines_read, 250);
    }
  }
}

TEST(Passes, PassOnAReadersFailure) {
  auto cube = cube_in_memory(mixed_pixels({}), int16);
  cube.read = [read = cube.read](LineRange lines, std::byte* samples) {
    if (lines.first == 11) throw InputError("line 11 is gone");
    read(lines, samples);
  };
  EXPECT_EQ(refusal_of([&] { return Bench(cube, {.tile_lines = 1}).statistics; }), "line 11 is gone");
}

TEST(ResidentCube, GivesTheResultsOfOneThatIsReadAndIsHardlyRead) {
  const auto sound = mixed_pixels({.lines = 60, .bands = 24});
  const auto with = [&](Index pixels, Index first_band, Index bands, double value) {
    auto changed = sound;
    for (Index pixel = 0; pixel < pixels; ++pixel)
      std::ranges::fill(changed.values.row(pixel).subspan(first_band, bands), value);
    return changed;
  };
  auto bordered = sound;
  for (Index pixel = 0; pixel < 74; ++pixel) std::ranges::copy(sound.values.row(0), bordered.values.row(pixel).begin());
  auto varies_late = with(sound.values.rows(), 3, 2, 7);
  varies_late.values(100, 3) = 9;
  // The first four need no mending. The last has too many faulty lines for the device's scan.
  const std::vector scenes = {sound,
                              with(900, 0, 24, 0),
                              with(900, 0, 24, -1),
                              varies_late,
                              bordered,
                              with(3, 2, 5, 16383),
                              with(3, 2, 5, 15000),
                              with(3, 4, 1, -1),
                              with(3, 4, 1, -9999),
                              with(3, 4, 1, -8000),
                              with(3, 12, 12, 0),
                              with(2, 0, 24, 900),
                              with(600, 4, 1, -1)};
  for (std::size_t number = 0; number < scenes.size(); ++number) {
    for (const auto type : {int16, float32}) {
      SCOPED_TRACE(testing::Message() << "scene " << number << " of " << name_of(type));
      auto cube = cube_in_memory(scenes[number], type, 1e4, type == float32);
      cube.no_data = -1;
      const ChainSettings settings{.criterion = hsi::Criterion::id};
      Bench read(cube, {}, settings);
      std::vector<std::byte> bytes(cube.layout.lines * cube.layout.line_bytes());
      cube.read({0, cube.layout.lines}, bytes.data());
      const auto before = bytes;
      engine::Buffer<std::byte> on_device("test::cube");
      std::atomic<Index> lines_read = 0;
      cube.read = [&lines_read, inner = cube.read](LineRange lines, std::byte* samples) {
        lines_read += lines.count;
        inner(lines, samples);
      };
      const auto outcome = [](Bench& bench) {
        const auto& found = bench.statistics;
        const auto& out = found.screened;
        return std::tuple(found.moments.bands, found.moments.covariance, found.priority, found.dropped.constant,
                          std::array{out.no_data, out.flat, out.saturated, out.repeated, out.gaps_filled},
                          bench.scene.sample(2048));
      };
      cube.on_gpu = on_device.upload(read.scene.device, bytes);
      read.scene.device.wait("test: another stream reads the cube");
      Bench resident(cube, {}, settings);
      EXPECT_TRUE(outcome(resident) == outcome(read));
      EXPECT_TRUE(number >= 4 || lines_read <= 3) << lines_read;
      cube.on_gpu = nullptr;
      cube.preloaded = bytes.data();
      Bench preloaded(cube, {}, settings);
      EXPECT_TRUE(outcome(preloaded) == outcome(read));
      EXPECT_TRUE(bytes == before && on_device.download(read.scene.device) == before);
    }
  }
}

}  // namespace
}  // namespace tessera::test

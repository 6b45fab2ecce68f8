#include <algorithm>
#include <cmath>

#include "hsi/synthetic.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/cubes.hpp"
#include "tests/support/kernel_variants.hpp"

namespace tessera::test {
namespace {

using enum SampleType;

std::vector<Index> sorted(std::vector<Index> values) {
  std::ranges::sort(values);
  return values;
}

TEST(Vca, FindsTheOnePurePixelOfEachMaterialAmongMany) {
  const Mixture mixture{.lines = 97, .samples = 211, .bands = 30, .materials = 6, .snr_db = HUGE_VAL, .scale = 1};
  const auto cube = cube_in_memory(mixed_pixels(mixture), float64);
  for_each_kernel_variant([&](engine::Kernels kernels) {
    const auto found = Bench(cube, {.kernels = kernels}).extract(6);
    EXPECT_TRUE(found.projective);
    EXPECT_EQ(sorted(found.pixels), sorted(hsi::choose_distinct(6, cube.layout.pixels(), mixture.seed)));
    EXPECT_LT(reference::mean_spectral_angle(found.spectra, hsi::smooth_spectra(6, 30, mixture.seed)), 1e-6);
  });
}

TEST(Vca, RemovesTheMeanBelowTheSnrThreshold) {
  const Mixture mixture{.lines = 60, .bands = 120, .snr_db = 17};
  const auto found = Bench(cube_in_memory(mixed_pixels(mixture), int16, 1e4)).extract(4);
  EXPECT_FALSE(found.projective);
  EXPECT_NEAR(found.snr_db, 17, 0.2);
  // A raw pixel is 0.14 rad off at this SNR; projection on three of 120 axes removes most of that.
  EXPECT_LT(reference::mean_spectral_angle(found.spectra, hsi::smooth_spectra(4, 120, mixture.seed)), 0.06);
}

TEST(Vca, ChoosesTheSamePixelsForAnyTilesMemoryAndKernels) {
  for (const double snr_db : {15.0, 35.0}) {
    const auto cube =
        cube_in_memory(mixed_pixels({.lines = 61, .samples = 101, .materials = 9, .snr_db = snr_db}), int16, 1e4);
    const auto expected = Bench(cube).extract(9, 11);
    for_each_kernel_variant([&](engine::Kernels kernels) {
      for (const Index memory_bytes : {mebibyte / 32, mebibyte / 3}) {
        Bench bench(cube,
                    {.threads = 3, .kernels = kernels, .memory_bytes = memory_bytes, .device_bytes = memory_bytes});
        const auto found = bench.extract(9, 11);
        // The coordinates did not fit, as the need for a scratch file shows.
        EXPECT_THROW(
            Bench(cube,
                  {.memory_bytes = memory_bytes, .device_bytes = memory_bytes, .scratch_folder = "/no/such/folder"})
                .extract(9, 11),
            SystemError);
        EXPECT_EQ(found.pixels, expected.pixels);
        EXPECT_LT(greatest_difference(found.spectra.values(), expected.spectra.values()), 1e-6);
      }
    });
  }
}

TEST(Vca, GivesATieToTheFirstPixel) {
  const auto once = mixed_pixels({});
  auto rows = first_indices(3 * once.values.rows());
  for (Index& row : rows) row %= once.values.rows();
  const auto cube = cube_in_memory({3 * once.lines, once.samples, once.values.select_rows(rows)}, int16, 1e4);
  for_each_kernel_variant([&](engine::Kernels kernels) {
    EXPECT_LT(std::ranges::max(Bench(cube, {.kernels = kernels, .tile_lines = 5}).extract(4).pixels),
              once.values.rows());
  });
}

TEST(Vca, SearchTellsApartScoresThatSinglePrecisionSumsWouldNot) {
  constexpr Index pixels = 640;
  // In single precision, 2^24 + 0.75 - 2^24 is 0.
  std::vector<float> values(hsi::Coordinates::size(3, pixels));
  const hsi::Coordinates on_host{values.data(), 3, pixels, 0};
  for (Index pixel = 0; pixel < pixels; ++pixel) {
    const std::array rows = {0x1p24F, pixel == 411 ? 0.75F : 0.5F, -0x1p24F, 1.0F};
    for (Index row = 0; row < 4; ++row) on_host.at(pixel)[row * hsi::Coordinates::block] = rows[row];
  }
  for_each_kernel_variant([&](engine::Kernels kernels) {
    Bench bench(cube_in_memory(mixed_pixels({}), int16, 1e4), {.threads = 1, .kernels = kernels});
    auto& device = bench.scene.device;
    engine::Buffer<float> coordinates("coordinates");
    engine::Buffer<double> directions("directions");
    engine::Buffer<std::int64_t> keys("keys");
    directions.upload(device, std::vector<double>(3 * Index{hsi::directions_per_search}, 1));
    keys.reserve(hsi::directions_per_search);
    hsi::find_extremes(device, {coordinates.upload(device, values), 3, pixels, 0}, directions.span(), keys.span());
    EXPECT_THAT(keys.download(device), ::testing::Each(hsi::extreme_key(0.75, 411)));
  });
}

TEST(Vca, NeverChoosesABlackOrMissingPixel) {
  const Mixture mixture{.snr_db = 50, .scale = 1};
  auto pixels = mixed_pixels(mixture);
  std::ranges::fill(pixels.values.row(0), 0);
  std::ranges::fill(pixels.values.row(1), 50);
  pixels.values(1, 3) = NAN;
  const auto found = Bench(cube_in_memory(pixels, float32)).extract(4);
  EXPECT_LT(reference::mean_spectral_angle(found.spectra, hsi::smooth_spectra(4, 19, mixture.seed)), 0.01);
}

TEST(Vca, TakesFromOneEndmemberToAsManyAsBands) {
  Bench bench(cube_in_memory(mixed_pixels({}), int16, 1e4));
  for (const Index count : {1, 2, 19}) {
    const auto found = bench.extract(count);
    const auto pixels = sorted(found.pixels);
    EXPECT_EQ(std::ranges::adjacent_find(pixels), pixels.end());
    EXPECT_EQ(found.spectra.rows(), count);
    EXPECT_TRUE(std::ranges::all_of(found.spectra.values(), [](double value) { return value > -0.1 && value < 1.1; }));
  }
}

TEST(Vca, RefusesMoreEndmembersThanThePixelsSpan) {
  Bench bench(cube_in_memory(mixed_pixels({.snr_db = HUGE_VAL, .scale = 1}), float64));
  EXPECT_THAT(refusal_of([&] { bench.extract(6); }), HasSubstr("span only 4 dimensions"));
}

}  // namespace
}  // namespace tessera::test

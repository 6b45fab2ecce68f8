#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "hsi/synthetic.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/cubes.hpp"
#include "tests/support/kernel_variants.hpp"

namespace tessera::test {
namespace {

using enum hsi::Constraint;
using enum SampleType;

/// Maps are stored in single precision.
constexpr double tolerance = 1e-6;

Matrix spectra_of(const Mixture& mixture) {
  return hsi::smooth_spectra(mixture.materials, mixture.bands, mixture.seed);
}

TEST(Reference, ProjectsOnTheSimplexAsWorkedOnPaper) {
  Matrix axes(3, 3);
  for (Index i = 0; i < 3; ++i) axes(i, i) = 1;
  const std::array pixel = {0.9, 0.5, -0.2};
  const std::array on_simplex = {0.7, 0.3, 0.0};
  EXPECT_LT(greatest_difference(reference::best_over_all_subsets(axes, pixel, true), on_simplex), 1e-15);
  EXPECT_LT(greatest_difference(reference::best_over_all_subsets(axes, pixel, false), std::array{0.9, 0.5, 0.0}),
            1e-15);
  EXPECT_LT(reference::distance_from_minimiser(axes, pixel, on_simplex, true), 1e-15);
  EXPECT_NEAR(reference::distance_from_minimiser(axes, pixel, std::array{1.0, 0.0, 0.0}, true), 0.3, 1e-15);
}

TEST(Abundances, AreTheBestOverAllSubsets) {
  for (const Index materials : {1, 2, 7}) {
    const Mixture mixture{.lines = 5, .materials = materials, .snr_db = 12, .scale = 1};
    const auto pixels = mixed_pixels(mixture);
    const auto spectra = spectra_of(mixture);
    for (const auto constraint : {fcls, nnls, ucls}) {
      Matrix expected(pixels.values.rows(), materials + 1);
      for (Index pixel = 0; pixel < expected.rows(); ++pixel) {
        const auto values = pixels.values.row(pixel);
        const auto best = constraint == ucls
                              ? reference::least_squares(spectra, values, first_indices(materials), false)
                              : reference::best_over_all_subsets(spectra, values, constraint == fcls);
        std::ranges::copy(best, expected.row(pixel).begin());
        expected(pixel, materials) = reference::rms_residual(spectra, values, best);
      }
      for_each_kernel_variant([&](engine::Kernels kernels) {
        const auto found =
            Bench(cube_in_memory(pixels, float64), {.kernels = kernels, .tile_lines = 2}).map(spectra, constraint);
        EXPECT_LT(greatest_difference(found.transposed().values(), expected.values()), tolerance);
      });
    }
  }
}

TEST(Abundances, AreTheMinimiserForManyEndmembers) {
  // 8, 9, 32 and 33 straddle vector and warp widths; 70 outgrows a GPU's shared memory.
  for (const Index materials : {8, 9, 23, 32, 33, 70}) {
    const Mixture mixture{.lines = 4, .samples = 41, .bands = 150, .materials = materials, .snr_db = 40, .scale = 1};
    const auto pixels = mixed_pixels(mixture);
    const auto spectra = spectra_of(mixture);
    for_each_kernel_variant([&](engine::Kernels kernels) {
      Bench bench(cube_in_memory(pixels, float64), {.kernels = kernels});
      for (const auto constraint : {fcls, nnls}) {
        const auto found = bench.map(spectra, constraint).transposed();
        for (Index pixel = 0; pixel < found.rows(); pixel += materials / 2) {
          ASSERT_LT(reference::distance_from_minimiser(spectra, pixels.values.row(pixel), found.row(pixel),
                                                       constraint == fcls),
                    tolerance)
              << materials << " endmembers, pixel " << pixel;
        }
      }
    });
  }
}

TEST(Abundances, AreTheSameToTheBitForAnyTilesThreadsAndLayouts) {
  const Mixture mixture{.lines = 9, .samples = 203, .bands = 60, .materials = 23};
  auto pixels = mixed_pixels(mixture);
  std::ranges::fill(pixels.values.row(77), 0);
  const auto spectra = spectra_of(mixture);
  const auto map = [&](bool bands_last, int threads, Index tile_lines, engine::Kernels kernels) {
    auto found = Bench(cube_in_memory(pixels, int16, 1e4, bands_last),
                       {.threads = threads, .kernels = kernels, .tile_lines = tile_lines})
                     .map(spectra, fcls);
    for (Index plane = 0; plane < found.rows(); ++plane) EXPECT_TRUE(std::isnan(std::exchange(found(plane, 77), 0)));
    return found;
  };
  const auto expected = map(false, 1, 9, engine::Kernels::tuned);
  EXPECT_EQ(map(false, 3, 2, engine::Kernels::tuned), expected);
  EXPECT_EQ(map(true, 2, 1, engine::Kernels::tuned), expected);
  EXPECT_LT(greatest_difference(map(true, 2, 4, engine::Kernels::portable).values(), expected.values()), tolerance);
}

TEST(Abundances, OfExactMixturesAreTheirFractions) {
  const Mixture mixture{.bands = 60, .materials = 12, .snr_db = HUGE_VAL, .scale = 1};
  const auto pixels = mixed_pixels(mixture);
  const auto spectra = spectra_of(mixture);
  for_each_kernel_variant([&](engine::Kernels kernels) {
    const auto found = Bench(cube_in_memory(pixels, float64), {.kernels = kernels}).map(spectra, fcls).transposed();
    for (Index pixel = 0; pixel < found.rows(); ++pixel) {
      auto expected = reference::least_squares(spectra, pixels.values.row(pixel), first_indices(12), false);
      expected.push_back(0);
      ASSERT_LT(greatest_difference(found.row(pixel), expected), tolerance);
    }
  });
}

TEST(Abundances, AreNanExactlyWhereAPixelIsLeftOut) {
  const Mixture mixture{.scale = 1};
  auto pixels = mixed_pixels(mixture);
  pixels.values(3, 0) = NAN;
  pixels.values(200, 18) = HUGE_VAL;
  for_each_kernel_variant([&](engine::Kernels kernels) {
    Bench bench(cube_in_memory(pixels, float32), {.kernels = kernels}, unscreened);
    for (const auto constraint : {fcls, ucls}) {
      // Band 18 takes no part, and still decides which pixels are used.
      const auto found = bench.map(spectra_of(mixture).select_columns(first_indices(10)), constraint);
      for (Index plane = 0; plane < found.rows(); ++plane) {
        for (Index pixel = 0; pixel < found.columns(); ++pixel) {
          ASSERT_EQ(std::isnan(found(plane, pixel)), pixel == 3 || pixel == 200);
        }
      }
    }
  });
}

TEST(DuplicateEndmembers, ShareTheAbundanceOfOne) {
  const Mixture mixture{.scale = 1};
  const auto cube = cube_in_memory(mixed_pixels(mixture), float64);
  for (const double offset : {0.0, 1e-12, 1e-9, 1e-7}) {
    auto doubled = spectra_of(mixture).select_rows(std::vector<Index>{0, 1, 2, 3, 1});
    doubled(4, 5) += offset;
    for_each_kernel_variant([&](engine::Kernels kernels) {
      Bench bench(cube, {.kernels = kernels});
      for (const auto constraint : {fcls, nnls}) {
        const auto found = bench.map(doubled, constraint);
        auto joined = found.select_rows(std::vector<Index>{0, 1, 2, 3, 5});
        for (Index pixel = 0; pixel < joined.columns(); ++pixel) joined(1, pixel) += found(4, pixel);
        EXPECT_GE(std::ranges::min(found.values()), 0);
        EXPECT_LT(greatest_difference(joined.values(), bench.map(spectra_of(mixture), constraint).values()), tolerance);
      }
      EXPECT_THAT(bench.unmixer.warnings, ::testing::Contains(HasSubstr("endmembers 1, 4 are duplicates")));
      EXPECT_THAT(refusal_of([&] { bench.map(doubled, ucls); }), HasSubstr("endmembers 1, 4 are duplicates"));
    });
  }
}

TEST(BlackEndmember, IsShadeUnderFclsAndRefusedOtherwise) {
  const Mixture mixture{.scale = 1};
  auto pixels = mixed_pixels(mixture);
  for (double& value : pixels.values.values()) value *= 0.7;
  auto spectra = spectra_of(mixture).select_rows(std::vector<Index>{0, 1, 2, 3, 3});
  std::ranges::fill(spectra.row(4), 1e-12);
  Bench bench(cube_in_memory(pixels, float64));
  const auto found = bench.map(spectra, fcls);
  EXPECT_NEAR(std::accumulate(found.row(4).begin(), found.row(4).end(), 0.0) / found.columns(), 0.3, 0.01);
  for (const auto constraint : {nnls, ucls}) {
    EXPECT_THAT(refusal_of([&] { bench.map(spectra, constraint); }), HasSubstr("endmember 4 is zero"));
  }
}

}  // namespace
}  // namespace tessera::test

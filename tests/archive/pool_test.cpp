#include <fmt/format.h>

#include <cmath>

#include "tests/support/cubes.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/program.hpp"
#include "tests/support/result.hpp"

namespace tessera::test {
namespace {

class Pool : public InFolder {
 public:
  static constexpr auto scaled = "reflectance scale factor = 10000\n";

  /// `pixels` in 7 files of unlike heights.
  Words cut(const std::string& keys = scaled) {
    Words pieces;
    create_directories(folder / "pieces");
    for (Index piece = 0, first = 0; piece < 7; first += ++piece) {
      auto rows = first_indices((piece + 1) * pixels.samples);
      for (Index& row : rows) row += first * pixels.samples;
      pieces.push_back(write_int16_envi(at(fmt::format("pieces/{}", piece)),
                                        {piece + 1, pixels.samples, pixels.values.select_rows(rows)}, "bil", keys));
    }
    return pieces;
  }

  Result pool(const Words& words, int ranks = 1) {
    const auto path = at(fmt::format("{}.h5", ++runs));
    succeed(Words{"pool", "-o", path} + words, ranks);
    return Result(path);
  }

  Pixels pixels = mixed_pixels({.lines = 28, .samples = 41});
  int runs = 0;
};

TEST_F(Pool, SevenPiecesGiveTheWholeCubeToTheBitInAnyOrderOnAnyRanks) {
  const Words id = {"--criterion", "id"};
  succeed(Words{"unmix", write_int16_envi(at("whole"), pixels, "bip", scaled), "-o", at("whole.h5"), "--stop-after",
                "statistics"} +
          id);
  const Result whole(at("whole.h5"));
  const auto expect_whole = [&](const Result& pooled) {
    for (const char* name : {"covariance", "mean", "virtual_dimensionality", "band_priority", "selected_bands"}) {
      EXPECT_TRUE(pooled.read_numbers(name) == whole.read_numbers(name)) << name;
    }
  };
  auto pieces = cut();
  expect_whole(pool(Words{at("pieces")} + id));
  std::ranges::reverse(pieces);
  expect_whole(pool(pieces + id, 3));

  // A pool of some, a result of one, and the rest as cubes.
  pool(Words(pieces.begin(), pieces.begin() + 3) + id);
  succeed(Words{"unmix", pieces[3], "-o", at("one.h5"), "--stop-after", "statistics"} + id);
  expect_whole(pool(Words{at("3.h5"), at("one.h5"), pieces[4], pieces[5], pieces[6]} + id, 2));

  const auto twice = tessera({"pool", at("one.h5"), pieces[3], "-o", at("twice.h5")}, 2);
  EXPECT_EQ(twice.code, 2);
  EXPECT_THAT(twice.err, HasSubstr("would count twice"));
}

TEST_F(Pool, ScenesOfOtherScalesAgreeToRoundingOnTheBandsThatAllUse) {
  for (double& value : pixels.values.values()) value = 2 * std::round(value / 2);
  succeed({"unmix", write_int16_envi(at("whole"), pixels, "bil", scaled), "-o", at("whole.h5"), "--stop-after",
           "statistics"});
  const auto pieces = cut();
  Pixels halved{1, pixels.samples, pixels.values.select_rows(first_indices(pixels.samples))};
  for (double& value : halved.values.values()) value /= 2;
  for (Index pixel = 0; pixel < halved.samples; ++pixel) halved.values(pixel, 18) = 7;
  write_int16_envi(at("pieces/0"), halved, "bil", "reflectance scale factor = 5000\n");
  const auto pooled = pool(pieces, 2);
  EXPECT_EQ(pooled.summary()["exact"], false);
  const auto common = first_indices(18);
  EXPECT_EQ(pooled.indices("band"), common);
  EXPECT_LT(greatest_difference(
                pooled.read_numbers("covariance"),
                Result(at("whole.h5")).matrix("covariance").select_rows(common).select_columns(common).values()),
            1e-14);
}

TEST_F(Pool, RefusesOtherWavelengthsByNameAndSkipsADamagedScene) {
  const auto from = [](Index first_nm) {
    auto wavelengths = first_indices(19);
    for (Index& wavelength : wavelengths) wavelength = first_nm + 10 * wavelength;
    return fmt::format("wavelength units = nm\nwavelength = {{{}}}\n", fmt::join(wavelengths, ","));
  };
  const auto pieces = cut(from(400));
  const auto shifted = write_int16_envi(at("shifted"), pixels, "bil", from(401));
  for (const int ranks : {1, 2}) {
    const auto refused = tessera({"pool", pieces[0], shifted, "-o", at("pool.h5")}, ranks);
    EXPECT_EQ(refused.code, 2);
    EXPECT_THAT(refused.err,
                AllOf(HasSubstr("0.hdr and "), HasSubstr("shifted.hdr are on different wavelength grids")));
  }
  write("pieces/2.img", "cut short");
  EXPECT_EQ(tessera({"pool", at("pieces/*.hdr"), "-o", at("pool.h5")}).code, 3);
  EXPECT_THAT(Result(at("pool.h5")).indices("skipped/scene"), ElementsAre(2));
  EXPECT_EQ(Result(at("pool.h5")).summary()["pixels_used"], 25 * 41);
}

TEST_F(Pool, TakesTheDataFileOfAMaskForAnInput) {
  const auto mask = write_int16_envi(at("mask"), {1, pixels.samples, Matrix(pixels.samples, 1)});
  const auto refused = tessera({"pool", cut().front(), "--mask", mask, "-o", at("mask.img"), "--overwrite"});
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.err, HasSubstr("is also an input"));
}

TEST_F(Pool, FindsMaterialsThatNoOneSceneHoldsAndMapsThem) {
  succeed({"synth", "-o", at("all.hdr"), "--lines", "8", "--samples", "8", "--bands", "40", "--materials", "6"});
  const auto truth = Result(at("all.truth.h5")).matrix("endmembers");
  Words results;
  for (const Index scene : {0, 1, 2}) {
    std::string library;
    for (const Index e : {2 * scene, 2 * scene + 1, (2 * scene + 2) % 6})
      library += fmt::format("{}\n", fmt::join(truth.row(e), ","));
    const auto cube = at(fmt::format("{}.hdr", scene));
    succeed({"synth", "-o", cube, "--lines", "30", "--samples", "30", "--materials", "3", "--snr", "45", "--library",
             write("library.csv", library)});
    results.push_back(at(fmt::format("result-{}.h5", scene)));
    succeed({"unmix", cube, "-o", results.back(), "--endmembers", "3", "--stop-after",
             scene == 0 ? "endmembers" : "statistics"});
  }
  const auto alone = pool(results + Words{"--endmembers", "6"}).read_numbers("endmembers");
  EXPECT_LT(greatest_difference(pool(results + Words{"--endmembers", "6"}, 2).read_numbers("endmembers"), alone), 1e-9);
  const auto mapped = Json::parse(succeed({"unmix", at("all.hdr"), "--endmembers", at("1.h5"), "--truth",
                                           at("all.truth.h5"), "-o", at("maps.h5"), "--json"})
                                      .out);
  EXPECT_LT(mapped["mean_spectral_angle"], 0.02);
  EXPECT_LT(mapped["abundance_rmse"], 0.05);
  for (const auto& name : files()) EXPECT_FALSE(name.starts_with('.')) << name;
}

}  // namespace
}  // namespace tessera::test

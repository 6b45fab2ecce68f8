#include <cmath>

#include "stereo/matcher.hpp"
#include "tests/stereo/scene.hpp"
#include "tests/support/kernel_variants.hpp"

namespace tessera::test {
namespace {

using stereo::Method;
using stereo::Pattern;
using stereo::Settings;

constexpr stereo::Refinement every_step{true, true, 12, true, true};

std::vector<DisparityMap> match_batch(const std::vector<GreyPair>& batch, const Settings& settings,
                                      engine::Kernels kernels, int threads, int threads_with_memory) {
  const stereo::Work work{.raw_size = batch.front().size, .settings = settings, .rates_confidence = true};
  const Index frames = std::ssize(batch);
  const Index pixels = work.raw_size.pixels();
  std::vector<std::uint8_t> grey(frames * stereo::Pairs::bytes_per_pair(work.raw_size));
  const stereo::Pairs on_host{grey.data(), work.raw_size, frames};
  for (Index frame = 0; frame < frames; ++frame) {
    std::ranges::copy(batch[frame].left, on_host.image(frame, 0));
    std::ranges::copy(batch[frame].right, on_host.image(frame, 1));
    on_host.is_readable(frame) = 1;
  }
  engine::Device device({.threads = threads}, kernels);
  engine::Buffer<std::uint8_t> pairs("test::pairs");
  engine::Buffer<std::byte> results("test::maps");
  stereo::Matcher matcher(device);
  matcher.prepare(work, frames, threads_with_memory);
  matcher.match({pairs.upload(device, grey), work.raw_size, frames},
                work.maps_in(results.reserve(work.maps_bytes(frames)), frames));
  auto bytes = results.download(device);
  const auto found = work.maps_in(bytes.data(), frames);
  std::vector<DisparityMap> maps(frames);
  for (Index pixel = 0; pixel < frames * pixels; ++pixel) {
    maps[pixel / pixels].disparity.push_back(std::isnan(found.disparity[pixel]) ? no_disparity
                                                                                : found.disparity[pixel]);
    maps[pixel / pixels].valid.push_back(found.valid[pixel]);
    maps[pixel / pixels].confidence.push_back(found.confidence[pixel]);
  }
  return maps;
}

void expect_as_reference(ImageSize size, const Settings& settings, int threads = 3, int threads_with_memory = 3) {
  const auto& search = settings.search;
  SCOPED_TRACE(::testing::Message() << size.columns << "x" << size.rows << ", " << search.count << " from "
                                    << search.first << ", window " << search.window << ", pattern "
                                    << static_cast<int>(search.pattern));
  const std::vector batch = {box_scene(size, search.first + search.count / 4, search.first + search.count - 1, 1),
                             box_scene(size, 1, 5, 2)};
  const std::vector expected = {reference::match(batch[0], settings), reference::match(batch[1], settings)};
  for_each_kernel_variant([&](engine::Kernels kernels) {
    EXPECT_TRUE(match_batch(batch, settings, kernels, threads, threads_with_memory) == expected);
  });
}

Settings census(const stereo::Search& search, const stereo::Refinement& steps = {}) {
  return {Method::census, search, {}, steps};
}

Settings sgm(const stereo::Search& search, const stereo::Smoothing& smoothing = {8, 20, 90}, Index strip_rows = 0) {
  return {Method::sgm, search, smoothing, every_step, strip_rows};
}

TEST(StereoMatcher, KeepsRectificationMapsOnlyForTheSameRig) {
  const auto pair = box_scene({30, 50}, 2, 6);
  const auto rig_of = [&](double k1) {
    const stereo::Pinhole view{40, 40, 25, 15};
    const stereo::Camera camera{view, stereo::Distortion::pinhole, {k1}, stereo::rotation_about({0, 0, 0}), view};
    return std::optional(stereo::Rig{.cameras = std::array{camera, camera}, .size = pair.size});
  };
  std::vector<std::uint8_t> grey(stereo::Pairs::bytes_per_pair(pair.size), 1);
  std::ranges::copy(pair.left, grey.begin());
  engine::Device device({.threads = 1});
  engine::Buffer<std::uint8_t> pairs("test::pairs");
  engine::Buffer<std::byte> results("test::maps");
  stereo::Matcher matcher(device);
  const auto left_under = [&](const std::optional<stereo::Rig>& rig) {
    const stereo::Work work{pair.size, sgm({0, 8}), rig, true};
    matcher.prepare(work, 1, 1);
    matcher.match({pairs.upload(device, grey), pair.size, 1}, work.maps_in(results.reserve(work.maps_bytes(1)), 1));
    auto bytes = results.download(device);
    const auto left = work.maps_in(bytes.data(), 1).left;
    return std::vector(left.begin(), left.end());
  };
  const auto bent = left_under(rig_of(0.3));
  EXPECT_NE(bent, pair.left);
  EXPECT_EQ(left_under(rig_of(0.3)), bent);
  EXPECT_EQ(left_under(rig_of(0)), pair.left);
  EXPECT_EQ(left_under(std::nullopt), pair.left);
  EXPECT_EQ(left_under(rig_of(0.3)), bent);
}

TEST(StereoReference, FindsABoxBeforeAWall) {
  const ImageSize size{48, 90};
  for (const auto& settings : {census({0, 16, Pattern::checker24, 7}), sgm({0, 16})}) {
    const auto map = reference::match(box_scene(size, 3, 11), settings);
    EXPECT_NEAR(map.disparity[24 * 90 + 45], 11, 0.25);
    EXPECT_NEAR(map.disparity[5 * 90 + 45], 3, 0.25);
  }
  // The box hides the 8 columns to its left from the right camera.
  const auto map = reference::match(box_scene(size, 3, 11), sgm({0, 16}));
  EXPECT_EQ(map.valid[24 * 90 + 26], 0);
  EXPECT_NEAR(map.disparity[24 * 90 + 26], 3, 1);
  EXPECT_EQ(map.confidence[24 * 90 + 26], 0);
  EXPECT_EQ(map.confidence[24 * 90 + 45], 100);
}

TEST(Census, EqualsTheReferenceAtAwkwardSizes) {
  for (const ImageSize size : {ImageSize{1, 1}, {8, 22}, {37, 1}, {2, 131}, {35, 67}}) {
    expect_as_reference(size, census({0, 33, Pattern::checker24, 7}));
  }
  expect_as_reference({3, 1031}, census({0, 1024, Pattern::checker24, 3}));
  expect_as_reference({5, 577}, census({0, 64, Pattern::checker24, 7}));
  expect_as_reference({2, 1031}, census({-500, 1024, Pattern::grid16, 7}));
  expect_as_reference({211, 61}, census({0, 3, Pattern::checker24, 7}, {.left_right_check = true}));
  for (Index columns = 113; columns <= 122; ++columns)
    expect_as_reference({2, columns}, census({-2, 5, Pattern::dense48, 7, 30}));
}

TEST(Census, EqualsTheReferenceForEachPatternWindowAndClip) {
  for (const auto pattern : {Pattern::checker24, Pattern::grid16, Pattern::dense48}) {
    for (const int window : {1, 5, 7, 11}) expect_as_reference({13, 71}, census({0, 17, pattern, window}));
    expect_as_reference({13, 71}, census({2, 17, pattern, 7, 7}, every_step));
    expect_as_reference({9, 29}, census({0, 5, pattern, 25}, {.subpixel = true}));
  }
}

TEST(Census, HasNoDisparityWhereTheRangeLeavesTheImage) {
  for (const int first : {-100, -30, -4, 30, 100}) {
    for (const bool subpixel : {false, true}) {
      expect_as_reference({9, 83}, census({first, 9, Pattern::checker24, 7}, {.subpixel = subpixel, .median = true}));
    }
  }
}

TEST(Sgm, EqualsTheReferenceAtAwkwardSizes) {
  for (const ImageSize size : {ImageSize{1, 1}, {8, 22}, {37, 1}, {1, 131}, {41, 13}})
    expect_as_reference(size, sgm({0, 33}));
  for (const int count : {1, 2, 16, 64, 65, 128, 129, 256, 300, 513, 1024})
    expect_as_reference({7, 37}, sgm({-3, count}));
  expect_as_reference({5, 307}, sgm({0, 128}));
}

TEST(Sgm, EqualsTheReferenceForEachCostAndPenalty) {
  for (const auto pattern : {Pattern::checker24, Pattern::grid16, Pattern::dense48}) {
    expect_as_reference({13, 43}, sgm({-20, 40, pattern}, {4, 10, 50}));
    expect_as_reference({13, 43}, sgm({0, 19, pattern, 3, 9}));
  }
  expect_as_reference({13, 43}, sgm({0, 19, Pattern::checker24, 9}));
  // Vectors take a shorter way up to a penalty of 100.
  for (const int penalty : {0, 100, 101, stereo::max_penalty}) {
    for (const int paths : {4, 8}) expect_as_reference({13, 97}, sgm({0, 70}, {paths, penalty, penalty}));
  }
}

TEST(Sgm, StripsOverlapBy32Rows) {
  for (const Index rows : {17, 50}) expect_as_reference({101, 19}, sgm({0, 12}, {8, 60, 200}, rows));
}

TEST(Sgm, TilesLeaveNoSeams) {
  // A GPU's tiles have 8 or 16 rows, and 16 to 64 columns.
  for (const int count : {64, 100, 128, 256}) expect_as_reference({71, 83}, sgm({0, count}, {8, 30, 100}));
  expect_as_reference({120, 70}, sgm({0, 40}, {8, 30, 100}, 45));
  // One thread takes three tiles in turn.
  expect_as_reference({4, 1100}, sgm({0, 64}), 1, 1);
}

TEST(Sgm, ThreadsMayShareAStrip) {
  expect_as_reference({45, 190}, sgm({0, 33}), 7, 2);
  expect_as_reference({90, 120}, sgm({0, 20, Pattern::grid16, 3}, {8, 20, 150}, 40), 5, 1);
}

TEST(Refinement, EachStepWorksWithoutTheOthers) {
  for (int steps = 0; steps < 32; ++steps) {
    const auto has = [&](int step) { return (steps >> step) % 2 == 1; };
    auto settings = sgm({0, 14}, {4, 2, 6});
    settings.refinement = {has(0), has(1), has(2) ? 9 : 0, has(3), has(4)};
    expect_as_reference({17, 41}, settings);
  }
  auto settings = census({0, 24, Pattern::grid16, 1}, {.speckle_pixels = 5});
  expect_as_reference({70, 150}, settings);
  settings.refinement.fill = true;
  for (const Index columns : {63, 64, 65, 128}) expect_as_reference({20, columns}, settings);
}

}  // namespace
}  // namespace tessera::test

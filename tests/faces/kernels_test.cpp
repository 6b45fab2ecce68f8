#include <numeric>

#include "faces/crop.hpp"
#include "faces/training/examples.hpp"
#include "faces/training/experts.hpp"
#include "tests/faces/reference.hpp"
#include "tests/faces/synthetic.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/kernel_variants.hpp"

namespace tessera::test {
namespace {

using namespace faces;
using ::testing::DoubleNear;
using ::testing::Pointwise;

std::vector<double> features_of(std::span<const FeaturePair> pairs) {
  std::vector<double> features;
  for (const auto [left, right] : pairs) features.insert(features.end(), {left / feature_unit, right / feature_unit});
  return features;
}

Face face_at(const GreyImage& image, Point centre, float size, float roll, float yaw = 0) {
  auto shape = shape_in(square_about(centre, size));
  shape[parameter::roll] = roll;
  shape[parameter::yaw] = yaw;
  return {&image, registered(shape)};
}

std::vector<double> coordinates_of(const std::vector<FittedFace>& faces) {
  std::vector<double> coordinates;
  for (const auto& face : faces) {
    for (const auto [x, y] : face.points) coordinates.insert(coordinates.end(), {x, y});
  }
  return coordinates;
}

TEST(FaceKernels, TheReferencePutsAHorizontalRampInTheFirstBinOfAllFourCells) {
  GreyImage ramp{{40, 40}, {}};
  for (int i = 0; i < 1600; ++i) ramp.pixels.push_back(i % 40 * 6);
  const auto patch = reference::Hog(ramp, {std::log(20.0F), 0, {19.5, 19.5}}, {40, 20}).patch({8, 8});
  // Each cell is clipped to 0.2, and then divided by the root of 4 x 0.04 + 0.05.
  for (int k = 0; k < patch_features; ++k) EXPECT_NEAR(patch[k], k / 2 % bins == 0 ? 0.43644 : 0, 1e-4) << k;
}

TEST(FaceKernels, PatchesMatchTheReferenceAtEverySizeAndBeyondTheEdges) {
  const auto image = waves({97, 113});
  for (const int side : {40, 80, 120, 160}) {
    const Registration registration{side, 0.7F * static_cast<float>(side)};
    const auto face = face_at(image, {80, 30}, 0.9F * registration.face_px, 0.3F);
    const reference::Hog hog(image, face.fit.frame, registration);
    std::vector<Node> nodes;
    std::vector<double> expected;
    for (int y = -1; y <= registration.nodes(); y += 3) {
      for (int x = -1; x <= registration.nodes(); x += 3)
        std::ranges::copy(hog.patch(nodes.emplace_back(Node{x, y})), std::back_inserter(expected));
    }
    for_each_kernel_variant([&](engine::Kernels kernels) {
      engine::Device device({.threads = 1}, kernels);
      // The arctangent's polynomial is off by up to 0.002 bins, and a feature is rounded to 0.00012.
      EXPECT_THAT(features_of(Fitter(device, random_model({registration})).patches(0, {&face, 1}, nodes)),
                  Pointwise(DoubleNear(0.004), expected))
          << side;
    });
  }
}

TEST(FaceKernels, WindowsMatchTheReferenceInEachView) {
  const auto image = waves({120, 100});
  const auto model = random_model({{80, 44}});
  const auto& [registration, experts, dictionary, regressors] = model.levels.front();
  for (const int own_view : {view::left, view::frontal, view::right}) {
    const auto face = face_at(image, {50, 60}, 50, -0.2F, 0.4F * static_cast<float>(own_view - 1));
    const reference::Hog hog(image, face.fit.frame, registration);
    std::vector<double> expected;
    for (int point = 0; const auto& place : model.shape.points(face.fit.shape)) {
      const auto expert =
          std::span(experts).subspan((own_view * point_count + point++) * (patch_features + 1), patch_features + 1);
      std::ranges::copy(reference::window(hog, registration, expert, place), std::back_inserter(expected));
    }
    for_each_kernel_variant([&](engine::Kernels kernels) {
      engine::Device device({.threads = 1}, kernels);
      EXPECT_THAT(Fitter(device, model).windows(0, {&face, 1}), Pointwise(DoubleNear(3e-4), expected));
    });
  }
}

TEST(FaceKernels, AnIterationAddsTheRegressorTimesTheProjectedWindows) {
  const auto image = waves({120, 100});
  auto model = random_model({{80, 44}});
  const auto& dictionary = model.levels.front().dictionary;
  auto& regressors = model.levels.front().regressors;
  regressors.resize(regressor_size);
  const auto face = face_at(image, {50, 60}, 50, 0.1F, 0.1F);
  for_each_kernel_variant([&](engine::Kernels kernels) {
    engine::Device device({.threads = 1}, kernels);
    Fitter fitter(device, model);
    std::vector<double> inputs(std::size_t{point_count} * atom_count);
    for (int i = 0; const float cell : fitter.windows(0, {&face, 1})) {
      for (int atom = 0; atom < atom_count; ++atom)
        inputs[i / window_cells * atom_count + atom] += cell * dictionary[i * atom_count + atom];
      ++i;
    }
    inputs.insert(inputs.end(), face.fit.shape.values, face.fit.shape.values + parameter_count);
    inputs.push_back(1);
    auto expected = face.fit;
    for (int i = 0; i < regressor_size; ++i)
      expected.shape[i % parameter_count] += static_cast<float>(inputs[i / parameter_count] * regressors[i]);
    const auto fitted = fitter.fit({&face, 1}, Method::drmf).front();
    EXPECT_THAT(fitted.shape.values, Pointwise(::testing::FloatNear(1e-4F), expected.in_frame({}).values));
    EXPECT_LT(fit_error(fitted.points, model.shape.points(fitted.shape)), 1e-4);
  });
}

TEST(FaceKernels, FitsAgreeBetweenKernelsAndDoNotDependOnTheBatchOrTheThreads) {
  const auto image = waves({300, 260});
  const auto model = random_model({{80, 44}, {120, 80}});
  std::vector<Face> faces;
  for (int i = 0; i < 13; ++i) {
    const auto step = static_cast<float>(i);
    faces.push_back(face_at(image, {22 * step, 150}, 30 + 14 * step, step / 10, (step - 6) / 10));
  }
  for (const auto method : {Method::drmf, Method::rlms}) {
    std::vector<double> first;
    for_each_kernel_variant([&](engine::Kernels kernels) {
      engine::Device device({.threads = 1}, kernels);
      const auto together = coordinates_of(Fitter(device, model).fit(faces, method));
      if (first.empty()) first = together;
      EXPECT_THAT(together, Pointwise(DoubleNear(0.1), first));
      engine::Device threaded({.threads = 3}, kernels);
      EXPECT_EQ(coordinates_of(Fitter(threaded, model).fit(faces, method)), together);
    });
  }
}

TEST(FaceKernels, AbsurdStartsAndTinyImagesGiveFiniteFits) {
  const auto model = random_model({{80, 44}, {120, 80}});
  const auto pixel = waves({1, 1});
  const auto line = waves({1, 500});
  const auto image = waves({50, 60});
  const std::vector faces{face_at(pixel, {0, 0}, 40, 0), face_at(line, {250, 0}, 400, 1),
                          face_at(image, {-9000, 9e4}, 50, 0), face_at(image, {20, 20}, 1e5, 0)};
  for_each_kernel_variant([&](engine::Kernels kernels) {
    engine::Device device({.threads = 1}, kernels);
    for (const auto method : {Method::drmf, Method::rlms}) {
      for (const double value : coordinates_of(Fitter(device, model).fit(faces, method)))
        ASSERT_TRUE(std::isfinite(value));
    }
  });
}

TEST(FaceKernels, AMirroredExpertScoresTheMirroredImageAlike) {
  // Node 8 lies on pixel 30 of the image, and on pixel 29 of its mirror image.
  const auto image = waves({40, 60});
  const Registration registration{40, 20};
  const auto patch = reference::Hog(image, {std::log(20.0F), 0, {29.5, 19.5}}, registration).patch({8, 8});
  const auto other = reference::Hog(mirrored(image), {std::log(20.0F), 0, {28.5, 19.5}}, registration).patch({8, 8});
  const auto expert = noise(patch_features + 1, 1, 1);
  EXPECT_NEAR(std::inner_product(patch.begin(), patch.end(), expert.begin(), 0.0),
              std::inner_product(other.begin(), other.end(), mirrored_expert(expert).begin(), 0.0), 1e-4);
}

TEST(FaceCrops, AreTheRoundedMeansOfSquares) {
  const auto image = waves({211, 190});
  for (const int factor : {1, 2, 3, 5}) {
    const auto crop = plan_crop(image.size, {std::log(20.0F * static_cast<float>(factor)), 0, {170, 30}}, {40, 20}, 0);
    ASSERT_EQ(crop.factor, factor);
    std::vector<std::uint8_t> pixels(crop.pixels());
    cut_crop(image, crop, pixels.data());
    for (Index i = 0; i < crop.pixels(); ++i) {
      double sum = 0;
      for (int k = 0; k < factor * factor; ++k)
        sum += image.pixels.at((crop.top + i / crop.columns * factor + k / factor) * 190 + crop.left +
                               i % crop.columns * factor + k % factor);
      ASSERT_EQ(pixels[i], std::lround(sum / (factor * factor)));
    }
  }
}

}  // namespace
}  // namespace tessera::test

#include <numeric>

#include "faces/tracker.hpp"
#include "faces/training/regression.hpp"
#include "faces/training/shape_model.hpp"
#include "io/faces/labels.hpp"
#include "io/faces/shape_files.hpp"
#include "tests/faces/runs.hpp"
#include "tests/faces/synthetic.hpp"

namespace tessera::test {
namespace {

using namespace faces;

TEST(FacePoints, MirroringSwapsTheSidesAndIsItsOwnInverse) {
  for (int point = 0; point < point_count; ++point) EXPECT_EQ(mirror_point(mirror_point(point)), point);
  const std::pair<int, int> pairs[] = {{0, 16},  {8, 8},   {17, 26}, {30, 30}, {31, 35}, {36, 45}, {39, 42},
                                       {40, 47}, {41, 46}, {48, 54}, {55, 59}, {60, 62}, {63, 65}};
  for (const auto& [one, other] : pairs) EXPECT_EQ(mirror_point(one), other);
}

TEST(FaceRegression, RecoversALinearMapAndPredictsEachFoldFromTheOthers) {
  constexpr Index examples = 300;
  const auto inputs = noise(2 * examples, 1, 1);
  std::vector<float> targets;
  for (Index i = 0; i < examples; ++i)
    targets.push_back(3 * inputs[2 * i] - inputs[2 * i + 1] + (i < 200 ? 5.0F : 8.0F));
  std::vector<float> weights(examples, 1);
  std::fill(weights.begin() + 200, weights.end(), 1e-6F);
  engine::Device device({.threads = 2});
  const auto regression =
      fit_regression(device, {inputs, targets, weights, std::vector{1.0}, std::vector<Index>{100, 200, 300}});
  EXPECT_THAT(regression.weights, ::testing::Pointwise(::testing::FloatNear(0.02F), std::vector{3.0F, -1.0F, 5.0F}));
  for (Index i = 0; i < examples; ++i) EXPECT_NEAR(regression.predictions[i], targets[i] - (i < 200 ? 0 : 3), 0.05);
}

TEST(FaceSmoothing, DampsJitterAndFollowsRealMotionAtOnce) {
  const auto model = random_model({}).shape;
  const auto at = [&](float x) {
    const auto shape = shape_in(square_about({x, 0}, 100));
    return FittedFace{shape, model.points(shape), {}};
  };
  EXPECT_LT(smoothed(model, at(0), at(0.3F)).shape[parameter::x], 0.1);
  EXPECT_EQ(smoothed(model, at(0), at(3)).points, at(3).points);
}

class FaceShapes : public FaceRuns {
 public:
  ShapeModel train(bool with_depth) {
    for (const auto& image : io::read_labels(io::label_files(std::vector<Path>{unpack("train_afw")})))
      labelled.push_back(image.faces.front());
    Team team({.threads = 2});
    engine::Context context(team);
    return train_shape_model({context}, labelled,
                             with_depth ? std::optional(io::read_shape_model(data("faces/pdm66"))) : std::nullopt);
  }

  std::vector<Points> labelled;
};

TEST_F(FaceShapes, A3DModelIsLevelAndGivesBackThePoseOfItsOwnPoints) {
  const auto model = train(true);
  const auto mean = model.points({});
  EXPECT_NEAR(std::atan2(mean[45].y - mean[36].y, mean[45].x - mean[36].x), 0, 0.01);
  EXPECT_LT(fit_error(mirrored(mean, 0), mean), 0.02);

  const auto looks_up = [&](const Points& points) { return fit_shape(model, points)[parameter::pitch] > 0; };
  EXPECT_NEAR(std::ranges::count_if(labelled, looks_up), labelled.size() / 2.0, 0.15 * labelled.size());

  auto shape = shape_in({100, 50, 300, 250});
  shape[parameter::pitch] = 0.2F;
  shape[parameter::yaw] = 0.4F;
  shape[parameter::roll] = -0.5F;
  const auto fitted = fit_shape(model, model.points(shape));
  for (const int angle : {parameter::pitch, parameter::yaw, parameter::roll})
    EXPECT_NEAR(fitted[angle], shape[angle], 0.01);
  // The nose's tip goes right and up.
  shape[parameter::roll] = 0;
  const auto level = model.points(shape_in({100, 50, 300, 250}))[30];
  EXPECT_GT(model.points(shape)[30].x, level.x + 10);
  EXPECT_LT(model.points(shape)[30].y, level.y - 5);
}

TEST_F(FaceShapes, BothKindsFitLabelledFacesAndTellTheirViews) {
  for (const bool with_depth : {true, false}) {
    labelled.clear();
    const auto model = train(with_depth);
    double error = 0;
    for (const auto& points : labelled) {
      const auto shape = fit_shape(model, points);
      error += fit_error(model.points(shape), points) / static_cast<double>(labelled.size());
      EXPECT_EQ(shape[parameter::yaw] != 0, with_depth);
      const float yaw =
          std::inner_product(shape.values, shape.values + parameter_count, model.yaw_weights.values, 0.0F);
      const auto to_nose = [&](int point) {
        return std::hypot(points[point].x - points[30].x, points[point].y - points[30].y);
      };
      if (to_nose(1) < 3.5F * to_nose(15)) continue;
      EXPECT_GT(yaw, side_view_yaw);
    }
    EXPECT_LT(error, 0.015);
  }
}

}  // namespace
}  // namespace tessera::test

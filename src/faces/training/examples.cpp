#include "faces/training/examples.hpp"

#include <numeric>

#include "faces/crop.hpp"
#include "faces/training/shape_model.hpp"

namespace tessera::faces {

LabelledFace cut_out(const GreyImage& image, const Points& points) {
  constexpr Registration kept{.side_px = 280, .face_px = 120};
  const auto crop = plan_crop(image.size, registered(shape_in(box_of(points))).frame, kept, 0);
  LabelledFace face{{{crop.rows, crop.columns}, std::vector<std::uint8_t>(crop.pixels())}, points};
  cut_crop(image, crop, face.image.pixels.data());
  const auto reduced = [&](float at, int first) {
    return (at - static_cast<float>(first) + 0.5F) / static_cast<float>(crop.factor) - 0.5F;
  };
  for (auto& point : face.points) point = {reduced(point.x, crop.left), reduced(point.y, crop.top)};
  return face;
}

GreyImage mirrored(GreyImage image) {
  for (auto row = image.pixels.begin(); row != image.pixels.end(); row += image.size.columns)
    std::reverse(row, row + image.size.columns);
  return image;
}

LabelledFace mirrored(const LabelledFace& face) {
  return {mirrored(face.image), mirrored(face.points, static_cast<float>(face.image.size.columns - 1) / 2)};
}

LabelledFace scaled(const LabelledFace& face, double factor) {
  const auto from = face.image.size;
  LabelledFace result{scaled(face.image, factor), face.points};
  const auto to = result.image.size;
  const auto moved = [](float at, Index before, Index after) {
    return (at + 0.5F) * static_cast<float>(after) / static_cast<float>(before) - 0.5F;
  };
  for (auto& point : result.points)
    point = {moved(point.x, from.columns, to.columns), moved(point.y, from.rows, to.rows)};
  return result;
}

Examples::Examples(const TrainingContext& context, std::span<const LabelledFace> faces, const ShapeModel& model)
    : made_(2 * faces.size()), all_(versions * faces.size()) {
  context.share(std::ssize(faces), 0, [&](Index source) {
    auto random = context.random(Draw::blur, 0, source);
    const auto& face = faces[source];
    const auto& mirror = made_[2 * source] = mirrored(face);
    const float factor = std::min(1.0F, between(random, 30, 70) / box_of(face.points).size());
    const auto& small = made_[2 * source + 1] = scaled(source % 2 == 0 ? face : mirror, factor);
    for (Index i = source * versions; const auto* version : {&face, &mirror, &small}) {
      const auto shape = fit_shape(model, version->points);
      const float yaw =
          std::inner_product(shape.values, shape.values + parameter_count, model.yaw_weights.values, 0.0F);
      all_[i++] = {version, source, shape, yaw};
    }
  });
}

Face Examples::start_of(const Example& example, Random& random) const {
  const auto* image = &example.face->image;
  constexpr double tracked_share = 0.2;
  if (random.uniform() > tracked_share) {
    const double spread = between(random, 0.2, 1.4);
    return {image,
            registered(shaken(shape_in(box_of(example.face->points)), random, 0.06 * spread, 0.08 * spread, 0.1))};
  }
  const auto& other = all_[random.below(std::ssize(all_))].shape;
  const float kept = between(random, 0, 0.9);
  auto shape = example.shape;
  for (int i = parameter::first_mode; i < parameter_count; ++i) shape[i] = std::lerp(other[i], shape[i], kept);
  shape[parameter::pitch] += normal(random, 0.1);
  shape[parameter::yaw] += normal(random, 0.1);
  return {image, registered(shaken(shape, random, 0.06, 0.06, 0.08))};
}

Shape shaken(Shape shape, Random& random, double shift, double log_size, double roll) {
  const double size = std::exp(shape[parameter::log_size]);
  shape[parameter::x] += normal(random, shift * size);
  shape[parameter::y] += normal(random, shift * size);
  shape[parameter::log_size] += normal(random, log_size);
  shape[parameter::roll] += normal(random, roll);
  return shape;
}

}  // namespace tessera::faces

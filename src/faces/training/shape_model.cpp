#include "faces/training/shape_model.hpp"

#include <complex>
#include <memory>

#include "faces/kernels/least_squares.hpp"
#include "linalg/dense.hpp"

namespace tessera::faces {
namespace {

using Complex = std::complex<double>;

float& entry(ShapeModel& model, int row, int axis, int point) {
  return model.basis[row * basis_pitch + axis * padded_points + point];
}

/// The turn, scale and shift that take the mean nearest to `points`.
Shape align(const ShapeModel& model, const Points& points) {
  const auto mean = model.points({});
  const auto centre_of = [](const Points& some) {
    Complex sum;
    for (const auto [x, y] : some) sum += Complex(x, y);
    return sum / double{point_count};
  };
  const auto from = centre_of(mean);
  const auto to = centre_of(points);
  Complex product;
  double length = 0;
  for (int i = 0; i < point_count; ++i) {
    const auto own = Complex(mean[i].x, mean[i].y) - from;
    product += std::conj(own) * (Complex(points[i].x, points[i].y) - to);
    length += std::norm(own);
  }
  const auto turn = product / length;
  Shape shape;
  shape[parameter::log_size] = static_cast<float>(std::log(std::abs(turn)));
  shape[parameter::roll] = static_cast<float>(std::arg(turn));
  shape[parameter::x] = static_cast<float>((to - turn * from).real());
  shape[parameter::y] = static_cast<float>((to - turn * from).imag());
  return shape;
}

/// Centres the mean's box and its depth, and gives it size 1.
void normalise(ShapeModel& model) {
  const auto box = box_of(model.points({}));
  float depth = 0;
  for (int point = 0; point < point_count; ++point) depth += entry(model, 0, 2, point) / point_count;
  const float centre[] = {box.centre().x, box.centre().y, depth};
  for (int axis = 0; axis < 3; ++axis) {
    for (int point = 0; point < point_count; ++point) entry(model, 0, axis, point) -= centre[axis];
  }
  for (float& value : model.basis) value /= box.size();
}

/// Turns the model until its plane of symmetry is upright and points at the camera.
void level(ShapeModel& model) {
  Vertex across{};
  for (int point = 0; point < point_count; ++point) {
    const auto own = vertex_of(model.basis.data(), 0, point);
    const auto other = vertex_of(model.basis.data(), 0, mirror_point(point));
    const float width = own.x - other.x;
    across = {across.x + width * width, across.y + width * (own.y - other.y), across.z + width * (own.z - other.z)};
  }
  const Turn unroll(1, -std::atan2(across.y, across.x));
  const Turn unyaw(1, -std::atan2(across.z, std::hypot(across.x, across.y)));
  for (int row = 0; row <= mode_count; ++row) {
    for (int point = 0; point < point_count; ++point) {
      const auto vertex = vertex_of(model.basis.data(), row, point);
      const auto upright = unroll({vertex.x, vertex.y});
      const auto facing = unyaw({upright.x, vertex.z});
      entry(model, row, 0, point) = facing.x;
      entry(model, row, 1, point) = upright.y;
      entry(model, row, 2, point) = facing.y;
    }
  }
}

/// Symmetry does not say where pitch is zero, so the median face is taken to be level.
void level_pitch(ShapeModel& model, std::vector<Shape> shapes) {
  const auto middle = shapes.begin() + std::ssize(shapes) / 2;
  std::ranges::nth_element(shapes, middle, {}, [](const Shape& shape) { return shape[parameter::pitch]; });
  const Turn tilt(1, -(*middle)[parameter::pitch]);
  for (int row = 0; row <= mode_count; ++row) {
    for (int point = 0; point < point_count; ++point) {
      const auto [y, z] = tilt({entry(model, row, 1, point), entry(model, row, 2, point)});
      entry(model, row, 1, point) = y;
      entry(model, row, 2, point) = z;
    }
  }
}

ShapeModel from_distribution(const PointDistribution& given) {
  ShapeModel model{std::vector<float>(basis_size), true, {}};
  for (int axis = 0; axis < 3; ++axis) {
    for (int point = 0; point < point_count; ++point) {
      entry(model, 0, axis, point) = static_cast<float>(given.mean(point, axis));
      for (int mode = 0; mode < given.basis.columns(); ++mode) {
        entry(model, 1 + mode, axis, point) =
            static_cast<float>(given.basis(axis * point_count + point, mode) * std::sqrt(given.variances[mode]));
      }
    }
  }
  model.yaw_weights[parameter::yaw] = 1;
  return model;
}

/// (face; axis and point): what must be added to x and y of the model's vertices for `shapes` to give `faces`.
Matrix residuals(const ShapeModel& model, std::span<const Points> faces, std::span<const Shape> shapes) {
  Matrix rest(std::ssize(faces), Index{2} * point_count);
  for (Index face = 0; face < rest.rows(); ++face) {
    const auto fitted = model.points(shapes[face]);
    const Turn back(std::exp(-shapes[face][parameter::log_size]), -shapes[face][parameter::roll]);
    for (int point = 0; point < point_count; ++point) {
      const auto [x, y] = back({faces[face][point].x - fitted[point].x, faces[face][point].y - fitted[point].y});
      rest(face, point) = x;
      rest(face, point_count + point) = y;
    }
  }
  return rest;
}

void move_mean(ShapeModel& model, Matrix& rest) {
  for (int column = 0; column < rest.columns(); ++column) {
    double mean = 0;
    for (Index face = 0; face < rest.rows(); ++face) mean += rest(face, column) / static_cast<double>(rest.rows());
    for (Index face = 0; face < rest.rows(); ++face) rest(face, column) -= mean;
    entry(model, 0, column / point_count, column % point_count) += static_cast<float>(mean);
  }
}

void add_modes(ShapeModel& model, const Matrix& rest, int first_mode) {
  if (first_mode == mode_count) return;
  const linalg::SymmetricEigen eigen(linalg::multiply(rest.transposed(), rest));
  const auto directions = eigen.leading_vectors(mode_count - first_mode);
  for (int mode = 0; mode < directions.rows(); ++mode) {
    const double deviation = std::sqrt(std::max(0.0, eigen.values()[mode]) / static_cast<double>(rest.rows()));
    for (int column = 0; column < directions.columns(); ++column) {
      entry(model, 1 + first_mode + mode, column / point_count, column % point_count) =
          static_cast<float>(directions(mode, column) * deviation);
    }
  }
}

/// The nose's tip stands about so many faces in front of the ears, so its offset from them tells the yaw.
void estimate_yaw_from_modes(ShapeModel& model) {
  constexpr float nose_depth = 0.65F;
  for (int mode = 0; mode < mode_count; ++mode) {
    const auto x = [&](int point) { return entry(model, 1 + mode, 0, point); };
    model.yaw_weights[parameter::first_mode + mode] = (x(30) - (x(1) + x(15)) / 2) / nose_depth;
  }
}

}  // namespace

Shape fit_shape(const ShapeModel& model, const Points& points) {
  // Labels are good to about a hundredth of a face.
  constexpr float weight = 1e4F;
  constexpr int iterations = 4;
  auto fit = registered(align(model, points));
  const auto equations = std::make_unique<ShapeEquations>();
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const auto now = model.points(fit.shape);
    for (int i = 0; i < point_count; ++i) {
      const auto [x, y] = fit.frame.from_image(points[i]);
      equations->set_point(model.basis.data(), fit.shape, i, {x - now[i].x, y - now[i].y}, weight);
    }
    for (int row = 0; row < parameter_count; ++row) equations->sum_row(fit.shape, row);
    equations->solve_and_move(fit.shape);
  }
  return fit.in_frame({});
}

ShapeModel train_shape_model(const TrainingContext& context, std::span<const Points> labelled,
                             const std::optional<PointDistribution>& given) {
  std::vector<Points> faces;
  for (const auto& points : labelled) faces.insert(faces.end(), {points, mirrored(points, 0)});
  auto model = given ? from_distribution(*given) : ShapeModel{std::vector<float>(basis_size), false, {}};
  for (int point = 0; !given && point < point_count; ++point) {
    entry(model, 0, 0, point) = faces.front()[point].x;
    entry(model, 0, 1, point) = faces.front()[point].y;
  }

  std::vector<Shape> shapes(faces.size());
  Matrix rest;
  for (int round = 0; round < (given ? 2 : 5); ++round) {
    if (given && round > 0) level_pitch(model, shapes);
    level(model);
    normalise(model);
    context.share(std::ssize(faces), 0,
                  [&](Index i) { shapes[i] = given ? fit_shape(model, faces[i]) : align(model, faces[i]); });
    rest = residuals(model, faces, shapes);
    move_mean(model, rest);
  }
  add_modes(model, rest, given ? static_cast<int>(given->basis.columns()) : 0);
  normalise(model);
  if (!given) estimate_yaw_from_modes(model);
  return model;
}

}  // namespace tessera::faces

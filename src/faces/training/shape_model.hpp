#pragma once

#include <optional>
#include <span>

#include "faces/model.hpp"
#include "faces/point_distribution.hpp"
#include "faces/training/context.hpp"

namespace tessera::faces {

/// With a given model, its modes come first. The others are the principal components of what it leaves unexplained in
/// `faces`, whose points may have been placed by other rules. Without one, all are those of the Procrustes residuals.
ShapeModel train_shape_model(const TrainingContext& context, std::span<const Points> faces,
                             const std::optional<PointDistribution>& given);

/// The likeliest shape for labelled points.
Shape fit_shape(const ShapeModel& model, const Points& points);

}  // namespace tessera::faces

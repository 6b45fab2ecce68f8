#pragma once

#include "base/array_spec.hpp"
#include "base/file.hpp"
#include "engine/result.hpp"
#include "faces/expression_model.hpp"

namespace tessera::io {

/// Adds /parameter, the names of a shape's parameters.
Dimension add_shape_parameters(engine::Result& file);

void add_face_model(engine::Result& file, const faces::Model& model);
faces::Model read_face_model(const Path& path);

void add_expression_model(engine::Result& file, const faces::ExpressionModel& expressions, const faces::Model& model);
/// Refuses one that was trained on the fits of another model.
faces::ExpressionModel read_expression_model(const Path& path, const faces::Model& model);

}  // namespace tessera::io

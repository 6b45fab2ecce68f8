#pragma once

#include "base/file.hpp"
#include "faces/expression_model.hpp"
#include "io/result/array_spec.hpp"

namespace tessera::io {

class ResultFile;

/// Adds /parameter, the names of a shape's parameters.
Dimension add_shape_parameters(ResultFile& file);

void add_face_model(ResultFile& file, const faces::Model& model);
faces::Model read_face_model(const Path& path);

void add_expression_model(ResultFile& file, const faces::ExpressionModel& expressions, const faces::Model& model);
/// Refuses one that was trained on the fits of another model.
faces::ExpressionModel read_expression_model(const Path& path, const faces::Model& model);

}  // namespace tessera::io

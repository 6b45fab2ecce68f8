#pragma once

#include "base/file.hpp"
#include "base/schema.hpp"
#include "engine/result.hpp"
#include "faces/expression_model.hpp"

namespace tessera::io {

std::vector<std::string> shape_parameter_names();

Schema face_model_schema();
void add_face_model(engine::Result& file, const faces::Model& model);
faces::Model read_face_model(const Path& path);

Schema expression_model_schema();
void add_expression_model(engine::Result& file, const faces::ExpressionModel& expressions, const faces::Model& model);
/// Refuses one that was trained on the fits of another model.
faces::ExpressionModel read_expression_model(const Path& path, const faces::Model& model);

}  // namespace tessera::io

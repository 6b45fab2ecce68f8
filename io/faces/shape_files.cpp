#include "io/faces/shape_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "faces/shape.hpp"
#include "io/tables/delimited.hpp"

namespace tessera::io {
namespace {

Matrix parse_matrix(std::string_view text) {
  auto rows = parse_delimited(text, ' ');
  std::erase_if(rows, [](const TableRow& row) { return row.cells.front().starts_with('#'); });
  if (rows.empty()) throw InputError("holds no numbers");
  std::vector<double> values;
  for (const auto& [line, cells] : rows) {
    for (const auto& cell : cells) {
      const auto number = parse_real(cell);
      if (!number || !(std::abs(*number) < 1e12))
        throw InputError(
            fmt::format("line {} holds '{:.40}'; it takes finite numbers with blanks between", line, cell));
      values.push_back(*number);
    }
    if (cells.size() != rows.front().cells.size())
      throw InputError(
          fmt::format("line {} has {} numbers, but the first has {}", line, cells.size(), rows.front().cells.size()));
  }
  Matrix matrix(std::ssize(rows), std::ssize(rows.front().cells));
  std::ranges::copy(values, matrix.values().begin());
  return matrix;
}

Matrix read_matrix(const Path& path) {
  const auto text = read_text(path, 16 * mebibyte);
  return with_prefix(path, [&] { return parse_matrix(text); });
}

[[noreturn]] void refuse_shape(const Path& path, const Matrix& found, const std::string& expected) {
  throw InputError(fmt::format("{}: has {} rows of {} numbers, but needs {}", path.string(), found.rows(),
                               found.columns(), expected));
}

}  // namespace

std::vector<Path> shape_model_files(const Path& folder) {
  return {folder / "mean.txt", folder / "basis.txt", folder / "variances.txt"};
}

faces::PointDistribution read_shape_model(const Path& folder) {
  using faces::point_count;
  const auto files = shape_model_files(folder);
  faces::PointDistribution model{read_matrix(files[0]), read_matrix(files[1]), {}};
  const auto& [mean, basis, variances] = model;
  if (mean.rows() != point_count || mean.columns() != 3) refuse_shape(files[0], mean, "66 rows of x, y and z");
  if (basis.rows() != Index{3} * point_count || basis.columns() > faces::mode_count)
    refuse_shape(files[1], basis, fmt::format("198 rows of at most {} modes", faces::mode_count));
  const auto listed = read_matrix(files[2]);
  model.variances.assign(listed.values().begin(), listed.values().end());
  if (std::ssize(variances) != basis.columns() || std::ranges::min(variances) < 0)
    refuse_shape(files[2], listed, fmt::format("{} variances, none negative", basis.columns()));
  // The outer eye corners, the chin and the top of the nose, its tip and an ear.
  if (mean(36, 0) >= mean(45, 0) || mean(8, 1) <= mean(27, 1) || mean(30, 2) >= mean(0, 2))
    throw InputError(
        fmt::format("{}: is no face with x to the right, y down and z away from the camera", files[0].string()));
  return model;
}

}  // namespace tessera::io

#include "jobs/presentation.hpp"

#include <fmt/core.h>

#include <cmath>

#include "io/images/image_file.hpp"
#include "io/video/video.hpp"
#include "jobs/presentations.hpp"

namespace tessera {
namespace {

void write_pts(const Export& run) {
  const auto images = run.result.texts("images");
  const auto stems = image_stems(run.result);
  const io::StoredTable faces(run.result, {"faces/image", "faces/frame", "faces/track", "landmarks"});
  faces.for_each_row([&](const io::StoredTable::Row& row) {
    const auto points = row[3];
    auto text = fmt::format("version: 1\nn_points: {}\n{{\n", points.size() / 2);
    // The format counts pixels from 1.
    for (std::size_t i = 0; i + 1 < points.size(); i += 2)
      text += fmt::format("{:.3f} {:.3f}\n", points[i] + 1, points[i + 1] + 1);
    const auto frame =
        io::has_video_extension(name_at(run.result, images, row[0][0])) ? fmt::format("_{:06.0f}", row[1][0]) : "";
    run.files.write(faces.rows() == 1 ? run.output
                                      : run.output_named(fmt::format("{}{}_{}", name_at(run.result, stems, row[0][0]),
                                                                     frame, row[2][0])),
                    text + "}\n");
    return true;
  });
}

Marks face_marks(const ResultView& result) {
  return {{"faces/frame", "faces/track", "faces/confidence", "landmarks"},
          [&result, images = result.texts("images")](const io::StoredTable::Row& row, Marks::Mark& mark) {
            // The images of a sequence have frame numbers too, but each is listed by itself.
            if (!io::has_image_extension(name_at(result, images, row[0][0]))) mark.frame = std::llround(row[2][0]);
            mark.score = row[4][0];
            mark.outline.label = fmt::format("face {}: {:.2f}", row[3][0], mark.score);
            mark.outline.colour = std::llround(row[3][0]);
            for (const double coordinate : row[5]) mark.outline.points.push_back(coordinate + 0.5);
          }};
}

}  // namespace

Presentation landmarks_presentation() { return {.formats = {{{".pts"}, write_pts}}, .marks = face_marks}; }

Presentation expression_train_presentation() { return {.add_figures = add_confusion}; }

}  // namespace tessera

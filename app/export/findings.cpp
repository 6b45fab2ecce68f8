#include <fmt/format.h>

#include <map>

#include "app/export/coco.hpp"
#include "app/export/export.hpp"
#include "io/export/stored_table.hpp"
#include "io/image_sets/image_set.hpp"
#include "io/video/video.hpp"

// Detections and landmarks, in the formats of their fields' benchmarks.
namespace tessera {
namespace {

using Row = io::StoredTable::Row;

/// What annotations know each image by. Refuses two that would be confused.
std::vector<std::string> stems_of(const Export& run) {
  auto stems = run.result.texts("images");
  std::map<std::string, std::string> images;
  for (auto& name : stems) {
    const auto stem = io::stem_of(name);
    if (const auto [other, is_new] = images.emplace(stem, name); !is_new) {
      throw InputError(fmt::format("this format names an image by its stem, which {} and {} share; export a .csv",
                                   other->second, name));
    }
    name = stem;
  }
  return stems;
}

void write_voc(const Export& run) {
  const auto stems = stems_of(run);
  const auto classes = run.result.texts("classes");
  for (const auto& stem : stems) {
    if (stem.find_first_of(" \t\r\n") != std::string::npos)
      throw InputError(fmt::format("VOC's text cannot hold the blank in '{}'; export a .csv or a .json", stem));
  }
  std::vector<BufferedFile> texts;
  texts.reserve(classes.size());
  for (const auto& name : classes)
    texts.push_back(run.files.start(classes.size() == 1 ? run.output : run.output_named(name)));
  detections_of(run).for_each_row([&](const Row& row) {
    texts[checked_index(run.result, classes.size(), row[1][0])].append(fmt::format(
        "{} {} {}\n", name_at(run.result, stems, row[0][0]), static_cast<float>(row[2][0]), fmt::join(row[3], " ")));
    return true;
  });
  for (auto& text : texts) text.flush();
}

void write_pts(const Export& run) {
  const auto images = run.result.texts("images");
  const auto stems = stems_of(run);
  const io::StoredTable faces(run.result, {"faces/image", "faces/frame", "faces/track", "landmarks"});
  faces.for_each_row([&](const Row& row) {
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

}  // namespace

std::vector<Exporter> finding_exporters() {
  return {{{"detect"}, {".json"}, write_coco}, {{"detect"}, {".txt"}, write_voc}, {{"landmarks"}, {".pts"}, write_pts}};
}

}  // namespace tessera

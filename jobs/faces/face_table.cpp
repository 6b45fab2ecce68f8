#include "jobs/faces/face_table.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "io/faces/model_file.hpp"
#include "team/gather.hpp"

namespace tessera::landmarks {

FaceTable::FaceTable(engine::Result& file, Columns columns, double min_overlap)
    : columns_(std::move(columns)), min_overlap_(min_overlap) {
  using enum SampleType;
  const std::pair<std::string, std::string> origin{"convention", "the centre of the top-left pixel is (0, 0)"};
  const auto side = file.add_names("side", {"x0", "y0", "x1", "y1"}, "side of a box");
  const auto point = file.add_counting_dimension("point", faces::point_count, "landmark");
  const auto xy = file.add_names("xy", {"x", "y"}, "axis of the image");
  std::vector<engine::ColumnSpec> specs{
      {"faces/image", int64, "index into /images"},
      {"faces/frame", int64, "frame of the video; 0 in a single image"},
      {"faces/track", int32, "number of the face in its video or image"},
      {"faces/box", float32, "box about the landmarks", "pixel", {side}, {origin}},
      {"faces/confidence", float32, "probability that the fit is a good one", "1"},
      {"landmarks", float32, "landmarks", "pixel", {point, xy}, {origin}},
      {"point_confidence", float32, "the patch expert's probability at the landmark", "1", {point}},
      {"shape",
       float32,
       "parameters of the shape model; angles in radians, modes in standard deviations",
       "1",
       {io::add_shape_parameters(file)}}};
  if (columns_.pose) {
    specs.push_back({"pose",
                     float32,
                     "head pose",
                     "degree",
                     {file.add_names("angle", {"pitch", "yaw", "roll"}, "angle of the head")},
                     {{"convention", "positive: nose up; nose to the image's right; clockwise in the image"}}});
  }
  if (!columns_.expressions.empty())
    specs.push_back({"expression",
                     float32,
                     "probability of the expression",
                     "1",
                     {file.add_names("classes", columns_.expressions, "expression")}});
  if (columns_.error)
    specs.push_back(
        {"faces/error", float32, "mean distance from the true points, over that between the outer eye corners", "1"});
  table_ = file.add_table({"face", "face, by image, then frame, then track", specs});
}

std::vector<float> FaceTable::judge(const Sighting& sighting) {
  std::vector<float> errors(sighting.faces.size(), NAN);
  if (!sighting.truth) return errors;
  const auto nearness = [truth = box_of(*sighting.truth)](const faces::TrackedFace& own) {
    return overlap(box_of(own.face.points), truth);
  };
  const auto nearest = std::ranges::max_element(sighting.faces, {}, nearness);
  if (nearest == sighting.faces.end() || nearness(*nearest) < min_overlap_) {
    ++missed_;
  } else {
    errors[nearest - sighting.faces.begin()] = errors_.emplace_back(fit_error(nearest->face.points, *sighting.truth));
  }
  return errors;
}

void FaceTable::append(const Sighting& sighting, std::span<const float> probabilities) {
  const std::vector<Index> images(sighting.faces.size(), sighting.image);
  const std::vector<Index> frames(sighting.faces.size(), sighting.frame);
  std::vector<std::int32_t> tracks;
  std::vector<float> boxes;
  std::vector<float> confidences;
  std::vector<float> points;
  std::vector<float> point_confidences;
  std::vector<float> shapes;
  std::vector<float> poses;
  for (const auto& [face, track] : sighting.faces) {
    const auto [x0, y0, x1, y1] = box_of(face.points);
    tracks.push_back(track);
    boxes.insert(boxes.end(), {x0, y0, x1, y1});
    confidences.push_back(face.confidence);
    for (const auto [x, y] : face.points) points.insert(points.end(), {x, y});
    point_confidences.insert(point_confidences.end(), face.point_confidences.begin(), face.point_confidences.end());
    shapes.insert(shapes.end(), face.shape.values, face.shape.values + faces::parameter_count);
    for (const int angle : {faces::parameter::pitch, faces::parameter::yaw, faces::parameter::roll})
      poses.push_back(std::remainder(face.shape[angle] * 180 / std::numbers::pi_v<float>, 360.0F));
  }
  const std::vector<float> expressions(probabilities.begin(), probabilities.end());
  const auto errors = judge(sighting);

  using engine::Table;
  std::vector values{Table::values_of(images),
                     Table::values_of(frames),
                     Table::values_of(tracks),
                     Table::values_of(boxes),
                     Table::values_of(confidences),
                     Table::values_of(points),
                     Table::values_of(point_confidences),
                     Table::values_of(shapes)};
  if (columns_.pose) values.push_back(Table::values_of(poses));
  if (!columns_.expressions.empty()) values.push_back(Table::values_of(expressions));
  if (columns_.error) values.push_back(Table::values_of(errors));
  table_->append_values(sighting.item, values);
  faces_ += std::ssize(sighting.faces);
}

Json FaceTable::finish(Team& team) const {
  std::array counts{faces_, missed_};
  team.sum(std::span<Index>(counts));
  Json summary{{"faces", counts[0]}};
  if (!columns_.error) return summary;
  auto errors = gather_values(team, errors_);
  std::ranges::sort(errors);
  const auto count = errors.size();
  summary.update({{"true_faces", counts[1] + std::ssize(errors)},
                  {"missed_faces", counts[1]},
                  {"mean_error", std::accumulate(errors.begin(), errors.end(), 0.0) / static_cast<double>(count)},
                  {"median_error", count == 0 ? NAN : (errors[(count - 1) / 2] + errors[count / 2]) / 2}});
  return summary;
}

}  // namespace tessera::landmarks

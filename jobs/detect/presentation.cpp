#include "jobs/presentation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "io/annotations/annotations.hpp"
#include "io/models/dpm_files.hpp"
#include "jobs/presentations.hpp"

namespace tessera {
namespace {

/// The image, class, score and box of each detection; then its frame and time, if the result has a video.
io::StoredTable detections_of(const Export& run) {
  if (run.result.shape("detections/box", {io::any_extent, io::any_extent}).back() != 4)
    run.result.refuse_as_damaged("/detections/box should have four sides");
  std::vector<std::string> columns{"detections/image", "detections/class", "detections/score", "detections/box"};
  if (run.result.has("detections/frame")) columns.insert(columns.end(), {"detections/frame", "detections/time"});
  return {run.result, columns};
}

/// The ids that detect took from COCO annotations; null where those had none.
std::vector<Json> stored_ids(const io::StoredResult& result, const std::string& dataset, std::size_t count) {
  std::vector<Json> ids;
  for (const auto& text : result.texts(dataset, static_cast<Index>(count))) {
    ids.push_back(text.empty() ? Json() : Json::parse(text, nullptr, false));
    if (ids.back().is_discarded() || ids.back().is_structured())
      result.refuse_as_damaged("/" + dataset + " holds no ids");
  }
  return ids;
}

/// The stems if all are different numbers, as COCO's and VOC's are; else they count from 1.
std::vector<Json> default_image_ids(const std::vector<std::string>& images) {
  std::vector<Index> stems;
  for (const auto& image : images) stems.push_back(parse_integer(Path(image).stem().string()).value_or(-1));
  const bool are_ids =
      std::ranges::count(stems, -1) == 0 && std::set(stems.begin(), stems.end()).size() == stems.size();
  std::vector<Json> ids;
  for (const Index stem : stems) ids.emplace_back(are_ids ? stem : std::ssize(ids) + 1);
  return ids;
}

/// Models of one class are named by their files, which release 5 calls CLASS_final and CLASS_grammar_final.
std::string class_of_model(const std::string& name) {
  auto own = name.substr(name.rfind('/') + 1);
  for (const std::string_view ending : {".mat", ".xml", "_final", "_grammar"}) {
    if (own.ends_with(ending)) own.resize(own.size() - ending.size());
  }
  return own;
}

/// VOC's classes get the ids that they have in the COCO data set, and others count on from the end of its range.
std::vector<Json> default_category_ids(const std::vector<std::string>& classes) {
  static const std::map<std::string, Index> in_coco = {
      {"person", 1}, {"bicycle", 2}, {"car", 3},          {"motorbike", 4},    {"aeroplane", 5},
      {"bus", 6},    {"train", 7},   {"boat", 9},         {"bird", 16},        {"cat", 17},
      {"dog", 18},   {"horse", 19},  {"sheep", 20},       {"cow", 21},         {"bottle", 44},
      {"chair", 62}, {"sofa", 63},   {"pottedplant", 64}, {"diningtable", 67}, {"tvmonitor", 72}};
  constexpr Index last_in_coco = 91;
  const auto class_of = [](const std::string& name) {
    const auto whole = io::common_class_name(name);
    return in_coco.contains(whole) ? whole : io::common_class_name(class_of_model(name));
  };
  const auto is_in_coco = [&](const std::string& name) { return in_coco.contains(class_of(name)); };
  Index last = std::ranges::any_of(classes, is_in_coco) ? last_in_coco : 0;
  std::vector<Json> ids;
  for (const auto& name : classes) ids.emplace_back(is_in_coco(name) ? in_coco.at(class_of(name)) : ++last);
  return ids;
}

/// Gives a negative id, which no annotations use, to each entry that has none.
void fill_missing(std::vector<Json>& ids) {
  for (Index last = 0; auto& id : ids) {
    if (id.is_null()) id = --last;
  }
}

/// Two models of one class would spoil each other's AP under one id, so the first keeps it.
void drop_repeats(std::vector<Json>& ids) {
  for (std::set<std::string> seen; auto& id : ids) {
    if (!seen.insert(to_text(id)).second) id = nullptr;
  }
}

class CocoWriter {
 public:
  explicit CocoWriter(const Export& run)
      : run_(run),
        images_(run.result.texts("images")),
        classes_(run.result.texts("classes")),
        text_(run.files.start(run.output)) {
    const bool has_ids = run.result.has("coco/image_id");
    image_ids_ = has_ids ? stored_ids(run.result, "coco/image_id", images_.size()) : default_image_ids(images_);
    category_ids_ =
        has_ids ? stored_ids(run.result, "coco/category_id", classes_.size()) : default_category_ids(classes_);
    drop_repeats(category_ids_);
    fill_missing(category_ids_);
  }

  void write_results() {
    begin_list("[");
    add_detections(false);
    finish("]\n");
  }

  void write_data_set() {
    fill_missing(image_ids_);
    begin_list(R"({"info": {"description": "Detections of Tessera"}, "images": [)");
    add_images();
    begin_list(R"(], "categories": [)");
    for (std::size_t i = 0; i < classes_.size(); ++i) add({{"id", category_ids_[i]}, {"name", classes_[i]}});
    begin_list(R"(], "annotations": [)");
    add_detections(true);
    finish("]}\n");
  }

 private:
  void begin_list(const char* start) {
    text_.append(start);
    separator_ = "\n";
  }
  void add(const Json& entry) { text_.append(std::exchange(separator_, ",\n") + to_text(entry)); }
  void finish(const char* end) {
    text_.append(end);
    text_.flush();
  }

  void add_images() {
    const auto& result = run_.result;
    const auto sizes = result.has("image_size") ? result.indices("image_size", {std::ssize(images_), 2})
                                                : std::vector<Index>(2 * images_.size());
    for (std::size_t i = 0; i < images_.size(); ++i) {
      Json image{{"id", image_ids_[i]}, {"file_name", images_[i]}};
      if (sizes[2 * i] > 0) image.update({{"width", sizes[2 * i]}, {"height", sizes[2 * i + 1]}});
      add(image);
    }
  }

  void add_detections(bool as_annotations) {
    Index count = 0;
    detections_of(run_).for_each_row([&](const io::StoredTable::Row& row) {
      const auto& image_id = image_ids_[checked_index(run_.result, images_.size(), row[0][0])];
      // `loadRes` refuses results on an image that the annotations lack.
      if (image_id.is_null()) return true;
      const auto box = row[3];
      const double width = box[2] - box[0] + 1;
      const double height = box[3] - box[1] + 1;
      Json entry{{"image_id", image_id},
                 {"category_id", category_ids_[checked_index(run_.result, classes_.size(), row[1][0])]},
                 {"score", row[2][0]},
                 {"bbox", {box[0] - 1, box[1] - 1, width, height}}};
      if (as_annotations) entry.update({{"id", ++count}, {"area", width * height}, {"iscrowd", 0}});
      if (row.size() > 4) entry.update({{"frame", std::llround(row[4][0])}, {"time", row[5][0]}});
      add(entry);
      return true;
    });
  }

  const Export& run_;
  std::vector<std::string> images_;
  std::vector<std::string> classes_;
  BufferedFile text_;
  std::vector<Json> image_ids_;
  std::vector<Json> category_ids_;
  const char* separator_ = "";
};

/// A whole COCO data set, or under `--dataset results` the bare array that pycocotools' `loadRes` takes.
void write_coco(const Export& run) {
  const auto& dataset = run.options.dataset;
  if (dataset == "results") return CocoWriter(run).write_results();
  if (dataset == "detections" || dataset.empty()) return CocoWriter(run).write_data_set();
  throw InputError(fmt::format("--dataset: COCO's JSON holds detections or results, not '{}'", dataset));
}

void write_voc(const Export& run) {
  const auto stems = image_stems(run.result);
  const auto classes = run.result.texts("classes");
  for (const auto& stem : stems) {
    if (stem.find_first_of(" \t\r\n") != std::string::npos)
      throw InputError(fmt::format("VOC's text cannot hold the blank in '{}'; export a .csv or a .json", stem));
  }
  std::vector<BufferedFile> texts;
  texts.reserve(classes.size());
  for (const auto& name : classes)
    texts.push_back(run.files.start(classes.size() == 1 ? run.output : run.output_named(name)));
  detections_of(run).for_each_row([&](const io::StoredTable::Row& row) {
    texts[checked_index(run.result, classes.size(), row[1][0])].append(fmt::format(
        "{} {} {}\n", name_at(run.result, stems, row[0][0]), static_cast<float>(row[2][0]), fmt::join(row[3], " ")));
    return true;
  });
  for (auto& text : texts) text.flush();
}

Marks detection_marks(const ResultView& result) {
  return {{"detections/class", "detections/score"},
          [&result, classes = result.texts("classes")](const io::StoredTable::Row& row, Marks::Mark& mark) {
            mark.score = row[3][0];
            mark.outline.label = fmt::format("{} {:.2f}", name_at(result, classes, row[2][0]), mark.score);
            mark.outline.colour = std::llround(row[2][0]);
            // VOC's boxes count pixels from 1.
            for (double& side : mark.outline.box) --side;
          }};
}

void mark_chosen_steps(const ResultView& result, const Dataset& dataset, io::Chart& chart) {
  if (dataset.against != "thresholds") return;
  const auto chosen = result.indices("chosen", result.shape("classes"));
  io::Series marks{"chosen", {}, {}, io::Series::Style::mark};
  for (std::size_t c = 0; c < std::min(chosen.size(), chart.series.size()); ++c) {
    if (chosen[c] < 0) continue;
    if (chosen[c] >= std::ssize(chart.series[c].x)) result.refuse_as_damaged("/chosen lies outside /thresholds");
    marks.x.push_back(chart.series[c].x[chosen[c]]);
    marks.y.push_back(chart.series[c].y[chosen[c]]);
  }
  chart.series.push_back(marks);
}

}  // namespace

Presentation detect_presentation() {
  return {.formats = {{{".json"}, write_coco}, {{".txt"}, write_voc}}, .marks = detection_marks};
}

Presentation detect_train_presentation() {
  const auto write_mat = [](const Export& run) {
    io::write_release5_model(run.files.add(run.output), io::read_dpm_model(run.result.path));
  };
  return {.formats = {{{".mat"}, write_mat}}};
}

Presentation tune_presentation() { return {.amend_chart = mark_chosen_steps}; }

}  // namespace tessera

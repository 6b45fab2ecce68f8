#include "jobs/presentation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/options.hpp"
#include "base/paths.hpp"
#include "io/image_sets/image_set.hpp"
#include "io/images/image_file.hpp"
#include "jobs/jobs.hpp"

namespace tessera {

ResultView::ResultView(const Path& path) : StoredResult(path), path(path) {
  const auto found = std::ranges::find(all_jobs(), job(), &Job::name);
  if (found == all_jobs().end()) return;
  declaration = &*found;
  if (found->schema != nullptr) schema = found->schema();
  if (found->presentation != nullptr) presentation = found->presentation();
}

std::vector<Dataset> ResultView::datasets(Role role) const {
  auto found = schema;
  // A table with no rows may have no datasets.
  std::erase_if(found, [&](const Dataset& dataset) {
    return dataset.role != role ||
           (role != Role::table && (!has(dataset.name) || std::ranges::count(shape(dataset.name), 0) > 0));
  });
  // A job may word these by its options and its input.
  for (auto& dataset : std::span(found).first(role == Role::table ? 0 : found.size())) {
    for (const auto& text : file().text_attribute("/" + dataset.name, "long_name")) dataset.long_name = text;
    for (const auto& text : file().text_attribute("/" + dataset.name, "units")) dataset.units = text;
  }
  return found;
}

Dataset ResultView::declared(const std::string& name) const {
  const auto found = std::ranges::find(schema, name, &Dataset::name);
  return found == schema.end() ? Dataset{name} : *found;
}

bool ResultView::holds_text(const std::string& dataset) const {
  return has(dataset) && !std::ranges::find(file().datasets(), "/" + dataset, &io::ArrayInfo::name)->type;
}

Labels ResultView::labels(const std::string& dimension) const {
  auto labels = presentation.labels != nullptr ? presentation.labels(*this, dimension) : Labels{};
  if (!labels.names.empty()) return labels;
  if (holds_text(dimension)) return {texts(dimension)};
  for (const double place : doubles(dimension, {io::any_extent}))
    labels.names.push_back(fmt::format("{} {}", dimension, place));
  if (dimension == "band") labels.wavelengths_nm = wavelengths_nm();
  return labels;
}

io::MapStack ResultView::maps(const std::string& dataset) const {
  auto maps = stored_maps(*this, dataset);
  const auto dimensions = declared(dataset).dimensions;
  maps.holds_indices = declared(dataset).units.empty();
  if (dimensions.size() < 3) return maps;
  auto [names, wavelengths] = labels(dimensions.front());
  if (names.size() != maps.names.size())
    refuse_as_damaged(fmt::format("/{} should have a plane for each {}", dataset, dimensions.front()));
  maps.names = std::move(names);
  maps.wavelengths_nm = std::move(wavelengths);
  return maps;
}

io::Series ResultView::over_bands(std::string label, std::span<const double> values) const {
  const auto bands = doubles("band", {std::ssize(values)});
  const auto wavelengths = wavelengths_nm();
  const auto& x = wavelengths.empty() ? bands : wavelengths;
  // A file may already lack the bands that water vapour absorbs.
  std::vector<double> steps(1);
  for (std::size_t i = 1; i < x.size(); ++i) steps.push_back(std::abs(x[i] - x[i - 1]));
  auto sorted = steps;
  std::ranges::sort(sorted);
  io::Series line{std::move(label), {}, {}};
  for (std::size_t i = 0; i < x.size(); ++i) {
    const bool follows_gap = i > 0 && (bands[i] > bands[i - 1] + 1 || steps[i] > 4 * sorted[sorted.size() / 2]);
    line.x.insert(line.x.end(), follows_gap ? 2 : 1, x[i]);
    if (follows_gap) line.y.push_back(NAN);
    line.y.push_back(values[i]);
  }
  return line;
}

std::vector<double> ResultView::wavelengths_nm() const {
  const auto all = io::in_nanometres(doubles("wavelength", shape("band", {io::any_extent})));
  return std::ranges::all_of(all, [](double value) { return std::isfinite(value); }) ? all : std::vector<double>();
}

void ExportOptions::declare(Fields& fields) {
  fields.add("dataset", dataset,
             "The map or table to write. Default: the main one. For detections in .json, results is COCO's bare array");
  if (dataset.starts_with('/')) dataset.erase(0, 1);
  fields.add("index", index, "Write only this plane, frame or drawn image, counted from 0", {.min = 0});
  fields.add("colour", colour,
             "Write disparity as colours alone: not as KITTI's 16 bits in a PNG, nor onto the images in an MP4");
  fields.add("draw", draw, "Draw coloured disparity onto the left images in a PNG, as an MP4 does");
  fields.add("fps", fps, "Frames a second of an MP4. Default: those of the job's video, or 10", {0.01, 1000});
  fields.add("include_filled", include_filled, "Also write stereo's filled pixels, which were not measured");
  fields.add("max_depth", max_depth, "Leave out stereo's pixels beyond so many metres", {.min = 0});
  fields.add("min_confidence", min_confidence, "Leave out stereo's pixels of less confidence, in per cent", {0, 100});
  fields.add("overwrite", overwrite, "Replace existing files");
}

Path Export::output_named(std::string part) const {
  std::ranges::replace(part, '/', '_');
  return Path(output).replace_filename(output.stem().string() + "_" + part + output.extension().string());
}

Dataset Export::chosen(Role role) const {
  const auto* kind = role == Role::map ? "map" : role == Role::table ? "table" : "spectra";
  std::vector<std::string> names;
  for (const auto& dataset : result.datasets(role)) {
    if (names.emplace_back(role == Role::table ? dataset.title : dataset.name) == options.dataset ||
        options.dataset.empty())
      return dataset;
  }
  if (names.empty())
    throw InputError(fmt::format(
        "{}: has no {}{}", result.path.string(), kind,
        std::ranges::count(result.schema, role, &Dataset::role) > 0 ? ", since its job stopped early" : ""));
  throw InputError(fmt::format("--dataset: {} has no {} '{}', but has {}", result.path.string(), kind, options.dataset,
                               fmt::join(names, ", ")));
}

io::MapStack Export::maps(const Dataset& map, bool in_colours) const {
  auto maps = result.maps(map.name);
  if (const auto leave_out = result.presentation.leave_out_pixels) leave_out(*this, map, in_colours, maps);
  maps = orthorectified(result, std::move(maps));
  if (!options.index) return maps;
  if (*options.index < std::ssize(maps.names)) return one_plane(std::move(maps), *options.index);
  throw InputError(
      fmt::format("--index: {} is past the last of {} planes, which count from 0", *options.index, maps.names.size()));
}

io::ValueRange Export::colour_range(const Dataset& map) const {
  auto all = options;
  all.index.reset();
  return display_range(Export{result, all, output, files, warn}.maps(map, true), map.range);
}

void Export::write_planes(const io::MapStack& maps,
                          const std::function<std::string(std::vector<float>, ImageSize)>& encode) const {
  const ImageSize size{maps.lines, maps.samples};
  with_prefix(output, [&] { io::check_image_size(size); });
  for (Index plane = 0; plane < std::ssize(maps.names); ++plane) {
    files.write(maps.names.size() == 1 ? output : output_named(fmt::format("{:06}", plane)),
                encode(read_plane(maps, plane), size));
  }
}

void FrameWriter::add(const std::string& name, const Image& rgb) {
  if (extension_of(run_.output) == ".png")
    return run_.files.write(is_one_frame_ ? run_.output : run_.output_named(name), io::to_png(rgb));
  run_.files.stop.throw_if_set();
  if (!video_) {
    constexpr double default_fps = 10;
    const double own_fps =
        io::has_video_extension(input_) && is_file(input_) ? io::open_video(input_)->header().frames_per_second : 0;
    size_ = {round_up(rgb.layout.size.rows, 2), round_up(rgb.layout.size.columns, 2)};
    video_ = io::create_video(run_.files.add(run_.output), size_,
                              run_.options.fps.value_or(own_fps > 0 ? own_fps : default_fps));
  }
  video_->add(io::letterboxed(rgb, size_));
}

void FrameWriter::finish() {
  if (video_) video_->finish();
}

Path first_input(const ResultView& result) {
  const auto inputs = result.json_attribute("summary").value("inputs", Json::array());
  return inputs.is_array() && !inputs.empty() && inputs[0].is_string() ? inputs[0].get<std::string>() : "";
}

std::vector<std::string> image_stems(const ResultView& result) {
  auto stems = result.texts("images");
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

void write_colour_maps(const Export& run) {
  const auto map = run.chosen(Role::map);
  std::optional<io::ValueRange> common;
  if (map.dimensions.front() == "frame") common = run.colour_range(map);
  run.write_planes(run.maps(map, true), [&](const std::vector<float>& values, ImageSize size) {
    if (!map.indexes.empty()) return io::to_png(io::in_palette(values, size), true);
    return io::to_png(io::in_colours(values, size, common ? *common : io::display_range(values, map.range)), true);
  });
}

void add_confusion(io::Page& page, const ResultView& result) {
  constexpr std::size_t max_classes = 60;
  auto classes = result.has("classes") ? result.texts("classes") : std::vector<std::string>();
  if (classes.empty() || classes.size() > max_classes) return;
  const auto add_matrix = [&](const std::string& of_what, const Json& counts) {
    auto headings = classes;
    headings.resize(counts.size(), "(unknown)");
    std::vector<std::vector<std::string>> rows;
    for (const auto& of_class : counts) {
      auto& row = rows.emplace_back(1, headings[rows.size()]);
      for (const auto& count : of_class) row.push_back(count.dump());
    }
    headings.insert(headings.begin(), "true \\ given");
    page.add_heading("Confusion matrix" + of_what);
    page.add_table(headings, rows, true);
  };
  auto summary = result.json_attribute("summary");
  if (!summary.contains("confusion") && result.has("confusion")) {
    const Index size = result.shape("confusion", {io::any_extent, io::any_extent}).front();
    for (Index cell = 0; const Index count : result.indices("confusion", {size, size}))
      summary["confusion"][cell++ / size].push_back(count);
  }
  if (summary.contains("confusion")) add_matrix("", summary["confusion"]);
  for (const std::string split : {"validation", "test"}) {
    if (summary.contains(split) && summary[split].contains("confusion"))
      add_matrix(" of the " + split + " set", summary[split]["confusion"]);
  }
}

}  // namespace tessera

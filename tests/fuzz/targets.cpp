#include "tests/fuzz/targets.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/annotations/annotations.hpp"
#include "io/calibration/calibration.hpp"
#include "io/cores/core_file.hpp"
#include "io/cubes/band_list.hpp"
#include "io/cubes/envi.hpp"
#include "io/cubes/hdf_eos.hpp"
#include "io/cubes/map_info.hpp"
#include "io/cubes/product_metadata.hpp"
#include "io/cubes/subsets.hpp"
#include "io/faces/box_table.hpp"
#include "io/faces/labels.hpp"
#include "io/faces/shape_files.hpp"
#include "io/gases/gas_tables.hpp"
#include "io/image_sets/image_list.hpp"
#include "io/matlab/version5.hpp"
#include "io/models/dpm_files.hpp"
#include "io/rasters/netcdf3.hpp"
#include "io/recordings/recording_file.hpp"
#include "io/recordings/text_pieces.hpp"
#include "io/spectra/classes.hpp"
#include "io/spectra/spectra.hpp"
#include "io/spectra/text_table.hpp"
#include "io/tables/csv_writer.hpp"
#include "io/tables/delimited.hpp"
#include "io/targets/target_file.hpp"

namespace tessera::fuzz {
namespace {

void provide(const Path& path, std::string_view bytes) {
  if (!exists(path)) saved(path, bytes);
}

void envi_header(const std::string& input, const Path& folder) {
  provide(folder / "cube.img", std::string(4096, 1));
  const auto path = saved(folder / "cube.hdr", input);
  const auto file = io::open_envi(path);
  const auto& layout = file.cube.layout;
  require(layout.lines * layout.line_bytes() <= 4096, "the cube is larger than its file");
  require(file.cube.wavelengths.empty() || std::ssize(file.cube.wavelengths) == layout.bands, "wavelengths are amiss");
  // Other formats are known by their first bytes, which an ENVI header cannot have.
  const auto spectra = io::read_spectra(io::SpectraSource(path), {});
  require(std::ssize(spectra.values.values()) == layout.pixels() * layout.bands, "values are lost");
}

/// --window, and then --exclude-wavelengths.
void cube_parts(const std::string& input, const Path& folder) {
  provide(folder / "cube.img", std::string(60, 1));
  provide(folder / "cube.hdr",
          "ENVI\nsamples = 5\nlines = 4\nbands = 3\ndata type = 1\ninterleave = bil\nwavelength = {400, 500, 600}");
  auto file = io::open_cube({.path = folder / "cube.hdr"});
  const auto words = split(part_of(input, 0), ',');
  io::cut_window(file, io::parse_window({words.begin(), words.end()}).value());
  require(io::read_band(file.cube, {0, file.cube.layout.lines}, 2) == std::vector(file.cube.layout.pixels(), 1.0),
          "the window shows what the cube does not hold");
  const auto [least, most] = io::parse_wavelength_range(std::string(part_of(input, 1)));
  require(least <= most, "a range is inside out");
}

void npy(const std::string& input, const Path& folder) {
  const auto cube = io::open_cube({.path = saved(folder / "a.npy", input), .scratch_folder = folder}).cube;
  require(cube.layout.lines * cube.layout.line_bytes() < std::ssize(input), "the cube is larger than its file");
  io::read_band(cube, {0, cube.layout.lines}, 0);
}

void band_list(const std::string& input, const Path& folder) {
  const auto list = io::read_band_list(saved(folder / "bands.txt", input), "");
  require(list.widths.empty() || list.widths.size() == list.wavelengths.size(), "widths are amiss");
}

void product_metadata(const std::string& input, const Path& folder) {
  saved(folder / "METADATA.XML", input);
  io::CubeFile file;
  file.cube.layout = {3, 3, 2, SampleType::int16};
  io::describe_by_product_metadata(folder / "SPECTRAL_IMAGE.TIF", file);
  for (const auto& list : {file.cube.wavelengths, file.cube.widths, file.cube.gains, file.cube.offsets})
    require(list.empty() || list.size() == 2, "a list has not a value for each band");
  if (file.cube.scale == 0) throw InputError("all gains are 0, which open_cube refuses");
  require(std::isfinite(file.cube.gain(1) + file.cube.offset(1)), "a gain is not finite");
}

void hdf_eos(const std::string& input, const Path& /*folder*/) {
  io::ArrayFile file;
  file.attributes = [](const std::string& /*object*/) { return io::Attributes(); };
  file.read_text = [&](const std::string& name) { return name.ends_with(".0") ? input : ""; };
  const std::string array = "/HDFEOS/GRIDS/HYP/Data Fields/radiance";
  io::hdf_eos_axis_names(file, array);
  const auto place = io::hdf_eos_place(file, array, 20, 24);
  if (!place) throw InputError("it has no grid");
  require(std::ranges::all_of(place->transform, [](double term) { return std::isfinite(term); }), "not finite");
}

void vrt_sources(const std::string& input, const Path& folder) {
  const auto path = saved(folder / "a.vrt", input);
  const auto files = io::cube_files(path);
  require(files.at(0) == path, "the file itself is not listed first");
  if (files.size() == 1) throw InputError("it has no source");
}

void spectrum_file(const std::string& input, const Path& folder) {
  const auto spectra = io::read_spectra(io::SpectraSource(saved(folder / "a.txt", input)), {});
  require(!spectra.values.values().empty(), "there is no spectrum");
}

void class_table(const std::string& input, const Path& folder) {
  const io::Spectra library{Matrix(3, 2), {"sand", "clay", "oak"}, {}};
  const auto path = saved(folder / "classes.csv", input);
  const auto found = io::find_classes(path, library);
  require(found.empty() || found.size() == 3, "a spectrum lacks its class");
  require(io::read_classes(io::SpectraSource(path), library).size() == 3, "a spectrum lacks its class");
}

void map_info(const std::string& input, const Path& /*folder*/) {
  const auto place = io::parse_map_info(input, "");
  require(std::ranges::all_of(place.transform, [](double term) { return std::isfinite(term); }), "not finite");
  io::map_info_lines(place);
}

void spectra_table(const std::string& input, const Path& /*folder*/) {
  const auto table = io::parse_text_table(input, {400, 500, 600});
  require(table.values.rows() > 0 && table.values.columns() > 0, "the table is empty");
  require(table.row_names.empty() || std::ssize(table.row_names) == table.values.rows(), "row names are amiss");
  require(table.column_names.empty() || std::ssize(table.column_names) == table.values.columns(), "names are amiss");
}

void delimited_table(const std::string& input, const Path& /*folder*/) {
  for (const auto& [line, cells] : io::parse_delimited(input, io::separator_in(input, ' '))) {
    const auto again = io::parse_delimited(io::csv_row(cells), ',');
    const auto is_same = [](const std::string& read, const std::string& cell) {
      return read == cell || read == "'" + cell;
    };
    require(again.size() == 1 && std::ranges::equal(again.front().cells, cells, is_same), "a row does not read back");
  }
}

void check_points(const faces::Points& points) {
  for (const auto& point : points) require(std::isfinite(point.x + point.y), "a point is not finite");
}

void pts(const std::string& input, const Path& folder) { check_points(io::read_pts(saved(folder / "a.pts", input))); }

void dlib_xml(const std::string& input, const Path& folder) {
  provide(folder / "a.png", "");
  for (const auto& labelled : io::read_labels(std::array{saved(folder / "faces.xml", input)})) {
    std::ranges::for_each(labelled.faces, check_points);
  }
}

void box_table(const std::string& input, const Path& folder) {
  for (const auto& box : io::BoxTable(saved(folder / "boxes.csv", input)).boxes_of("photos/a.png")) {
    require(box.x1 > box.x0 && box.y1 > box.y0, "a box is inside out");
  }
}

void gas_table(const std::string& input, const Path& /*folder*/) {
  require(unit_absorption(io::parse_gas_table(input), {{2291, 2300}, {1, 8}}).size() == 2, "a band is lost");
}

void noise_table(const std::string& input, const Path& /*folder*/) {
  require(on_bands(io::parse_noise_table(input), {2295.0}).size() == 1, "a band is lost");
}

void shape_model(const std::string& input, const Path& folder) {
  for (std::size_t part = 0; const auto& file : io::shape_model_files(folder)) saved(file, part_of(input, part++));
  const auto model = io::read_shape_model(folder);
  require(std::ssize(model.variances) == model.basis.columns(), "a mode has no variance");
}

void calibration(const std::string& input, const Path& folder) {
  const auto rig = io::read_calibration(saved(folder / "calib.txt", input), {{480, 640}}).rig;
  require(rig.baseline_m > 0 && rig.focal_px > 0, "the rig has no depth");
  const auto [scale, offset] = rig.depth_scale();
  require(std::isfinite(scale) && std::isfinite(offset), "depth is not finite");
}

void annotations(const Path& path) {
  io::Annotations annotations(path);
  const Index entry = annotations.match(std::vector<std::string>{"a.jpg"}).front();
  if (entry < 0) return;
  for (const auto& [name, object] : annotations.objects(entry, std::nullopt)) {
    require(std::isfinite(object.box.area()) && object.box.area() >= 0, "a box has no area");
  }
}

/// The labels, and the names of their classes.
void yolo_labels(const std::string& input, const Path& folder) {
  saved(folder / "data.yaml", part_of(input, 1));
  annotations(saved(folder / "a.txt", part_of(input, 0)));
}

void recording(const std::string& input, const Path& folder) {
  const auto path = saved(folder / "walk.csv", part_of(input, 0));
  Path labels = input.find("label") == std::string::npos ? "" : path;
  if (!part_of(input, 1).empty()) labels = saved(folder / "labels.txt", part_of(input, 1));
  const auto file = io::read_recording(path, labels, {});
  require(file.accelerations.size() == 3 * file.times.size(), "a sample has no time");
  require(file.labels.empty() || file.labels.size() == file.times.size(), "a sample has no label");
  require(file.step > 0 && std::isfinite(file.step) && std::isfinite(file.times.back()), "times are not finite");
  require(std::ranges::is_sorted(file.times), "time runs backwards");
}

void text_pieces(const std::string& input, const Path& folder) {
  const auto path = saved(folder / "walk.csv", input);
  io::TextPieces pieces(path, mebibyte, io::TextPieces::min_piece_bytes);
  std::vector<std::string> rows(pieces.rows().begin(), pieces.rows().end());
  while (!pieces.is_last()) {
    pieces.advance();
    rows.insert(rows.end(), pieces.rows().begin(), pieces.rows().end());
  }
  // Pieces this small cannot look far enough ahead for the end of a quoted cell.
  if (input.find('"') != std::string::npos) return;
  const io::TextPieces whole(path, mebibyte);
  require(std::ranges::equal(rows, whole.rows()), "the pieces have other rows than the whole");
}

void image_list(const std::string& input, const Path& folder) {
  provide(folder / "a.png", "");
  require(!io::read_image_list(saved(folder / "list.txt", input)).empty(), "the list is empty");
}

void dpm_model(const Path& path) {
  const auto model = io::read_dpm_model(path);
  require(!model.components().empty() && !model.filters.empty(), "the model is empty");
}

constexpr Target table[] = {
    {"envi_header", envi_header},
    {"cube_parts", cube_parts},
    {"npy", npy},
    {"netcdf3", [](const std::string& input, const Path& folder) { io::check_netcdf3(saved(folder / "a.nc", input)); }},
    {"band_list", band_list},
    {"product_metadata", product_metadata},
    {"hdf_eos", hdf_eos},
    {"vrt_sources", vrt_sources},
    {"spectrum_file", spectrum_file},
    {"class_table", class_table},
    {"map_info", map_info},
    {"spectra_table", spectra_table},
    {"delimited_table", delimited_table},
    {"netpbm", image},
    {"tiff", image},
    {"png", image},
    {"png_rows", png_rows},
    {"pts", pts},
    {"dlib_xml", dlib_xml},
    {"box_table", box_table},
    {"shape_model", shape_model},
    {"gas_table", gas_table},
    {"noise_table", noise_table},
    {"calibration", calibration},
    {"voc", [](const std::string& input, const Path& folder) { annotations(saved(folder / "a.xml", input)); }},
    {"pascal_text", [](const std::string& input, const Path& folder) { annotations(saved(folder / "a.txt", input)); }},
    {"coco", [](const std::string& input, const Path& folder) { annotations(saved(folder / "a.json", input)); }},
    {"cvat", [](const std::string& input, const Path& folder) { annotations(saved(folder / "a.xml", input)); }},
    {"yolo", yolo_labels},
    {"recording", recording},
    {"text_pieces", text_pieces},
    {"image_list", image_list},
    {"opencv_dpm", [](const std::string& input, const Path& folder) { dpm_model(saved(folder / "m.xml", input)); }},
    {"release5_dpm", [](const std::string& input, const Path& folder) { dpm_model(saved(folder / "m.mat", input)); }},
    {"matlab_elements", [](const std::string& input,
                           const Path& folder) { io::check_version_5(saved(folder / "m.mat", input), mebibyte); }},
    {"ipu_core", [](const std::string& input, const Path& folder) { io::read_core(saved(folder / "a.toml", input)); }},
    {"mcu_target",
     [](const std::string& input, const Path& folder) { io::read_target(saved(folder / "a.toml", input)); }},
    {"campaign_file", campaign_file},
    {"inputs_table", inputs_table},
    {"glob_pattern", glob_pattern},
    {"typed_values", typed_values},
    {"journal", journal},
    {"queue_state", queue_state},
    {"slurm_answers", slurm_answers},
    {"system_files", system_files},
    {"checkpoint", checkpoint},
    {"tiff_cube", tiff_cube},
    {"hdf5_chunk", hdf5_chunk},
    {"hdf5_cube", hdf5_cube},
    {"lstm_model", lstm_model},
    {"cnn_model", cnn_model},
    {"face_models", face_models},
    {"prefilter", prefilter},
    {"trained_dpm", trained_dpm},
    {"result_table", result_table}};

}  // namespace

std::span<const Target> targets() { return table; }

std::string_view part_of(const std::string& input, std::size_t number) {
  const auto parts = split(input, '\f');
  return number < parts.size() ? parts[number] : "";
}

Path saved(const Path& path, std::string_view bytes) {
  create_directories(path.parent_path());
  remove(path);
  File::open_output(path).write(0, std::as_bytes(std::span(bytes)));
  return path;
}

}  // namespace tessera::fuzz

#include <fmt/format.h>

#include <cmath>

#include "app/export/export.hpp"
#include "app/export/point_cloud.hpp"
#include "app/export/stereo_pixels.hpp"
#include "io/export/maps.hpp"
#include "io/export/pictures.hpp"
#include "io/images/image_file.hpp"

namespace tessera {
namespace {

std::string dataset_of(const Export& run) {
  const auto names = io::map_names(run.result);
  if (names.empty())
    throw InputError(fmt::format("{}: has no maps, since its job stopped before them", run.source.string()));
  if (const auto asked = run.dataset()) {
    if (std::ranges::count(names, *asked) > 0) return *asked;
    throw InputError(
        fmt::format("--dataset: {} has no map '{}', but has {}", run.source.string(), *asked, fmt::join(names, ", ")));
  }
  const auto main = std::ranges::find_first_of(names, std::array{"abundances", "disparity"});
  return main == names.end() ? names.front() : *main;
}

io::MapStack chosen_planes(const Export& run, io::MapStack maps) {
  const auto index = run.parameters.find<Index>("index");
  if (!index) return maps;
  if (*index < std::ssize(maps.names)) return one_plane(std::move(maps), *index);
  throw InputError(
      fmt::format("--index: {} is past the last of {} planes, which count from 0", *index, maps.names.size()));
}

io::MapStack maps_of(const Export& run, Filled filled = Filled::if_asked) {
  return chosen_planes(run, on_map_grid(run.result, chosen_pixels(run, dataset_of(run), filled)));
}

/// A file for each plane.
void write_planes(const Export& run, const io::MapStack& maps,
                  const std::function<std::string(std::vector<float>, ImageSize)>& encode) {
  const ImageSize size{maps.lines, maps.samples};
  with_prefix(run.output, [&] { io::check_image_size(size); });
  for (Index plane = 0; plane < std::ssize(maps.names); ++plane) {
    run.files.write(maps.names.size() == 1 ? run.output : run.output_named(fmt::format("{:06}", plane)),
                    encode(read_plane(maps, plane), size));
  }
}

void write_envi(const Export& run) {
  const bool names_header = run.extension() == ".hdr";
  const auto header = run.files.add(names_header ? run.output : Path(run.output).replace_extension(".hdr"));
  write_envi_maps(header, run.files.add(names_header ? Path(run.output).replace_extension(".img") : run.output),
                  maps_of(run));
}

/// KITTI's: 256 times the disparity, where 0 means none.
std::string to_kitti_png(const std::vector<float>& disparities, ImageSize size) {
  Image image{{size, 1, SampleType::uint16}, {}};
  image.allocate();
  std::ranges::transform(
      disparities, reinterpret_cast<std::uint16_t*>(image.bytes.data()), [](float disparity) -> std::uint16_t {
        if (std::isnan(disparity)) return 0;
        if (disparity < 0 || disparity >= 256)
          throw InputError(fmt::format(
              "KITTI's PNG holds disparities from 0 to under 256, not {}; export a .pfm, or give --colour", disparity));
        return std::clamp(std::lround(256 * disparity), 1L, 65535L);
      });
  return io::to_png(image);
}

void write_png(const Export& run) {
  const auto dataset = dataset_of(run);
  if (dataset == "disparity" && !run.parameters.get<bool>("colour"))
    return write_planes(run, maps_of(run), to_kitti_png);
  write_planes(run, maps_of(run, Filled::always), [&](const std::vector<float>& values, ImageSize size) {
    return io::to_png(
        io::in_colours(values, size, dataset == "abundances" ? io::ValueRange{0, 1} : io::display_range(values)));
  });
}

void write_pfm(const Export& run) {
  write_planes(run, maps_of(run), [](std::vector<float> values, ImageSize size) {
    // Middlebury's mark of a missing value.
    std::ranges::replace_if(
        values, [](float value) { return std::isnan(value); }, HUGE_VALF);
    return io::to_pfm(values, size);
  });
}

void write_ply(const Export& run) {
  if (!run.result.has("depth"))
    throw InputError(fmt::format("{}: has no depth; run stereo with --calibration", run.source.string()));
  PointClouds clouds(run);
  Index frame = run.parameters.find<Index>("index").value_or(0);
  write_planes(run, chosen_planes(run, chosen_pixels(run, "depth", Filled::if_asked)),
               [&](const std::vector<float>& depths, ImageSize size) { return clouds.to_ply(frame++, depths, size); });
}

}  // namespace

std::vector<Exporter> map_exporters() {
  const std::vector<std::string> jobs = {"unmix", "synth", "stereo", "ipu"};
  return {{jobs, {".tif", ".tiff"}, [](const Export& run) { write_geotiff(run.files.add(run.output), maps_of(run)); }},
          {jobs, {".hdr", ".img", ".bsq", ".dat"}, write_envi},
          {jobs, {".png"}, write_png},
          {jobs, {".pfm"}, write_pfm},
          {{"stereo"}, {".ply"}, write_ply}};
}

}  // namespace tessera

#include "io/cubes/array_lines.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "base/error.hpp"
#include "io/cubes/gains.hpp"

namespace tessera::io {
namespace {

/// Copies (line, outer, inner) samples that lie the given steps apart.
void gather(const std::byte* from, std::array<Index, 3> counts, std::array<Index, 3> steps, Index bytes,
            std::byte* to) {
  const Index run = steps[2] == 1 ? counts[2] : 1;
  for (Index line = 0; line < counts[0]; ++line) {
    for (Index outer = 0; outer < counts[1]; ++outer) {
      for (Index inner = 0; inner < counts[2]; inner += run, to += run * bytes)
        std::memcpy(to, from + (line * steps[0] + outer * steps[1] + inner * steps[2]) * bytes, run * bytes);
    }
  }
}

}  // namespace

ReadLines array_line_reader(const ArrayFile& file, const CubeArray& array) {
  return [read_box = file.read_box, info = array.info, axes = array.axes, layout = array.layout](LineRange lines,
                                                                                                 std::byte* samples) {
    const Index per_line = axes.line == axes.sample ? layout.samples : 1;
    std::vector<Index> first(info.shape.size());
    auto extent = info.shape;
    first[axes.line] = lines.first * per_line;
    extent[axes.line] = lines.count * per_line;
    if (axes.line <= std::min(axes.sample, axes.band.value_or(axes.sample)))
      return read_box(info.name, first, extent, layout.type, samples);

    // One at a time, so that all the readers together hold a single extra copy.
    static std::mutex reordering;
    const std::scoped_lock lock(reordering);
    std::vector<std::byte> stored(lines.count * layout.line_bytes());
    read_box(info.name, first, extent, layout.type, stored.data());
    std::vector<Index> step(extent.size(), 1);
    for (auto axis = extent.size() - 1; axis > 0; --axis) step[axis - 1] = step[axis] * extent[axis];
    std::array counts = {lines.count, layout.bands, layout.samples};
    std::array steps = {step[axes.line] * per_line, axes.band ? step[*axes.band] : 0, step[axes.sample]};
    if (layout.bands_last) {
      std::swap(counts[1], counts[2]);
      std::swap(steps[1], steps[2]);
    }
    gather(stored.data(), counts, steps, sample_bytes(layout.type), samples);
  };
}

CubeFile join_bands(const std::vector<CubeFile>& parts, const std::vector<BandOfPart>& bands) {
  auto joined = parts.front();
  auto& layout = joined.cube.layout;
  std::vector<Cube> cubes;
  for (const auto& part : parts) {
    const auto& own = cubes.emplace_back(part.cube).layout;
    if (own.lines != layout.lines || own.samples != layout.samples || own.type != layout.type)
      throw InputError(part.variable + " has another size or type than " + joined.variable);
  }
  layout.bands = std::ssize(bands);
  check_limits(layout);
  joined.validity = {};
  joined.cube.preloaded = joined.cube.on_gpu = nullptr;
  joined.cube.flagged_bands.clear();
  std::vector<double> gains;
  std::vector<double> offsets;
  for (const auto& [part, band] : bands) {
    if (std::ranges::count(cubes[part].flagged_bands, band) > 0) joined.cube.flagged_bands.push_back(std::ssize(gains));
    gains.push_back(cubes[part].gain(band));
    offsets.push_back(cubes[part].offset(band));
    joined.validity.values.push_back(parts[part].validity.values.at(0));
  }
  joined.cube.scale = 1;
  set_gains(joined.cube, gains, offsets);
  joined.cube.read = [cubes, bands, layout](LineRange lines, std::byte* samples) {
    const Index row_bytes = layout.line_bytes() / layout.bands;
    std::vector<std::byte> stored;
    for (std::size_t part = 0; part < cubes.size(); ++part) {
      const auto& cube = cubes[part];
      stored.resize(lines.count * cube.layout.line_bytes());
      cube.read(lines, stored.data());
      for (Index band = 0; band < layout.bands; ++band) {
        for (Index line = 0; bands[band].part == part && line < lines.count; ++line) {
          std::copy_n(&stored[line * cube.layout.line_bytes() + bands[band].band * row_bytes], row_bytes,
                      samples + line * layout.line_bytes() + band * row_bytes);
        }
      }
    }
  };
  return joined;
}

}  // namespace tessera::io

#include "hsi/resident_cube.hpp"

namespace tessera::hsi {

void ResidentCube::open(engine::Device& device, const Cube& cube, LineRange lines) {
  device_ = &device;
  cube_ = &cube;
  lines_ = lines;
}

StoredPixels ResidentCube::own_pixels(const std::vector<Index>& bands) {
  const auto& layout = cube_->layout;
  return {layout,
          cube_->on_gpu + lines_.first * layout.line_bytes(),
          0,
          lines_.count * layout.samples,
          bands_.upload(*device_, bands),
          0,
          std::ssize(bands),
          cube_->no_data};
}

ResidentCube::Scan ResidentCube::scan(const std::vector<Index>& bands) {
  findings_.upload(*device_, std::vector<LineFindings>(lines_.count));
  scan_resident_lines(*device_, own_pixels(bands), min_cut_bands(std::ssize(bands)), findings_.span());
  const auto lines = findings_.download(*device_);
  double greatest = -HUGE_VAL;
  for (const auto& line : lines) greatest = std::max(greatest, line.greatest);
  Scan found;
  auto& plain = found.plain;
  for (Index i = 0; i < lines_.count; ++i) {
    const auto& line = lines[i];
    // Only the host counts how many bands of a pixel hold the cube's greatest value.
    if (line.suspect > 0 || (line.greatest == greatest && greatest > -HUGE_VAL)) {
      found.suspect.push_back(lines_.first + i);
      continue;
    }
    plain.whole += cube_->layout.samples - static_cast<Index>(line.no_data + line.flat);
    plain.screened.flat += static_cast<Index>(line.flat);
    plain.lowest = std::min(plain.lowest, -line.negated_lowest);
    plain.faintest = std::min(plain.faintest, -line.negated_faintest);
  }
  return found;
}

std::vector<double> ResidentCube::bounds(const std::vector<Index>& bands) {
  if (bands.empty()) return {};
  bounds_.upload(*device_, std::vector<double>(2 * bands.size(), -HUGE_VAL));
  raise_band_bounds(*device_, own_pixels(bands), bounds_.span());
  return bounds_.download(*device_);
}

void ResidentCube::copy_pixels(std::span<const Index> pixels, std::byte* copies) {
  if (pixels.empty()) return;
  const auto& layout = cube_->layout;
  const Index bytes = std::ssize(pixels) * layout.bands * sample_bytes(layout.type);
  pixels_.upload(*device_, pixels);
  copies_.reserve(bytes);
  copy_listed_pixels(*device_, layout, {cube_->on_gpu, static_cast<std::size_t>(layout.lines * layout.line_bytes())},
                     pixels_.span(), copies_.span());
  device_->download(copies, copies_.data(), bytes);
}

}  // namespace tessera::hsi

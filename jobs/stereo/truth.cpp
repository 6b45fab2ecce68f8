#include "jobs/stereo/truth.hpp"

#include <fmt/core.h>

#include <cmath>

#include "io/images/frame_files.hpp"
#include "io/images/image_file.hpp"

namespace tessera {

StereoTruth::StereoTruth(const Parameters& parameters, ImageSize size, Index frames)
    : size_(size),
      scale_(parameters.find<double>("truth_scale")),
      tolerance_{parameters.get<double>("bad_error"), parameters.get<double>("bad_error_percent") / 100},
      disparities_(open(parameters, "truth", frames)),
      masks_(open(parameters, "mask", frames)) {
  if (masks_ && !disparities_) throw InputError("--mask says where to score, so it needs --truth");
}

void StereoTruth::check_size(const std::string& name, ImageSize size) const {
  if (size == size_) return;
  throw InputError(fmt::format("{}: is {}, but the disparity map is {}", name, io::to_text(size), io::to_text(size_)));
}

std::optional<io::Frames> StereoTruth::open(const Parameters& parameters, const std::string& name, Index frames) const {
  const auto path = parameters.find<std::string>(name);
  if (!path) return std::nullopt;
  io::Frames set{*path, io::frame_files(*path), {}, {}, {}};
  check_size(set.name(0), io::read_image_layout(set.images.front()).size);
  if (frames > 0 && set.count() != frames && io::names_a_set(*path)) {
    throw InputError(fmt::format("--{} {} has {} images, but there are {} frames", name, *path, set.count(), frames));
  }
  return set;
}

Image StereoTruth::read(const io::Frames& set, Index frame) const {
  const Index own = set.count() == 1 ? 0 : frame;
  auto image = io::read_image(set.images.at(own));
  check_size(set.name(own), image.layout.size);
  return image;
}

stereo::Score StereoTruth::score(Index frame, const float* disparity) const {
  const auto stored = read(*disparities_, frame);
  const double scale = scale_.value_or(stored.layout.type == SampleType::uint16 ? 256 : 1);
  auto truth = first_channel(stored);
  // Whole numbers have no infinity, and use 0 for what is unknown.
  for (float& value : truth)
    value = value == 0 && !is_floating(stored.layout.type) ? NAN : static_cast<float>(value / scale);
  if (masks_) {
    const auto mask = read(*masks_, frame);
    std::vector<std::uint8_t> grey(truth.size());
    to_grey(mask, full_scale(mask), grey);
    for (std::size_t pixel = 0; pixel < truth.size(); ++pixel)
      truth[pixel] = grey[pixel] == UINT8_MAX ? truth[pixel] : NAN;
  }
  return stereo::score({disparity, truth.size()}, truth, tolerance_);
}

}  // namespace tessera

#include "faces/workspace.hpp"

namespace tessera::faces {

Workspace::Workspace(engine::Device& device, std::unique_ptr<Stages> stages, Index max_faces, int threads)
    : device_(device), stages_(std::move(stages)), threads_(threads) {
  const Index points = max_faces * point_count;
  fits_.reserve(max_faces);
  map_corners_.reserve(points);
  maps_.reserve_zeroed(device, points * map_size + map_slack);
  windows_.reserve(points * window_cells);
  confidences_.reserve(points);
  points_.reserve(points);
  inputs_.reserve(max_faces * regressor_inputs);
}

std::uint8_t* Workspace::reserve(Growing& memory, Index bytes) {
  if (engine::Device::is_gpu())
    return memory.on_gpu.reserve(bytes > memory.on_gpu.capacity() ? bytes + bytes / 4 : bytes);
  if (bytes > std::ssize(memory.on_host)) memory.on_host.resize(bytes);
  return memory.on_host.data();
}

void Workspace::cut(std::span<const Face> faces, std::span<const Level> levels) {
  constexpr float room_to_move = 0.25F;
  planned_.clear();
  starts_.clear();
  Index bytes = 0;
  for (const auto& [image, fit] : faces) {
    starts_.push_back(fit);
    for (const auto& level : levels) {
      const bool is_first = &level == levels.data();
      auto crop = plan_crop(image->size, fit.frame, level.registration, is_first ? 0 : room_to_move);
      // In a small image, two levels often want all of it.
      if (!is_first) crop.first_pixel = planned_.back().first_pixel;
      if (is_first || crop != planned_.back()) crop.first_pixel = std::exchange(bytes, bytes + crop.pixels());
      planned_.push_back(crop);
    }
  }

  const bool on_gpu = engine::Device::is_gpu();
  if (on_gpu) turn_ = 1 - turn_;
  std::uint8_t* pixels = reserve(pixels_[turn_], bytes);
  if (on_gpu && bytes > staged_.size()) staged_.reserve(bytes + bytes / 4);
  std::uint8_t* on_host = on_gpu ? staged_.data() : pixels;
  const auto crop_count = std::ssize(planned_);
#pragma omp parallel for num_threads(threads_) schedule(dynamic, 6) if (threads_ > 1 && crop_count > 32)
  for (Index i = 0; i < crop_count; ++i) {
    if (i == 0 || planned_[i] != planned_[i - 1])
      cut_crop(*faces[i / levels.size()].image, planned_[i], on_host + planned_[i].first_pixel);
  }
  if (on_gpu) device_.upload_alongside(pixels, on_host, bytes);
  cut_ = std::span(pixels, bytes);
}

Group Workspace::load() {
  auto* crops = reinterpret_cast<Crop*>(reserve(crops_, bytes_of<Crop>(std::ssize(planned_))));
  put<Crop>(crops, planned_);
  put<Fit>(fits_.data(), starts_);
  return {.faces = static_cast<int>(starts_.size()),
          .levels = static_cast<int>(planned_.size() / starts_.size()),
          .pixel_count = std::ssize(cut_),
          .pixels = cut_.data(),
          .crops = crops,
          .fits = fits_.data(),
          .map_corners = map_corners_.data(),
          .maps = maps_.data(),
          .windows = windows_.data(),
          .confidences = confidences_.data(),
          .points = points_.data(),
          .inputs = inputs_.data(),
          .equations = nullptr};
}

}  // namespace tessera::faces

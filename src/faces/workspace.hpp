#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "dpm/scratch.hpp"
#include "faces/fitter.hpp"
#include "faces/kernels/stages.hpp"

namespace tessera::faces {

/// The stages and the memory of one group of faces at a time. Without a GPU, any one thread may use it.
class Workspace {
 public:
  /// `threads` cut the crops.
  Workspace(engine::Device& device, std::unique_ptr<Stages> stages, Index max_faces, int threads);

  Stages& stages() { return *stages_; }

  /// Brings the next group's crops for `levels` to the device, where the present group may still be running. Those
  /// after the first level leave the face room to move.
  void cut(std::span<const Face> faces, std::span<const Level> levels);
  /// Makes the group that was last cut the present one.
  Group load();

  /// For what only some calls need. The contents are undefined.
  template <class T>
  T* spare(int slot, Index count) {
    return reinterpret_cast<T*>(reserve(spares_[slot], bytes_of<T>(count)));
  }

  template <class T>
  void put(T* on_device, std::span<const T> values) {
    if (engine::Device::is_gpu()) return device_.upload(on_device, values.data(), bytes_of<T>(std::ssize(values)));
    std::ranges::copy(values, on_device);
  }

  /// Waits.
  template <class T>
  void get(const T* on_device, Index count, T* values) {
    if (engine::Device::is_gpu()) return device_.download(values, on_device, bytes_of<T>(count));
    std::copy_n(on_device, count, values);
  }

 private:
  /// Only the main thread may allocate through Kokkos, so cores keep what grows in a vector.
  struct Growing {
    dpm::Scratch<std::uint8_t> on_gpu{"faces::growing"};
    std::vector<std::uint8_t> on_host;
  };

  static std::uint8_t* reserve(Growing& memory, Index bytes);

  engine::Device& device_;
  std::unique_ptr<Stages> stages_;
  int threads_;
  std::vector<Crop> planned_;
  std::vector<Fit> starts_;
  engine::Buffer<std::uint8_t> staged_{"faces::staged", engine::Memory::pinned};
  Growing pixels_[2];  ///< a GPU's groups take turns
  int turn_ = 0;
  std::span<const std::uint8_t> cut_;
  Growing crops_;
  Growing spares_[2];
  engine::Buffer<Fit> fits_{"faces::fits"};
  engine::Buffer<Node> map_corners_{"faces::map_corners"};
  engine::Buffer<float> maps_{"faces::maps"};
  engine::Buffer<float> windows_{"faces::windows"};
  engine::Buffer<float> confidences_{"faces::confidences"};
  engine::Buffer<Point> points_{"faces::points"};
  engine::Buffer<float> inputs_{"faces::inputs"};
};

}  // namespace tessera::faces

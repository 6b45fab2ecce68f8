#include "jobs/unmix/preloader.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "engine/uploader.hpp"
#include "io/file_format.hpp"

namespace tessera {
namespace {

std::vector<FileStamp> stamps_of(const Path& cube) {
  const auto files = io::cube_files(cube);
  std::vector<FileStamp> stamps(files.size());
  std::ranges::transform(files, stamps.begin(), stamp_of);
  return stamps;
}

}  // namespace

bool Preloader::start(const io::CubeRequest& request, Index max_bytes, Index max_gpu_bytes) {
  require(!load_, "a cube is preloaded before the last one was taken");
  Load load{request.path, {}, {}, {}};
  Cube cube;
  try {
    // Other formats are read under the lock that the writer of the last result needs.
    if (io::format_of(request.path) != io::FileFormat::envi) return false;
    load.stamps = stamps_of(request.path);
    auto header = request;
    header.header_only = true;
    const auto file = io::open_cube(header);
    if (!file.is_raw) return false;
    cube = file.cube;
  } catch (const Error&) {
    return false;  // Its own task will say what is wrong.
  }
  const auto& layout = cube.layout;
  const Index bytes = layout.lines * layout.line_bytes();
  if (bytes > max_bytes) return false;
  // Allocating takes longer than filling, so a smaller cube keeps the larger buffers.
  auto& [pinned, on_gpu] = slots_[filling_];
  load.lines = {pinned.reserve(std::clamp(pinned.size(), bytes, max_bytes)),
                on_gpu.reserve(bytes > max_gpu_bytes ? 0 : std::clamp(on_gpu.size(), bytes, max_gpu_bytes))};
  if (on_gpu.size() == 0) load.lines.on_gpu = nullptr;
  const Index height = std::max({cube.lines_per_read, 4 * mebibyte / layout.line_bytes(), Index{1}});
  const engine::Uploader uploader;
  for (Index first = 0; first < layout.lines; first += height) {
    const LineRange piece{first, std::min(height, layout.lines - first)};
    load.reads.push_back(readers_.post([=, read = cube.read, to = load.lines] {
      const Index offset = first * layout.line_bytes();
      read(piece, to.pinned + offset);
      if (to.on_gpu != nullptr)
        uploader.upload(to.on_gpu + offset, to.pinned + offset, piece.count * layout.line_bytes());
    }));
  }
  load_ = std::move(load);
  return true;
}

engine::Preloaded Preloader::take(const Path& path) {
  const auto load = std::exchange(load_, std::nullopt);
  if (!load) return {};
  for (const auto& read : load->reads) read.wait();
  try {
    for (const auto& read : load->reads) read.get();
    if (load->path != path || load->stamps != stamps_of(path)) return {};
  } catch (const Error&) {
    return {};  // The task reads the file itself, and reports the failure if it is still there.
  }
  filling_ = 1 - filling_;
  return load->lines;
}

}  // namespace tessera

#include "jobs/unmix/preloader.hpp"

#include <algorithm>

#include "base/error.hpp"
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

bool Preloader::start(const io::CubeRequest& request, Index most_bytes) {
  require(!load_, "a cube is preloaded before the last one was taken");
  Load load{request.path, {}, {}};
  Cube cube;
  try {
    // Other formats are read under the lock that the writer of the last result needs.
    if (io::format_of(request.path) != io::FileFormat::envi) return false;
    load.stamps = stamps_of(request.path);
    cube = io::open_cube(request).cube;
  } catch (const Error&) {
    return false;  // Its own task will say what is wrong.
  }
  const auto& layout = cube.layout;
  const Index bytes = layout.lines * layout.line_bytes();
  if (bytes > most_bytes) return false;
  // Pinning memory takes longer than reading into it, so a smaller cube keeps the larger buffer.
  auto& buffer = buffers_[filling_];
  std::byte* const lines = buffer.reserve(std::clamp(buffer.size(), bytes, most_bytes));
  const Index height = std::max({cube.lines_per_read, 4 * mebibyte / layout.line_bytes(), Index{1}});
  for (Index first = 0; first < layout.lines; first += height) {
    const LineRange piece{first, std::min(height, layout.lines - first)};
    load.reads.push_back(
        readers_.post([read = cube.read, piece, place = lines + first * layout.line_bytes()] { read(piece, place); }));
  }
  load_ = std::move(load);
  return true;
}

std::byte* Preloader::take(const Path& path) {
  const auto load = std::exchange(load_, std::nullopt);
  if (!load) return nullptr;
  for (const auto& read : load->reads) read.wait();
  try {
    for (const auto& read : load->reads) read.get();
    if (load->path != path || load->stamps != stamps_of(path)) return nullptr;
  } catch (const Error&) {
    return nullptr;  // The task reads the file itself, and reports the failure if it is still there.
  }
  return buffers_[std::exchange(filling_, 1 - filling_)].data();
}

}  // namespace tessera

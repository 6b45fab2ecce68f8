#include "engine/preloader.hpp"

#include <algorithm>

#include "engine/uploader.hpp"

namespace tessera::engine {
namespace {

/// Past this much, memory and the page cache are better spent on the present task.
constexpr Index max_preloaded_bytes = 1024 * mebibyte;

}  // namespace

Preloader::StampedFiles Preloader::stamp(const std::vector<Path>& files) {
  StampedFiles stamped;
  for (const auto& file : files) stamped.emplace_back(file, stamp_of(file));
  return stamped;
}

Workers& Preloader::readers() {
  // Half of the cores are left for the present task and for the writer.
  return readers_ ? *readers_ : readers_.emplace(std::clamp(context_.threads() / 2, 1, 8));
}

bool Preloader::start(const Cube& cube, const StampedFiles& files) {
  require(!load_, "a cube is preloaded before the last one was taken");
  const Index line_bytes = cube.layout.line_bytes();
  const Index bytes = cube.layout.lines * line_bytes;
  const Index max_bytes = std::min(max_preloaded_bytes, context_.budget().left(Pool::host) / 8);
  const Index max_gpu_bytes = Device::is_gpu() ? context_.budget().left(Pool::device) / 8 : 0;
  if (context_.team().size() > 1 || bytes > max_bytes) return false;
  Load load{files};
  // Allocating takes longer than filling, so a smaller cube keeps the larger buffers.
  auto& [pinned, on_gpu] = slots_[filling_];
  load.lines = {pinned.reserve(std::clamp(pinned.size(), bytes, max_bytes)),
                on_gpu.reserve(bytes > max_gpu_bytes ? 0 : std::clamp(on_gpu.size(), bytes, max_gpu_bytes))};
  if (on_gpu.size() == 0) load.lines.on_gpu = nullptr;
  const Index height = std::max({cube.lines_per_read, 4 * mebibyte / line_bytes, Index{1}});
  const Uploader uploader;
  for (Index first = 0; first < cube.layout.lines; first += height) {
    const LineRange piece{first, std::min(height, cube.layout.lines - first)};
    load.reads.push_back(readers().post([=, read = cube.read, to = load.lines] {
      const Index offset = first * line_bytes;
      read(piece, to.on_host + offset);
      if (to.on_gpu != nullptr) uploader.upload(to.on_gpu + offset, to.on_host + offset, piece.count * line_bytes);
    }));
  }
  load_ = std::move(load);
  return true;
}

void Preloader::warm_page_cache(std::function<std::vector<Path>()> files) {
  readers().post([files = std::move(files), rank = context_.team().rank(), ranks = context_.team().size()] {
    for (const auto& path : files()) {
      const auto file = File::open_input(path);
      const Index share = divide_up(file.size(), ranks);
      file.read_ahead(rank * share, std::min(share, max_preloaded_bytes));
    }
  });
}

Resident Preloader::take(const std::function<std::vector<Path>()>& files) {
  const auto load = std::exchange(load_, std::nullopt);
  if (!load) return {};
  for (const auto& read : load->reads) read.wait();
  try {
    for (const auto& read : load->reads) read.get();
    if (load->files != stamp(files())) return {};
  } catch (const Error&) {
    return {};  // The task reads the file itself, and reports the failure if it is still there.
  }
  filling_ = 1 - filling_;
  return load->lines;
}

void Preloader::draw_on_budget() {
  // What an earlier task with more memory left here must not starve this one.
  const auto draw = [&budget = context_.budget()](Pool pool, Index held) {
    return budget.take_up_to(pool, std::min(held, budget.left(pool) / 4));
  };
  host_lease_ = draw(Pool::host, slots_[0].pinned.size() + slots_[1].pinned.size());
  gpu_lease_ = draw(Pool::device, slots_[0].on_gpu.size() + slots_[1].on_gpu.size());
}

}  // namespace tessera::engine

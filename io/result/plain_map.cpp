#include "io/result/plain_map.hpp"

#include <numeric>

namespace tessera::io {
namespace {

Index product(std::span<const Index> extents) {
  return std::accumulate(extents.begin(), extents.end(), Index{1}, std::multiplies{});
}

}  // namespace

Index PlainMap::bytes(int axis_from_last, Index count) const {
  const std::span extents(shape);
  return product(extents.first(shape.size() - 1 - axis_from_last)) * count * product(extents.last(axis_from_last)) *
         sample_bytes;
}

void PlainMap::write(const File& file, int axis_from_last, LineRange range, const void* values) const {
  const std::span extents(shape);
  const auto axis = shape.size() - 1 - axis_from_last;
  const Index step = product(extents.last(axis_from_last)) * sample_bytes;
  const auto* run = static_cast<const std::byte*>(values);
  for (Index plane = 0; plane < product(extents.first(axis)); ++plane, run += range.count * step) {
    file.write(offset_bytes + (plane * shape[axis] + range.first) * step, std::span(run, range.count * step));
  }
}

void WriteBack::count(Index written_bytes) {
  unsent_bytes_ += written_bytes;
  if (unsent_bytes_ < step_bytes_) return;
  if (sending_.valid() && sending_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
  wait();
  unsent_bytes_ = 0;
  sending_ = std::async(std::launch::async, [this] { file_.sync(); });
}

void WriteBack::wait() {
  if (sending_.valid()) sending_.get();
}

}  // namespace tessera::io

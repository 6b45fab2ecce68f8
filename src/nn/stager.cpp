#include "nn/stager.hpp"

#include <algorithm>
#include <vector>

#include "nn/layers.hpp"

namespace tessera::nn {

void Stager::upload(engine::Device& device, std::span<const Part> parts, void* on_device) {
  constexpr Index max_pinned_bytes = 8 * mebibyte;
  constexpr Index block_bytes = mebibyte / 8;
  auto* const joined = static_cast<std::byte*>(on_device);
  std::vector<Index> starts{0};
  for (const auto part : parts) starts.push_back(starts.back() + std::ssize(part));
  const auto copy = [&](Index first, Index end, std::byte* to) {
    for (Index part = std::ranges::upper_bound(starts, first) - starts.begin() - 1; first < end; ++part) {
      const Index bytes = std::min(end, starts[part + 1]) - first;
      to = std::copy_n(parts[part].data() + (first - starts[part]), bytes, to);
      first += bytes;
    }
  };
  if (!engine::Device::is_gpu()) return copy(0, starts.back(), joined);

  for (Index first = 0; first < starts.back(); first += max_pinned_bytes) {
    const Index bytes = std::min(max_pinned_bytes, starts.back() - first);
    std::byte* const staged = at_least(pinned_, bytes).data();
#pragma omp parallel for num_threads(device.threads()) schedule(dynamic) if (bytes > mebibyte)
    for (Index at = 0; at < bytes; at += block_bytes)
      copy(first + at, first + std::min(at + block_bytes, bytes), staged + at);
    device.upload_alongside(joined + first, staged, bytes);
  }
}

}  // namespace tessera::nn

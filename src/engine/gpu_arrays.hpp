#pragma once

#include <cstddef>
#include <memory>

#include "base/lines.hpp"

// Arrays on a GPU that a host program gives or takes. Any thread may call these, since they do not use Kokkos. A CPU
// build refuses them.
namespace tessera::engine {

/// The card that this thread works on.
int current_card();

/// It may outlive every context.
std::shared_ptr<std::byte[]> allocate_on_card(int card, Index bytes);

/// Copies `rows` runs of `bytes` that lie the given pitches apart, from and to any memory, and waits for that.
void copy_rows(void* to, Index to_pitch, const void* from, Index from_pitch, Index bytes, Index rows);

/// A `WriteLines` that holds one of these takes its values from the GPU's memory too, so they need no download.
struct WriterOnGpu {
  WriteLines write;

  std::shared_future<void> operator()(LineRange lines, const float* values) const { return write(lines, values); }
};

}  // namespace tessera::engine

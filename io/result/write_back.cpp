#include "io/result/write_back.hpp"

#include <algorithm>

namespace tessera::io {

void WriteBack::count(Index written_bytes) {
  unsent_bytes_ += written_bytes;
  all_bytes_ += written_bytes;
  // The first steps are shorter, so that a small file is mostly sent too.
  if (unsent_bytes_ < std::min(step_bytes_, std::max(4 * mebibyte, all_bytes_ / 8))) return;
  if (sending_.valid() && sending_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
  wait();
  unsent_bytes_ = 0;
  sending_ = std::async(std::launch::async, [this] { file_.sync(); });
}

void WriteBack::wait() {
  if (sending_.valid()) sending_.get();
}

}  // namespace tessera::io

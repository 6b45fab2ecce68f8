#include "io/result/write_back.hpp"

namespace tessera::io {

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

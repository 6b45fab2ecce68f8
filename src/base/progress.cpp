#include "base/progress.hpp"

#include <algorithm>
#include <utility>

#include "base/pulse.hpp"

namespace tessera {

void Progress::begin(std::string label, Index steps) {
  note_progress();
  label_ = std::move(label);
  steps_ = steps;
  done_ = 0;
  since_begin_ = {};
}

void Progress::advance(Index steps) {
  constexpr double min_seconds_apart = 0.1;
  note_progress();
  throw_if_overdue();
  done_ += steps;
  if (!show_ || done_ <= 0 || since_shown_.seconds() < min_seconds_apart) return;
  since_shown_ = {};
  const double share = std::min(1.0, static_cast<double>(done_) / static_cast<double>(std::max<Index>(steps_, 1)));
  const State state{label_, share, since_begin_.seconds() * (1 - share) / share};
  show_(&state);
  is_visible_ = true;
}

void Progress::clear() {
  if (std::exchange(is_visible_, false)) show_(nullptr);
}

}  // namespace tessera

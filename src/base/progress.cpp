#include "base/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/pulse.hpp"

namespace tessera {
namespace {
constexpr double seconds_between_bars = 0.1;
constexpr double seconds_between_log_lines = 10;
constexpr int bar_width = 30;
}  // namespace

Progress::Progress(bool shown) : shown_(shown), on_terminal_(::isatty(STDERR_FILENO) != 0) {}

void Progress::begin(std::string label, Index steps) {
  note_progress();
  label_ = std::move(label);
  steps_ = steps;
  done_ = 0;
  since_begin_ = {};
}

void Progress::advance(Index steps) {
  note_progress();
  throw_if_overdue();
  done_ += steps;
  if (!shown_ || done_ <= 0) return;
  if (since_shown_.seconds() < (on_terminal_ ? seconds_between_bars : seconds_between_log_lines)) return;
  since_shown_ = {};
  const double share = std::min(1.0, static_cast<double>(done_) / static_cast<double>(std::max<Index>(steps_, 1)));
  const auto figures =
      fmt::format("{:3.0f}%, {:.0f} s left", 100 * share, since_begin_.seconds() * (1 - share) / share);
  const std::string bar(static_cast<int>(share * bar_width), '#');
  const auto line = on_terminal_ ? fmt::format("\r\033[K{:<12} [{:<{}}] {}", label_, bar, bar_width, figures)
                                 : fmt::format("{}: {}\n", label_, figures);
  std::fputs(line.c_str(), stderr);
  bar_visible_ = on_terminal_;
}

void Progress::clear() {
  if (bar_visible_) std::fputs("\r\033[K", stderr);
  bar_visible_ = false;
}

}  // namespace tessera

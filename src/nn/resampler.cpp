#include "nn/resampler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace tessera::nn {
namespace {

/// Times are printed with few digits, so one this near a sample is that sample's.
double time_tolerance(double step) { return step / 100; }

}  // namespace

Resampler::Resampler(double step)
    : step_(step), parts_(std::max<Index>(1, static_cast<Index>(std::ceil(1 / (step * samples_per_second) - 0.05)))) {}

void Resampler::add(std::span<const double> times, std::span<const float> accelerations, std::span<const Label> labels,
                    bool is_last) {
  const auto renew = [](auto& kept, Index used, const auto& added) {
    kept.erase(kept.begin(), kept.begin() + std::min(used, std::ssize(kept)));
    kept.insert(kept.end(), added.begin(), added.end());
  };
  renew(times_, before_, times);
  renew(accelerations_, before_ * axes, accelerations);
  renew(labels_, before_, labels);
  before_ = 0;
  const double end = is_last ? times_.back() + step_ + time_tolerance(step_) : times_.back() - step_;
  const double samples = std::floor(end * samples_per_second);
  if (samples > max_samples) {
    throw InputError(fmt::format("spans {:.3g} days, over the limit of {:.1f}; split it, or check its times",
                                 times_.back() / 86400, max_samples / samples_per_second / 86400));
  }
  ready_ = std::max(ready_, static_cast<Index>(samples));
}

void Resampler::add_part(double time, Recording& recording) {
  const double tolerance = time_tolerance(step_);
  // Loggers jitter, and drop the odd sample.
  const double max_step = std::max(2.5 * step_, 0.05);
  const Index last = std::ssize(times_) - 1;
  while (before_ < last && times_[before_ + 1] <= time + tolerance) ++before_;
  const bool is_between = time > times_[before_] + tolerance && before_ < last;
  const Index after = is_between ? before_ + 1 : before_;
  const double span = times_[after] - times_[before_];
  const double along = !is_between ? 0 : span > max_step ? NAN : (time - times_[before_]) / span;
  const auto sums = std::span(recording.signal).last(axes);
  for (Index axis = 0; axis < axes; ++axis) {
    const double first = accelerations_[before_ * axes + axis];
    const double value = first + along * (accelerations_[after * axes + axis] - first);
    sums[axis] += static_cast<float>(value / static_cast<double>(parts_));
  }
  if (!labels_.empty())
    recording.labels.push_back(std::isnan(along) ? background : labels_[along > 0.5 ? after : before_]);
}

void Resampler::extend(Recording& recording, Index count) {
  recording.labels_per_sample = parts_;
  for (const Index end = std::min(ready_, next_ + count - recording.samples()); next_ < end; ++next_) {
    recording.signal.insert(recording.signal.end(), axes, 0);
    for (Index part = 0; part < parts_; ++part)
      add_part(static_cast<double>(next_ * parts_ + part) / (samples_per_second * static_cast<double>(parts_)),
               recording);
  }
}

}  // namespace tessera::nn

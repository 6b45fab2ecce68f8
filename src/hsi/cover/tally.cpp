#include "hsi/cover/tally.hpp"

#include <cmath>

#include "hsi/regions/ground.hpp"

namespace tessera::hsi {

WriteLines CoverTally::before(WriteLines write) {
  return [this, write = std::move(write)](LineRange lines, const float* planes) {
    auto written = write(lines, planes);
    for (Index line = 0; line < lines.count; ++line) {
      const auto add_up = [&](Index plane, const auto& term) {
        const float* values = planes + (plane * lines.count + line) * samples_;
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (Index sample = 0; sample < samples_; ++sample)
          sum += std::isnan(values[sample]) ? 0.0F : term(values[sample]);
        return sum;
      };
      const double middle = static_cast<double>(lines.first + line) + 0.5;
      const double cell_m2 =
          place_ ? cell_area_m2(*place_, place_->from(static_cast<double>(samples_) / 2, middle).transform[3]) : NAN;
      for (Index fraction = 0; fraction < fractions_; ++fraction) {
        const double sum = add_up(fraction, std::identity());
        sums_[fraction] += sum;
        sums_[fractions_ + fraction] += sum * cell_m2;
      }
      sums_[2 * fractions_] += add_up(fractions_, [](float residual) { return residual * residual; });
      sums_.back() += add_up(0, [](float /*fraction*/) { return 1.0F; });
    }
    return written;
  };
}

double CoverTally::mean(Index fraction) const { return static_cast<float>(sums_[fraction] / sums_.back()); }
double CoverTally::area_m2(Index fraction) const { return static_cast<float>(sums_[fractions_ + fraction]); }
double CoverTally::rms_residual() const { return static_cast<float>(std::sqrt(sums_[2 * fractions_] / sums_.back())); }

}  // namespace tessera::hsi

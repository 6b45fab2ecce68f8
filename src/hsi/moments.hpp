#pragma once

#include "hsi/kernels/integer_gram.hpp"
#include "hsi/scene.hpp"

namespace tessera::hsi {

/// Adds up the mean and covariance of the pixels that a scene lets through.
class MomentMeter {
 public:
  /// Collective; one pass. `centre` is near each band's mean, in stored units, or 0 for a cube of small integers.
  Moments accumulate(Scene& scene, const std::vector<Index>& bands, const std::vector<double>& centre);
  /// Likewise, of the differences between each pixel and the next in its line.
  Moments accumulate_differences(Scene& scene, const std::vector<Index>& bands);
  [[nodiscard]] Index reduced_bytes() const { return reduced_bytes_; }

 private:
  enum class Of { pixels, differences };
  /// Adds to the (part, row, row) sums of products.
  using AddProducts = std::function<void(const StoredPixels&, double* parts)>;
  /// Gives `add` runs of at most `max_pixels`.
  Moments add_up(Scene& scene, Of of, const std::vector<Index>& bands, const std::vector<double>& centre,
                 Index max_pixels, const AddProducts& add);

  IntegerGram integer_gram_;
  engine::Buffer<double> parts_{"hsi::gram_parts"};
  engine::Buffer<std::int64_t> limbs_{"hsi::exact_moments"};
  engine::Buffer<double> totals_{"hsi::rounded_moments"};
  Index reduced_bytes_ = 0;
};

}  // namespace tessera::hsi

#pragma once

#include <vector>

#include "faces/fitter.hpp"

// Plain and slow, in doubles, from the definitions.
namespace tessera::faces::reference {

/// For a face that is small enough to be registered straight from its image.
class Hog {
 public:
  Hog(const GreyImage& image, const Frame& frame, const Registration& registration);

  [[nodiscard]] std::vector<double> patch(Node node) const;

 private:
  [[nodiscard]] std::vector<double> block(int y, int x) const;

  int nodes_;
  std::vector<double> cells_;  ///< (y, x, bin)
};

/// The window about `point`, in the frame, of the responses of `expert`, divided by its sum.
std::vector<double> window(const Hog& hog, const Registration& registration, std::span<const float> expert,
                           Point point);

}  // namespace tessera::faces::reference

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hsi/products/background.hpp"
#include "hsi/products/projector.hpp"

namespace tessera::hsi {

/// The leading components of a background, on its bands.
struct Components {
  std::vector<double> eigenvalues;  ///< all of them, falling
  Matrix basis;                     ///< (component, band): a component is its row times the pixel less the mean
  Matrix loadings;                  ///< likewise: a pixel is the mean plus each component times its row
  std::vector<std::string> warnings{};

  /// The components, and if it `denoises` the bands that they add up to.
  [[nodiscard]] FilterBank filters(const Background& background, bool denoises) const;
};

/// Collective. With no `count`, those whose variance is at least twice the noise's.
Components principal_components(Team& team, const Background& background, std::optional<Index> count);

/// Collective. The minimum noise fraction transform, whose components have noise of variance 1. It drops the bands
/// that the noise has no variance of its own in. With no `count`, those whose signal is at least as strong.
Components minimum_noise_fractions(Team& team, Background& background, std::optional<Index> count);

/// Collective. Half the covariance of the differences between each pixel and its right-hand neighbour; one pass.
Matrix noise_from_neighbours(Scene& scene, const std::vector<Index>& bands);

/// Collective. Gives the background the diagonal noise covariance that a regression of each band on the others leaves,
/// and drops the bands of which it leaves nothing.
void set_noise_by_regression(Team& team, Background& background);

}  // namespace tessera::hsi

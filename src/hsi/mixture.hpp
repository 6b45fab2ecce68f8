#pragma once

#include <string>
#include <vector>

#include "hsi/kernels/solve.hpp"
#include "hsi/kernels/stored_product.hpp"
#include "hsi/scene.hpp"

namespace tessera::hsi {

/// The solver's workspace grows with the square of this, and must fit in a Kokkos team's scratch memory.
constexpr Index max_endmembers = 1024;

enum class Constraint { fcls, nnls, ucls, scaled };

/// Unmixes chunks with one set of endmembers.
class MixtureSolver {
 public:
  /// `spectra` is (endmember, band); a chunk's values are `scale` times its units. Under `fcls`, the centre is
  /// the spectra's mean, or else `origin`, in their units.
  void prepare(Scene& scene, const Matrix& spectra, Constraint constraint, double scale,
               std::span<const double> origin = {});

  /// What must be subtracted from the chunks' bands, in their units.
  [[nodiscard]] const std::vector<double>& centre() const { return centre_; }

  /// Writes each endmember's abundance, then the residual, and under `scaled` the sum. Queued.
  void solve(Scene& scene, const Chunk& chunk, const Maps& maps);
  /// The same for a few (pixel, band) `pixels` on the host, in a chunk's units and with the centre still in them.
  void solve(Scene& scene, const Matrix& pixels, const Maps& maps);
  /// The same for a tile, on the bands that the scene has selected.
  void solve(Scene& scene, const StoredPixels& tile, const Maps& maps);

 private:
  void finish(engine::Device& device, const Chunk& chunk, std::span<const double> products, const Maps& maps);

  MixingModel model_{};
  bool constrained_ = true;
  bool scaled_ = false;
  std::vector<double> centre_;
  StoredProduct stored_product_;
  Matrix weights_;
  /// Whether `stored_product_` has the weights, and `device_weights_`. Each is given them on first use.
  bool has_stored_weights_ = false;
  bool has_device_weights_ = false;
  std::vector<float> guess_;
  engine::Buffer<double> device_weights_{"hsi::mixture_weights"};
  engine::Buffer<double> table_{"hsi::mixture_table"};
  engine::Buffer<double> products_{"hsi::mixture_products"};
};

/// Refuses spectra that would give wild abundances under `constraint`, and returns warnings about doubtful ones.
/// `typical_length` is the RMS length of the cube's pixels. Messages do not name the file.
std::vector<std::string> check_endmembers(const Matrix& spectra, Constraint constraint, double typical_length);

}  // namespace tessera::hsi

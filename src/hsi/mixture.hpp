#pragma once

#include <string>
#include <vector>

#include "hsi/kernels/solve.hpp"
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

 private:
  MixingModel model_{};
  bool constrained_ = true;
  bool scaled_ = false;
  std::vector<double> centre_;
  engine::Buffer<double> weights_{"hsi::mixture_weights"};
  engine::Buffer<double> table_{"hsi::mixture_table"};
  engine::Buffer<double> products_{"hsi::mixture_products"};
};

/// Refuses spectra that would give wild abundances under `constraint`, and returns warnings about doubtful ones.
/// `typical_length` is the RMS length of the cube's pixels. Messages do not name the file.
std::vector<std::string> check_endmembers(const Matrix& spectra, Constraint constraint, double typical_length);

}  // namespace tessera::hsi

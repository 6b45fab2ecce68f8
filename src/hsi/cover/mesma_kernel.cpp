#include "hsi/cover/mesma_kernel.hpp"

#include <cmath>

#include "engine/exec.hpp"

namespace tessera::hsi {
namespace portable_mesma {

using Real = double;
constexpr int lanes = 1;
/// A core shares a row of the factors among several pixels. A GPU's thread hides the latency of its loads.
constexpr int vectors = engine::on_host ? 4 : 1;
constexpr int spectra_at_once = engine::on_host ? 1 : 4;

TESSERA_PORTABLE Real load(const double* from) { return *from; }
TESSERA_PORTABLE void store_where(bool holds, Real value, double* to) { *to = holds ? value : *to; }
TESSERA_PORTABLE Real splat(double value) { return value; }
TESSERA_PORTABLE Real less_product(Real c, Real a, Real b) { return c - a * b; }
TESSERA_PORTABLE Real lesser_of(Real a, Real b) { return a < b ? a : b; }
TESSERA_PORTABLE Real greater_of(Real a, Real b) { return a > b ? a : b; }
TESSERA_PORTABLE bool both(bool a, bool b) { return a && b; }
TESSERA_PORTABLE bool any(bool holds) { return holds; }

struct SearchArrays {
  engine::View<const LibraryEntry*> entries;
  engine::View<const double**> gram;
  engine::View<const double**> products;
  engine::View<const double*> used;
  engine::View<const double*> squares;
  engine::View<float**> maps;
};

#include "hsi/cover/model_search.inl"

}  // namespace portable_mesma

void choose_models(engine::Device& device, const MesmaRules& rules, const MesmaTables& tables, const Chunk& chunk,
                   const Maps& maps) {
  const engine::TwinRegion region(device, "cover::mesma");
  if (engine::runs_simd_twin(device)) return simd::choose_models(rules, tables, chunk, maps, device.threads());
  using engine::View;
  using portable_mesma::ModelSearch;
  const Index pixels = chunk.pixels;
  const portable_mesma::SearchArrays arrays{
      engine::view_of(tables.entries),
      View<const double**>(tables.gram.data(), tables.gram.size() / rules.spectra, rules.spectra),
      View<const double**>(tables.products.data(), rules.spectra, chunk.stride),
      View<const double*>(chunk.used(), pixels),
      View<const double*>(chunk.squared_lengths(), pixels),
      View<float**>(maps.values, 2 * rules.classes + 2, maps.stride)};
  Kokkos::parallel_for(
      "cover::choose_models", engine::Range(engine::exec_of(device), 0, divide_up(pixels, ModelSearch::pixels)),
      KOKKOS_LAMBDA(Index block) {
        const Index first = block * ModelSearch::pixels;
        const Index left = pixels - first;
        ModelSearch(rules, arrays, first, left < ModelSearch::pixels ? static_cast<int>(left) : ModelSearch::pixels)
            .run();
      });
}

}  // namespace tessera::hsi

#include "hsi/cover/monte_carlo.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "hsi/cover/draw_kernels.hpp"

namespace tessera::hsi {

Draws::Draws(const Library& library, const DrawSettings& settings, Index seed) {
  constexpr Index default_spectra = 30;
  const Index classes = library.class_count();
  const Index share = std::max<Index>(1, settings.spectra.value_or(default_spectra) / classes);
  for (Index number = 0; number < classes; ++number) {
    const Index spectra = library.start_of(number + 1) - library.start_of(number);
    // Halves of a sample vary about as much as new samples would, and larger parts less.
    class_starts.push_back(size() + std::min(share, settings.spectra ? spectra : std::max<Index>(1, spectra / 2)));
  }
  for (Index draw = 0; draw < settings.draws; ++draw) {
    Random random(seed, Purpose::cover_draw, draw);
    auto order = first_indices(library.spectra.rows());
    for (Index number = 0; number < classes; ++number) {
      const Index first = library.start_of(number);
      const Index end = first + class_starts[number + 1] - class_starts[number];
      for (Index place = first; place < end; ++place)
        std::swap(order[place], order[place + random.below(library.start_of(number + 1) - place)]);
      std::sort(order.begin() + first, order.begin() + end);
      members.insert(members.end(), order.begin() + first, order.begin() + end);
    }
  }
}

void MonteCarloCover::prepare(Scene& scene, const Library& library, const Draws& draws) {
  auto unit = library;
  normalise_rows(unit.spectra);
  // One origin among the spectra serves all draws, so that a chunk is centred once.
  const auto means = unit.class_means();
  std::vector<double> centre(means.columns());
  for (Index number = 0; number < means.rows(); ++number) {
    for (Index band = 0; band < means.columns(); ++band)
      centre[band] += means(number, band) / static_cast<double>(means.rows());
  }
  scene.device.wait("cover: the last task's kernels may still use the tables");
  solvers_.resize(draws.members.size() / draws.size());
  std::span members(draws.members);
  for (auto& solver : solvers_) {
    solver.prepare(scene, unit.spectra.select_rows(members.first(draws.size())), Constraint::fcls, 1, centre);
    members = members.subspan(draws.size());
  }
  centre_.upload(scene.device, centre);
  class_starts_.upload(scene.device, draws.class_starts);
  lengths_.reserve(scene.chunk_stride());
  solved_.reserve((draws.size() + 1) * scene.chunk_stride());
  moments_.reserve((2 * library.class_count() + 1) * scene.chunk_stride());
}

void MonteCarloCover::solve(Scene& scene, const Chunk& chunk, const Maps& maps) {
  to_unit_length(scene.device, chunk, centre_.span(), scene.cube().scale, lengths_.span());
  const DrawSums sums{class_starts_.span(), lengths_.span(), solved_.span(), moments_.span()};
  for (Index draw = 0; draw < std::ssize(solvers_); ++draw) {
    solvers_[draw].solve(scene, chunk, {solved_.data(), chunk.stride});
    add_draw(scene.device, chunk, sums, draw, std::ssize(solvers_), maps);
  }
}

}  // namespace tessera::hsi

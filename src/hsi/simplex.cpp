#include "hsi/simplex.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"

namespace tessera::hsi {
namespace {

/// A volume must grow by this share to count as greater; the coordinates are in single precision.
constexpr double min_growth = 1e-5;

/// An orthonormal basis that grows a vector at a time.
class Basis {
 public:
  /// Leaves the unit vector along the part of `vector` that is orthogonal to the basis, or zero if there is none.
  /// Returns that part's length.
  double orthonormalise(std::span<double> vector) const {
    // Gram and Schmidt's method needs a second round to be orthogonal to working precision.
    for (int round = 0; round < 2; ++round) {
      for (const auto& axis : axes_) {
        const double along = dot(axis, vector);
        for (std::size_t i = 0; i < vector.size(); ++i) vector[i] -= along * axis[i];
      }
    }
    const double length = std::sqrt(dot(vector, vector));
    for (double& value : vector) value = length > 0 ? value / length : 0;
    return length;
  }

  double add(std::span<const double> vector) {
    std::vector axis(vector.begin(), vector.end());
    const double length = orthonormalise(axis);
    axes_.push_back(std::move(axis));
    return length;
  }

  /// An orthonormal basis, as rows, of what is orthogonal to this one.
  [[nodiscard]] Matrix complement(Index dimensions) const {
    auto whole = *this;
    Matrix rest(dimensions - std::ssize(axes_), dimensions);
    for (Index row = 0; row < rest.rows(); ++row) {
      Random random(0, Purpose::vca_direction, row);
      for (double& value : rest.row(row)) value = random.normal();
      whole.add(rest.row(row));
      std::ranges::copy(whole.axes_.back(), rest.row(row).begin());
    }
    return rest;
  }

 private:
  std::vector<std::vector<double>> axes_;
};

void set_corner(Simplex& simplex, Index corner, const Extremes& found, Index which) {
  simplex.pixels[corner] = found.pixels[which];
  std::ranges::copy(found.coordinates.row(which), simplex.coordinates.row(corner).begin());
}

}  // namespace

std::vector<Simplex> search_by_vca(Scene& scene, ProjectedPixels& pixels, const Subspace& subspace, Index restarts,
                                   Index seed) {
  const Index count = subspace.reconstruction.rows();
  const Index last = count - 1;
  // The mean-removed branch's last coordinate is stored as 1, and stands for the greatest length.
  const double last_unit = subspace.projective || count == 1 ? 1 : pixels.greatest_length();
  std::vector<Simplex> found(restarts, {std::vector<Index>(count), Matrix(count, count)});
  std::vector<Basis> spanned(restarts);
  auto& progress = scene.progress();
  progress.begin("endmembers", count);

  for (Index step = 0; step < count; ++step) {
    scene.team.poll_stop();
    Matrix directions(restarts, count);
    for (Index r = 0; r < restarts; ++r) {
      Random random(seed, Purpose::vca_direction, r * max_endmembers + step);
      for (double& value : directions.row(r)) value = random.normal();
      // The method starts as if the last axis had been found already.
      if (step == 0 && count > 1) directions(r, last) = 0;
      spanned[r].orthonormalise(directions.row(r));
      directions(r, last) *= last_unit;
    }
    auto chosen = pixels.extremes(directions);
    for (Index r = 0; r < restarts; ++r) {
      set_corner(found[r], step, chosen, r);
      chosen.coordinates(r, last) *= last_unit;
      spanned[r].add(chosen.coordinates.row(r));
    }
    progress.advance();
  }
  return found;
}

Simplex search_by_atgp(Scene& scene, ProjectedPixels& pixels, Index count) {
  Simplex found{std::vector<Index>(count), Matrix(count, count)};
  Basis spanned;
  for (Index step = 0; step < count; ++step) {
    scene.team.poll_stop();
    set_corner(found, step, pixels.farthest(spanned.complement(count)), 0);
    spanned.add(found.coordinates.row(step));
  }
  return found;
}

Simplex grow_by_nfindr(Scene& scene, ProjectedPixels& pixels, Simplex simplex) {
  const Index count = simplex.coordinates.rows();
  for (Index corner = 0, unchanged = 0; unchanged < count; corner = (corner + 1) % count, ++unchanged) {
    scene.team.poll_stop();
    Basis face;
    for (Index other = 0; other < count; ++other) {
      if (other != corner) face.add(simplex.coordinates.row(other));
    }
    // The volume is that of the face times the corner's height above it.
    const auto normal = face.complement(count);
    const auto found = pixels.extremes(normal);
    const auto height_of = [&](std::span<const double> point) { return std::abs(dot(normal.row(0), point)); };
    if (height_of(found.coordinates.row(0)) <= (1 + min_growth) * height_of(simplex.coordinates.row(corner)) + 1e-12)
      continue;
    set_corner(simplex, corner, found, 0);
    unchanged = 0;
  }
  return simplex;
}

const Simplex& largest_of(const std::vector<Simplex>& simplices) {
  const Simplex* largest = &simplices.front();
  double greatest = -HUGE_VAL;
  for (const auto& simplex : simplices) {
    Basis spanned;
    double log_volume = 0;
    for (Index corner = 0; corner < simplex.coordinates.rows(); ++corner)
      log_volume += std::log(spanned.add(simplex.coordinates.row(corner)));
    if (log_volume <= greatest + min_growth) continue;
    greatest = log_volume;
    largest = &simplex;
  }
  return *largest;
}

}  // namespace tessera::hsi

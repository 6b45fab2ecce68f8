// The body of `solve_nonnegative`. Its Kokkos kernel and each target of its Highway twin include it in a namespace of
// their own, with a `Lanes` type that works on several endmembers at once: a warp, or a vector register.
//   for_packs(n, f)   calls f(offset) for each pack of n values
//   for_each(n, f)    calls f(i) for each of n values
//   once(f)           calls f() in one lane
//   greatest(n, f)    the index of the greatest positive value in the packs f(offset), the lowest among equals, or -1
//   load, store, splat, less_product(c, a, b) = c - a * b, where_greater(a, b, x) = a > b ? x : 0

/// Lawson and Hanson's active-set method on the Gram matrix G, with sum-to-one as an exact constraint.
///
/// Let L be the Cholesky factor of G on the members (the endmembers in use, in their order of entry). Row k of
/// `factor_` holds column k of L, continued over all endmembers, and beside it row k of the inverse of L. So one
/// update gives both the new gradient and the new solution, with no triangular solve. A member leaves by cutting the
/// factor back and entering the later ones again, so rounding errors do not pile up.
template <class Lanes>
class ActiveSet {
 public:
  TESSERA_PORTABLE ActiveSet(const Lanes& lanes, const MixingModel& model, double* workspace)
      : lanes_(lanes),
        model_(model),
        width_(model.width),
        products_(workspace),
        from_pixel_(products_ + width_),
        from_ones_(from_pixel_ + 2 * width_),
        unexplained_(from_ones_ + 2 * width_),
        pixel_steps_(unexplained_ + width_),
        ones_steps_(pixel_steps_ + width_),
        feasible_(ones_steps_ + width_),
        members_(reinterpret_cast<int*>(feasible_ + width_)),
        factor_(feasible_ + 2 * width_) {}

  /// `product(e)` gives the pixel's product with an endmember, and `plane(p)` its place in a map.
  template <class Product, class Plane>
  TESSERA_PORTABLE void unmix(bool is_used, double squared_length, const Product& product, const Plane& plane) {
    const int endmembers = model_.endmembers;
    if (!is_used) {
      lanes_.for_each(endmembers + 1, [&](int p) { plane(p) = NAN; });
      return;
    }
    lanes_.for_each(width_, [&](int e) { products_[e] = e < endmembers ? product(e) : 0; });
    const double square = squared_length / (model_.scale * model_.scale);
    solve(square);

    const float residual = model_.residual(square, sums_);
    lanes_.for_each(endmembers + 1, [&](int p) { plane(p) = p < endmembers ? 0 : residual; });
    lanes_.for_each(size_, [&](int k) { plane(members_[k]) = static_cast<float>(feasible_[k]); });
  }

 private:
  TESSERA_PORTABLE void solve(double square) {
    cut_back(0);
    if (model_.sum_to_one) enter(nearest_endmember(square));
    accept_solution();
    for (int step = 0; step < MixingModel::steps_per_endmember * model_.endmembers; ++step) {
      const int entering = entering_endmember(MixingModel::min_gain * (square + model_.lift));
      if (entering < 0) return;
      enter(entering);
      for (int leaving = first_blocking_member(); leaving >= 0; leaving = first_blocking_member()) leave(leaving);
      accept_solution();
    }
  }

  /// In the first half, the downhill gradient; in the second, minus the best solution on the members.
  [[nodiscard]] TESSERA_PORTABLE auto state(int offset, double multiplier) const {
    return Lanes::less_product(Lanes::load(from_pixel_ + offset), Lanes::splat(multiplier),
                               Lanes::load(from_ones_ + offset));
  }

  [[nodiscard]] TESSERA_PORTABLE int nearest_endmember(double square) const {
    const int nearest = lanes_.greatest(width_, [&](int offset) {
      const auto diagonal = Lanes::load(model_.diagonal() + offset);
      const auto distance =
          Lanes::less_product(diagonal + Lanes::splat(square), Lanes::splat(2), Lanes::load(products_ + offset));
      return Lanes::where_greater(diagonal, Lanes::splat(0), Lanes::splat(1) / distance);
    });
    return nearest < 0 ? 0 : nearest;
  }

  /// Choosing by the fall in misfit, not by the gradient, makes fewer endmembers enter only to leave again.
  [[nodiscard]] TESSERA_PORTABLE int entering_endmember(double min_gain) const {
    const double lagrange = model_.multiplier(sums_);
    return lanes_.greatest(width_, [&](int offset) {
      const auto gradient = state(offset, lagrange);
      const auto unexplained = Lanes::load(unexplained_ + offset);
      const auto floor = Lanes::splat(MixingModel::min_unexplained) * Lanes::load(model_.diagonal() + offset);
      const auto gain = Lanes::where_greater(gradient, Lanes::splat(0), gradient * gradient) / unexplained;
      return Lanes::where_greater(unexplained, floor, gain - Lanes::splat(min_gain));
    });
  }

  /// The member that first reaches zero on the way from the last feasible point to the members' best solution.
  [[nodiscard]] TESSERA_PORTABLE int first_blocking_member() const {
    const double lagrange = model_.multiplier(sums_);
    return lanes_.greatest(padded(size_), [&](int offset) {
      const auto overshoot = state(width_ + offset, lagrange);
      return Lanes::where_greater(overshoot, Lanes::splat(0),
                                  overshoot / (Lanes::load(feasible_ + offset) + overshoot));
    });
  }

  TESSERA_PORTABLE void accept_solution() {
    const double lagrange = model_.multiplier(sums_);
    lanes_.for_packs(width_, [&](int offset) {
      Lanes::store(Lanes::splat(0) - state(width_ + offset, lagrange), feasible_ + offset);
    });
  }

  TESSERA_PORTABLE void enter(int endmember) {
    const int k = size_;
    const double scale = 1 / std::sqrt(unexplained_[endmember]);
    const double pixel_step = from_pixel_[endmember] * scale;
    const double ones_step = from_ones_[endmember] * scale;
    const double* const gram = model_.gram_row(endmember);
    const double* const unit = model_.unit_vector(k);
    const int width = width_;
    double* const factor = factor_;
    lanes_.for_packs(width + padded(k + 1), [&](int offset) {
      auto sum = Lanes::load(offset < width ? gram + offset : unit + (offset - width));
      for (int i = first_row_at(offset); i < k; ++i) {
        const double* earlier = factor + i * 2 * width;
        sum = Lanes::less_product(sum, Lanes::splat(earlier[endmember]), Lanes::load(earlier + offset));
      }
      const auto row = sum * Lanes::splat(scale);
      Lanes::store(row, factor + k * 2 * width + offset);
      subtract(from_pixel_ + offset, row, Lanes::splat(pixel_step));
      subtract(from_ones_ + offset, row, Lanes::splat(ones_step));
      if (offset < width) subtract(unexplained_ + offset, row, row);
    });
    lanes_.once([&] {
      members_[k] = endmember;
      pixel_steps_[k] = pixel_step;
      ones_steps_[k] = ones_step;
    });
    sums_.add(pixel_step, ones_step);
    ++size_;
  }

  /// Moves the feasible point until the member at `position` is zero, and drops that member.
  TESSERA_PORTABLE void leave(int position) {
    const double lagrange = model_.multiplier(sums_);
    const double* const from_pixel = from_pixel_ + width_;
    const double* const from_ones = from_ones_ + width_;
    const double way = feasible_[position] + from_pixel[position] - lagrange * from_ones[position];
    const double share = way > 0 ? feasible_[position] / way : 0;
    const int size = size_;
    lanes_.once([&] {
      for (int k = 0; k < size; ++k) {
        const double moved = feasible_[k] + share * (lagrange * from_ones[k] - from_pixel[k] - feasible_[k]);
        if (k != position) feasible_[k > position ? k - 1 : k] = moved > 0 ? moved : 0;
      }
      feasible_[size - 1] = 0;
    });
    cut_back(position);
    for (int k = position + 1; k < size; ++k) enter(members_[k]);
  }

  /// Keeps the first `size` members.
  TESSERA_PORTABLE void cut_back(int size) {
    lanes_.for_packs(2 * width_, [&](int offset) {
      const bool gradient = offset < width_;
      auto from_pixel = gradient ? Lanes::load(products_ + offset) : Lanes::splat(0);
      auto from_ones = gradient ? Lanes::load(model_.ones() + offset) : Lanes::splat(0);
      auto unexplained = gradient ? Lanes::load(model_.diagonal() + offset) : Lanes::splat(0);
      for (int i = first_row_at(offset); i < size; ++i) {
        const auto row = Lanes::load(factor_ + i * 2 * width_ + offset);
        from_pixel = Lanes::less_product(from_pixel, row, Lanes::splat(pixel_steps_[i]));
        from_ones = Lanes::less_product(from_ones, row, Lanes::splat(ones_steps_[i]));
        unexplained = Lanes::less_product(unexplained, row, row);
      }
      Lanes::store(from_pixel, from_pixel_ + offset);
      Lanes::store(from_ones, from_ones_ + offset);
      if (gradient) Lanes::store(unexplained, unexplained_ + offset);
    });
    sums_ = {};
    for (int i = 0; i < size; ++i) sums_.add(pixel_steps_[i], ones_steps_[i]);
    size_ = size;
  }

  /// The inverse is triangular: earlier rows are zero at `offset`, and are not stored there.
  [[nodiscard]] TESSERA_PORTABLE int first_row_at(int offset) const {
    return offset < width_ ? 0 : (offset - width_) & -MixingModel::padding;
  }

  static TESSERA_PORTABLE int padded(int count) { return (count + MixingModel::padding - 1) & -MixingModel::padding; }

  template <class Pack>
  static TESSERA_PORTABLE void subtract(double* from, Pack a, Pack b) {
    Lanes::store(Lanes::less_product(Lanes::load(from), a, b), from);
  }

  const Lanes lanes_;
  const MixingModel model_;
  const int width_;
  double* const products_;     ///< b: each endmember's product with the pixel
  double* const from_pixel_;   ///< b - G x, then -x, where x solves G x = b on the members
  double* const from_ones_;    ///< the same with ones for b
  double* const unexplained_;  ///< each endmember's squared distance from the members' span
  double* const pixel_steps_;  ///< inverse(L) b
  double* const ones_steps_;   ///< inverse(L) 1
  double* const feasible_;     ///< the members' abundances at the last feasible point
  int* const members_;
  double* const factor_;
  int size_ = 0;
  StepSums sums_;
};

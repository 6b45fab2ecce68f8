// The body of `choose_models`. Its Kokkos kernel and each target of its Highway twin include it in a namespace of their
// own, after `Real`, which holds a pixel in each of its `lanes`, and the functions on it.
//
// The models form a tree, in which a child adds a spectrum of a later class. A child's LDL' factors are its parent's
// and one more row, which the Gram matrix gives for all pixels at once. A pixel then needs one multiply-add for each of
// the parent's spectra to tell whether the child beats its best so far, and only such a child gets its fractions worked
// out.

class ModelSearch {
 public:
  static constexpr int pixels = vectors * lanes;

  /// For `count` of a chunk's pixels from `first`. Reads the padding after them, which must be finite.
  TESSERA_PORTABLE ModelSearch(const MesmaRules& rules, const SearchArrays& arrays, Index first, int count)
      : rules_(rules), arrays_(arrays), first_(first), count_(count) {}

  TESSERA_PORTABLE void run() {
    for (int pixel = 0; pixel < pixels; ++pixel) {
      squares_[pixel] = pixel < count_ ? arrays_.squares(first_ + pixel) : 0;
      lowest_[pixel] = HUGE_VAL;
      for (auto& members : members_) members[pixel] = -1;
    }
    search<1>();
    search<2>();
    search<3>();
    search<max_model_classes>();
    for (int pixel = 0; pixel < count_; ++pixel) store_winner(pixel);
  }

 private:
  /// Misfits that differ by less than this share of the pixel's squared length are equal, and the earlier model keeps
  /// its place. So rounding does not choose between copies of a spectrum.
  static constexpr double tie_share = 1e-12;
  /// A spectrum this near the others' span, in relative squared distance, has no fraction of its own.
  static constexpr double min_pivot = 1e-10;
  /// A pixel that is in the library has a shade of 0, give or take the rounding of both to single precision.
  static constexpr double slack = 1e-6;

  /// One spectrum's row of the factors.
  struct Row {
    int spectrum;
    double lower[max_model_classes - 1];
    double pivot;
    double inverse_pivot;
    Real products[vectors];  ///< with the part of the spectrum that the earlier ones leave unexplained
  };

  [[nodiscard]] TESSERA_PORTABLE double rmse_of(double misfit) const {
    return std::sqrt((misfit > 0 ? misfit : 0) / rules_.misfit_per_square_rmse);
  }
  /// What a misfit must be under, for an RMSE of at most this.
  [[nodiscard]] TESSERA_PORTABLE double ceiling_for(double rmse, int pixel) const {
    if (!(rmse > 0 && squares_[pixel] > 0)) return -HUGE_VAL;
    return rmse * rmse * rules_.misfit_per_square_rmse - tie_share * squares_[pixel];
  }

  template <int Size>
  TESSERA_PORTABLE void search() {
    const auto& settings = rules_.settings;
    if (Size > settings.max_classes) return;
    bool is_open = false;
    for (int pixel = 0; pixel < pixels; ++pixel) {
      const bool is_first = members_[0][pixel] < 0;
      const double lowest = is_first ? settings.max_rmse : rmse_of(lowest_[pixel]);
      to_win_[pixel] = ceiling_for(is_first ? lowest : lowest - settings.min_gain, pixel);
      // A model that gains too little to win still raises the bar for larger ones.
      const bool matters = Size < settings.max_classes && to_win_[pixel] > 0;
      ceilings_[pixel] = matters ? ceiling_for(lowest, pixel) : to_win_[pixel];
      is_open = is_open || ceilings_[pixel] > 0;
    }
    Real misfits[vectors];
    for (int v = 0; v < vectors; ++v) misfits[v] = load(&squares_[v * lanes]);
    if (is_open) extend<Size, 0>(0, misfits);
  }

  /// Fills `row` as it would follow the first `Depth` rows.
  template <int Depth>
  TESSERA_PORTABLE void factor(int spectrum, Row& row) const {
    row.spectrum = spectrum;
    row.pivot = arrays_.entries(spectrum).square;
    for (int v = 0; v < vectors; ++v) row.products[v] = load(&arrays_.products(spectrum, first_ + v * lanes));
    double shared[max_model_classes] = {};
    for (int k = 0; k < Depth; ++k) {
      shared[k] = arrays_.gram(rows_[k].spectrum, spectrum);
      for (int before = 0; before < k; ++before) shared[k] -= rows_[k].lower[before] * shared[before];
      row.lower[k] = shared[k] * rows_[k].inverse_pivot;
      row.pivot -= shared[k] * row.lower[k];
      for (int v = 0; v < vectors; ++v)
        row.products[v] = less_product(row.products[v], splat(row.lower[k]), rows_[k].products[v]);
    }
  }

  /// Makes `spectrum` the row after the first `Depth`, unless it depends on them.
  template <int Depth>
  TESSERA_PORTABLE bool adopt(int spectrum) {
    Row& row = rows_[Depth];
    factor<Depth>(spectrum, row);
    if (!(row.pivot > min_pivot * arrays_.entries(spectrum).square)) return false;
    row.inverse_pivot = 1 / row.pivot;
    return true;
  }

  /// Whether, after the first `Depth` rows, `spectrum` lowers any pixel's misfit by more than `needed`.
  template <int Depth>
  [[nodiscard]] TESSERA_PORTABLE bool gains_enough(int spectrum, const Real (&needed)[vectors]) const {
    Row row;
    factor<Depth>(spectrum, row);
    Real excess = splat(0);
    for (int v = 0; v < vectors; ++v)
      excess = greater_of(excess, less_product(row.products[v] * row.products[v], needed[v], splat(row.pivot)));
    return any(excess > splat(0));
  }

  /// Goes through the models of `Size` spectra that begin with the first `Depth` rows, which leave `misfits`.
  template <int Size, int Depth>
  TESSERA_PORTABLE void extend(int start, const Real (&misfits)[vectors]) {
    if constexpr (Depth + 1 == Size) {
      try_last<Size>(start, misfits);
    } else {
      for (int spectrum = start; spectrum < rules_.spectra; ++spectrum) {
        const int next = arrays_.entries(spectrum).next_class;
        if (next == rules_.spectra) return;
        if (!adopt<Depth>(spectrum)) continue;
        const Row& row = rows_[Depth];
        Real left[vectors];
        for (int v = 0; v < vectors; ++v)
          left[v] = less_product(misfits[v], row.products[v], row.products[v] * splat(row.inverse_pivot));
        extend<Size, Depth + 1>(next, left);
      }
    }
  }

  template <int Size>
  TESSERA_PORTABLE void try_last(int start, const Real (&misfits)[vectors]) {
    Real needed[vectors];
    for (int v = 0; v < vectors; ++v) needed[v] = misfits[v] - load(&ceilings_[v * lanes]);
    for (int first = start; first < rules_.spectra; first += spectra_at_once) {
      unsigned promising = 0;
      for (int k = 0; k < spectra_at_once; ++k) {
        const bool exists = k == 0 || first + k < rules_.spectra;
        promising |= static_cast<unsigned>(gains_enough<Size - 1>(exists ? first + k : first, needed) && exists) << k;
      }
      for (int spectrum = first; promising != 0; ++spectrum, promising >>= 1) {
        if (promising % 2 == 0 || !adopt<Size - 1>(spectrum)) continue;
        for (int v = 0; v < vectors; ++v) try_model<Size>(v, misfits[v], needed[v]);
      }
    }
  }

  template <int Size>
  TESSERA_PORTABLE void try_model(int v, Real misfit_before, Real& needed) {
    const auto& limits = rules_.settings;
    Real fractions[Size];
    for (int k = Size - 1; k >= 0; --k) {
      fractions[k] = rows_[k].products[v] * splat(rows_[k].inverse_pivot);
      for (int later = k + 1; later < Size; ++later)
        fractions[k] = less_product(fractions[k], splat(rows_[later].lower[k]), fractions[later]);
    }
    Real min = fractions[0];
    Real max = fractions[0];
    Real sum = fractions[0];
    for (int k = 1; k < Size; ++k) {
      min = lesser_of(min, fractions[k]);
      max = greater_of(max, fractions[k]);
      sum = sum + fractions[k];
    }
    const Real gain = rows_[Size - 1].products[v] * fractions[Size - 1];
    const auto is_lowest =
        both(both(both(min > splat(limits.min_fraction - slack), max < splat(limits.max_fraction + slack)),
                  both(sum > splat(1 - limits.max_shade - slack), sum < splat(1 - limits.min_shade + slack))),
             gain > needed);
    if (!any(is_lowest)) return;

    const int first = v * lanes;
    const Real misfit = misfit_before - gain;
    store_where(is_lowest, misfit, &lowest_[first]);
    store_where(is_lowest, less_product(misfit, splat(tie_share), load(&squares_[first])), &ceilings_[first]);
    needed = misfit_before - load(&ceilings_[first]);
    const auto wins = both(is_lowest, misfit < load(&to_win_[first]));
    store_where(wins, misfit, &misfits_[first]);
    for (int k = 0; k < Size; ++k) {
      store_where(wins, splat(rows_[k].spectrum), &members_[k][first]);
      store_where(wins, fractions[k], &fractions_[k][first]);
    }
  }

  TESSERA_PORTABLE void store_winner(int pixel) const {
    const int classes = rules_.classes;
    const Index place = first_ + pixel;
    const bool is_modelled = members_[0][pixel] >= 0;
    for (int plane = 0; plane < classes; ++plane) {
      arrays_.maps(plane, place) = is_modelled ? 0 : NAN;
      arrays_.maps(classes + 2 + plane, place) = arrays_.used(place) != 0 ? -1 : NAN;
    }
    double sum = 0;
    for (const auto& fractions : fractions_) sum += fractions[pixel];
    arrays_.maps(classes, place) = is_modelled ? static_cast<float>(1 - sum) : NAN;
    arrays_.maps(classes + 1, place) = is_modelled ? static_cast<float>(rmse_of(misfits_[pixel])) : NAN;
    for (int k = 0; k < max_model_classes; ++k) {
      if (members_[k][pixel] < 0) continue;
      const LibraryEntry entry = arrays_.entries(static_cast<int>(members_[k][pixel]));
      arrays_.maps(entry.own_class, place) =
          static_cast<float>(fractions_[k][pixel] / (rules_.settings.normalises_shade ? sum : 1));
      arrays_.maps(classes + 2 + entry.own_class, place) = static_cast<float>(entry.row);
    }
  }

  const MesmaRules& rules_;
  const SearchArrays& arrays_;
  Index first_;
  int count_;
  Row rows_[max_model_classes] = {};
  double squares_[pixels] = {};
  double lowest_[pixels] = {};    ///< the lowest misfit of any model that passed
  double ceilings_[pixels] = {};  ///< only a misfit below this is of interest
  double to_win_[pixels] = {};    ///< and one below this replaces a smaller model
  // Each pixel's winner so far.
  double misfits_[pixels] = {};
  double members_[max_model_classes][pixels] = {};
  double fractions_[max_model_classes][pixels] = {};
};

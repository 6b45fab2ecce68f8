// The body of `widen`. Its Kokkos kernel and each target of its Highway twin include it in a namespace of their own.
// `rows(row, pixel)` is a value of the chunk.

template <class Sample>
TESSERA_PORTABLE void widen_value(double no_data, Sample stored, BandMap map, double& widened, double& square) {
  const auto value = static_cast<double>(stored);
  const double centred = value * map.gain + map.shift;
  widened = centred;
  square += value == no_data ? HUGE_VAL : centred * centred;
}

/// Widens `count` <= MaxRun pixels of one line, from the chunk's pixel `first`. `Step` is the distance between
/// neighbouring pixels if it is known to be 1, which lets the loops over pixels vectorise, else 0.
template <int MaxRun, int Step, class Sample, class Rows>
TESSERA_PORTABLE void widen_run(const Widening& job, const Rows& rows, const Sample* __restrict__ origin, Index first,
                                int count) {
  const Chunk& chunk = job.chunk;
  const Index step = Step == 1 ? 1 : job.stored.layout.bands;
  const Index band_step = Step == 1 ? job.stored.layout.samples : 1;
  const double no_data = job.stored.no_data;
  double squares[MaxRun];
  for (int i = 0; i < count; ++i) squares[i] = 0;

  Index band = 0;
  if constexpr (MaxRun == 1) {
    // A GPU thread that stored each value before loading the next would wait for memory at every band.
    constexpr int batch = 16;
    for (; band + batch <= chunk.bands; band += batch) {
      Sample values[batch];
      BandMap maps[batch];
      for (int i = 0; i < batch; ++i) {
        values[i] = origin[job.stored.bands[band + i] * band_step];
        maps[i] = job.maps[band + i];
      }
      for (int i = 0; i < batch; ++i) widen_value(no_data, values[i], maps[i], rows(band + i, first), squares[0]);
    }
  }
  for (; band < chunk.bands; ++band) {
    const Sample* __restrict__ stored = origin + job.stored.bands[band] * band_step;
    double* __restrict__ widened = &rows(band, first);
    const BandMap map = job.maps[band];
    if constexpr (MaxRun > 1 && Step == 1) {
      // A run is too short for the processor to see the next one coming.
      const Sample* ahead = origin + job.stored.bands[band + 4 < chunk.bands ? band + 4 : band] * band_step;
      for (int i = 0; i < count; i += 64 / sizeof(Sample)) __builtin_prefetch(ahead + i);
    }
    for (int i = 0; i < count; ++i) widen_value(no_data, stored[i * step], map, widened[i], squares[i]);
  }
  for (; band < job.stored.checked_bands; ++band) {
    const Sample* __restrict__ stored = origin + job.stored.bands[band] * band_step;
    for (int i = 0; i < count; ++i) {
      const auto value = static_cast<double>(stored[i * step]);
      if (value == no_data || !(value * value < HUGE_VAL)) squares[i] = HUGE_VAL;
    }
  }

  // No-data, NaN and infinity all leave a sum of squares that is not finite.
  for (int i = 0; i < count; ++i) {
    const bool used = squares[i] < HUGE_VAL && !(job.stored.drops_flat && job.stored.is_flat(origin + i * step));
    rows(chunk.bands, first + i) = used ? 1 : 0;
    rows(chunk.bands + 1, first + i) = used ? squares[i] : 0;
    for (band = 0; !used && band < chunk.bands; ++band) rows(band, first + i) = 0;
  }
}

/// Widens the chunk's pixels [begin, end), at most `MaxRun` at a time.
template <int MaxRun, class Sample, class Rows>
TESSERA_PORTABLE void widen_pixels(const Widening& job, const Rows& rows, Index begin, Index end) {
  job.stored.for_each_run<Sample>(begin, end, MaxRun, [&](const Sample* origin, Index first, int count) {
    if (job.stored.layout.bands_last) {
      widen_run<MaxRun, 0>(job, rows, origin, first, count);
    } else {
      widen_run<MaxRun, 1>(job, rows, origin, first, count);
    }
  });
}

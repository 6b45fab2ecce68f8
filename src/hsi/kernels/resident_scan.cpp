#include "hsi/kernels/resident_scan.hpp"

#include "hsi/kernels/chunk_views.hpp"

namespace tessera::hsi {
namespace portable {

TESSERA_PORTABLE void raise_bound(double& bound, double value) {
  if (value > Kokkos::atomic_load(&bound)) Kokkos::atomic_max(&bound, value);
}

/// Whether a converter may have clipped there: true of all that `ValueTests` calls full scale.
TESSERA_PORTABLE bool may_be_full_scale(double value) {
  if (value < 255 || value >= 0x1p53) return value >= 255;
  const auto whole = static_cast<std::int64_t>(value);
  return static_cast<double>(whole) == value && (whole & (whole + 1)) == 0;
}

template <class Sample>
engine::View<const Sample*> samples_view(const StoredPixels& pixels) {
  return engine::View<const Sample*>(reinterpret_cast<const Sample*>(pixels.tile), pixels.count * pixels.layout.bands);
}

template <class Sample>
void scan_resident_lines(const engine::Exec& exec, const StoredPixels& pixels, Index min_zeros,
                         std::span<LineFindings> lines) {
  const auto samples = samples_view<Sample>(pixels);
  const engine::View<const Index*> bands(pixels.bands, pixels.checked_bands);
  const auto findings = engine::view_of(lines);
  Kokkos::parallel_for(
      "hsi::scan_resident_lines", engine::Range(exec, 0, pixels.count), KOKKOS_LAMBDA(Index pixel) {
        const auto& layout = pixels.layout;
        const Index origin = layout.offset(pixel / layout.samples, pixel % layout.samples, 0);
        const Index step = layout.offset(0, 0, 1);
        double low = HUGE_VAL;
        double high = -HUGE_VAL;
        int missing = 0;
        int zeros = 0;
        int at_high = 0;
        for (Index i = 0; i < pixels.checked_bands; ++i) {
          const auto value = static_cast<double>(samples(origin + bands(i) * step));
          missing += value == pixels.no_data || !Kokkos::isfinite(value) ? 1 : 0;
          zeros += value == 0 ? 1 : 0;
          at_high = value > high ? 1 : at_high + (value == high ? 1 : 0);
          low = value < low ? value : low;
          high = value > high ? value : high;
        }
        auto& line = findings(pixel / layout.samples);
        if (missing == pixels.checked_bands) return Kokkos::atomic_add(&line.no_data, 1.0);
        if (missing == 0 && low == high && high <= 0) return Kokkos::atomic_add(&line.flat, 1.0);
        const bool may_be_clipped = may_be_full_scale(high) && (at_high >= 3 || high >= 32767);
        if (missing > 0 || low <= -9999 || low == high || zeros >= min_zeros || may_be_clipped)
          return Kokkos::atomic_add(&line.suspect, 1.0);
        raise_bound(line.negated_lowest, -low);
        if (low <= 0) raise_bound(line.negated_faintest, -Kokkos::max(high, -low));
        raise_bound(line.greatest, high);
      });
}

template <class Sample>
void raise_band_bounds(const engine::Exec& exec, const StoredPixels& pixels, std::span<double> bounds) {
  constexpr Index run = 32;
  const auto samples = samples_view<Sample>(pixels);
  const engine::View<const Index*> bands(pixels.bands, pixels.checked_bands);
  const auto of_band = rows_view(bounds, 2);
  // A thread's pixels lie far apart, so that its neighbours read the ones between.
  const Index threads = divide_up(pixels.count, run);
  Kokkos::parallel_for(
      "hsi::raise_band_bounds", engine::Range(exec, 0, threads * pixels.checked_bands), KOKKOS_LAMBDA(Index item) {
        const auto& layout = pixels.layout;
        const Index i = item / threads;
        double low = HUGE_VAL;
        double high = -HUGE_VAL;
        for (Index pixel = item % threads; pixel < pixels.count; pixel += threads) {
          const auto value =
              static_cast<double>(samples(layout.offset(pixel / layout.samples, pixel % layout.samples, bands(i))));
          if (value == pixels.no_data || !(value * value < HUGE_VAL)) continue;
          low = Kokkos::min(low, value);
          high = Kokkos::max(high, value);
        }
        raise_bound(of_band(i, 0), -low);
        raise_bound(of_band(i, 1), high);
      });
}

}  // namespace portable

void scan_resident_lines(engine::Device& device, const StoredPixels& pixels, Index min_zeros,
                         std::span<LineFindings> lines) {
  with_sample_type(pixels.layout.type, [&](auto sample) {
    portable::scan_resident_lines<decltype(sample)>(engine::exec_of(device), pixels, min_zeros, lines);
  });
}

void raise_band_bounds(engine::Device& device, const StoredPixels& pixels, std::span<double> bounds) {
  with_sample_type(pixels.layout.type, [&](auto sample) {
    portable::raise_band_bounds<decltype(sample)>(engine::exec_of(device), pixels, bounds);
  });
}

void copy_listed_pixels(engine::Device& device, const CubeLayout& layout, std::span<const std::byte> cube,
                        std::span<const Index> pixels, std::span<std::byte> copies) {
  const Index size = sample_bytes(layout.type);
  const auto from = rows_view(cube, size);
  const auto to = rows_view(copies, size);
  const auto listed = engine::view_of(pixels);
  Kokkos::parallel_for(
      "hsi::copy_listed_pixels", engine::Range(engine::exec_of(device), 0, std::ssize(pixels) * layout.bands),
      KOKKOS_LAMBDA(Index item) {
        const Index pixel = listed(item / layout.bands);
        const Index place = layout.offset(pixel / layout.samples, pixel % layout.samples, item % layout.bands);
        for (Index byte = 0; byte < size; ++byte) to(item, byte) = from(place, byte);
      });
}

}  // namespace tessera::hsi

#include "io/cubes/validity.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace tessera::io {
namespace {

/// A header spells a value in decimal, and the samples hold the nearest float.
double as_float(double value) {
  constexpr double largest = std::numeric_limits<float>::max();
  if (std::abs(value) <= largest && static_cast<float>(value) == value) return value;
  if (std::abs(std::abs(value) / largest - 1) < 1e-4) return std::copysign(largest, value);
  return std::abs(value) < largest ? static_cast<float>(value) : value;
}

/// The least value of an integer type, and the first beyond its greatest.
std::pair<double, double> span_of(SampleType type) {
  return with_sample_type(type, []<class Sample>(Sample) {
    using Limits = std::numeric_limits<Sample>;
    return std::pair{static_cast<double>(Limits::lowest()), static_cast<double>(Limits::max()) + 1};
  });
}

/// Leaves only what can tell one stored value from another.
void simplify(ValidValues& valid, SampleType type) {
  const auto [least, end] = span_of(type);
  std::vector<double> distinct;
  for (const double spelt : valid.no_data) {
    const double value = type == SampleType::float32 ? as_float(spelt) : spelt;
    if (std::isfinite(value) && std::ranges::count(distinct, value) == 0) distinct.push_back(value);
  }
  valid.no_data = distinct;
  if (type == SampleType::float32) {
    valid.min = as_float(valid.min);
    valid.max = as_float(valid.max);
  }
  if (!(valid.min > least)) valid.min = -HUGE_VAL;
  if (!(valid.max < end - 1)) valid.max = HUGE_VAL;
}

bool is_invalid(const ValidValues& valid, double value) {
  return value < valid.min || value > valid.max || std::ranges::find(valid.no_data, value) != valid.no_data.end();
}

/// A value of the type that is data in no band.
std::optional<double> spare_value(const std::vector<ValidValues>& values, SampleType type) {
  const auto [least, end] = span_of(type);
  auto candidates = values.front().no_data;
  if (!is_floating(type)) candidates.insert(candidates.end(), {least, end - 1});
  for (const double value : candidates) {
    const bool is_held = value >= least && value < end && (is_floating(type) || value == std::trunc(value));
    if (is_held && std::ranges::all_of(values, [&](const ValidValues& valid) { return is_invalid(valid, value); }))
      return value;
  }
  return is_floating(type) ? std::optional<double>(NAN) : std::nullopt;
}

template <class Sample, class Wide>
double widen(Cube& cube, SampleType wide) {
  cube.read = [read = cube.read, per_line = cube.layout.samples * cube.layout.bands](LineRange lines,
                                                                                     std::byte* samples) {
    std::vector<Sample> stored(lines.count * per_line);
    read(lines, reinterpret_cast<std::byte*>(stored.data()));
    std::ranges::transform(stored, reinterpret_cast<Wide*>(samples),
                           [](Sample value) { return static_cast<Wide>(value); });
  };
  cube.layout.type = wide;
  if (is_floating(wide)) return NAN;
  return std::is_signed_v<Sample> ? static_cast<double>(std::numeric_limits<Sample>::max()) + 1 : -1;
}

/// Returns a value that the narrower type does not have.
double widen(Cube& cube) {
  using enum SampleType;
  switch (cube.layout.type) {
    case int8: return widen<std::int8_t, std::int16_t>(cube, int16);
    case uint8: return widen<std::uint8_t, std::int16_t>(cube, int16);
    case int16: return widen<std::int16_t, std::int32_t>(cube, int32);
    case uint16: return widen<std::uint16_t, std::int32_t>(cube, int32);
    case int32: return widen<std::int32_t, double>(cube, float64);
    case uint32: return widen<std::uint32_t, double>(cube, float64);
    case int64: return widen<std::int64_t, double>(cube, float64);
    default: return widen<std::uint64_t, double>(cube, float64);
  }
}

template <class Sample>
void mark_values(const ValidValues& valid, std::span<Sample> samples, Sample mark) {
  if (const double min = valid.min, max = valid.max; std::isfinite(min) || std::isfinite(max)) {
    for (Sample& sample : samples)
      sample = static_cast<double>(sample) < min || static_cast<double>(sample) > max ? mark : sample;
  }
  for (const double no_data : valid.no_data) {
    if (no_data == static_cast<double>(mark)) continue;
    for (Sample& sample : samples) sample = static_cast<double>(sample) == no_data ? mark : sample;
  }
}

template <class Sample>
void mark_lines(const Validity& validity, const CubeLayout& layout, LineRange lines, Sample* samples, Sample mark) {
  const Index count = lines.count * layout.samples * layout.bands;
  const Index run = validity.values.size() == 1 ? count : layout.bands_last ? 1 : layout.samples;
  for (Index first = 0; first < count; first += run)
    mark_values(validity.values[first / run % validity.values.size()], std::span(samples + first, run), mark);

  std::vector<std::byte> keeps(validity.masks.empty() ? 0 : lines.count * layout.samples);
  const Index bands_per_mask = validity.masks.size() == 1 ? layout.bands : 1;
  for (Index mask = 0; mask < std::ssize(validity.masks); ++mask) {
    if (!validity.masks[mask]) continue;
    validity.masks[mask](lines, keeps.data());
    for (Index pixel = 0; pixel < std::ssize(keeps); ++pixel) {
      if (keeps[pixel] != std::byte{0}) continue;
      for (Index band = mask; band < mask + bands_per_mask; ++band)
        samples[layout.offset(pixel / layout.samples, pixel % layout.samples, band)] = mark;
    }
  }
}

}  // namespace

bool mark_invalid(Cube& cube, Validity validity) {
  auto& values = validity.values;
  if (values.empty()) values.push_back({.no_data = {cube.no_data}});
  for (auto& valid : values) simplify(valid, cube.layout.type);
  if (std::ranges::count(values, values.front()) == std::ssize(values)) values.resize(1);
  if (const auto& valid = values.front(); values.size() == 1 && validity.masks.empty() && valid.no_data.size() <= 1 &&
                                          std::isinf(valid.min) && std::isinf(valid.max)) {
    cube.no_data = valid.no_data.empty() ? NAN : valid.no_data.front();
    return false;
  }
  if (!cube.read) return true;
  const auto spare = spare_value(values, cube.layout.type);
  cube.no_data = spare ? *spare : widen(cube);
  cube.preloaded = cube.on_gpu = nullptr;
  cube.read = [read = cube.read, validity = std::move(validity), layout = cube.layout, mark = cube.no_data](
                  LineRange lines, std::byte* samples) {
    read(lines, samples);
    with_sample_type(layout.type, [&]<class Sample>(Sample) {
      mark_lines(validity, layout, lines, reinterpret_cast<Sample*>(samples), static_cast<Sample>(mark));
    });
  };
  return true;
}

}  // namespace tessera::io

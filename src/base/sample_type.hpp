#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/portable.hpp"

namespace tessera {

enum class SampleType { int8, uint8, int16, uint16, int32, uint32, int64, uint64, float32, float64 };

/// Calls `visitor` with a zero of the C++ type that holds one sample.
template <class Visitor>
decltype(auto) with_sample_type(SampleType type, Visitor&& visitor) {
  switch (type) {
    case SampleType::int8: return visitor(std::int8_t{});
    case SampleType::uint8: return visitor(std::uint8_t{});
    case SampleType::int16: return visitor(std::int16_t{});
    case SampleType::uint16: return visitor(std::uint16_t{});
    case SampleType::int32: return visitor(std::int32_t{});
    case SampleType::uint32: return visitor(std::uint32_t{});
    case SampleType::int64: return visitor(std::int64_t{});
    case SampleType::uint64: return visitor(std::uint64_t{});
    case SampleType::float32: return visitor(float{});
    case SampleType::float64: break;
  }
  return visitor(double{});
}

inline Index sample_bytes(SampleType type) {
  return with_sample_type(type, [](auto sample) { return Index{sizeof(sample)}; });
}

constexpr bool is_floating(SampleType type) { return type == SampleType::float32 || type == SampleType::float64; }

constexpr std::array<std::string_view, 10> sample_type_names = {"int8",   "uint8", "int16",  "uint16",  "int32",
                                                                "uint32", "int64", "uint64", "float32", "float64"};

constexpr std::string_view name_of(SampleType type) { return sample_type_names[static_cast<int>(type)]; }

}  // namespace tessera

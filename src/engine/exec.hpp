#pragma once

#include <Kokkos_Core.hpp>
#include <span>

#include "engine/device.hpp"

// Keeps an array that a long loop indexes in registers.
#ifdef __CUDA_ARCH__
#define TESSERA_UNROLL _Pragma("unroll")
#else
#define TESSERA_UNROLL
#endif

namespace tessera::engine {

using Exec = Kokkos::DefaultExecutionSpace;
using Range = Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>>;

constexpr bool on_host = Kokkos::SpaceAccessibility<Exec, Kokkos::HostSpace>::accessible;

/// Device memory that someone else owns, the last axis fastest: `View<const float**>`. A portable kernel indexes its
/// arguments through these, so that a build with Kokkos's bounds checks sees each access.
template <class Data>
using View = Kokkos::View<Data, Kokkos::LayoutRight, Exec::memory_space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

template <class T>
View<T*> view_of(std::span<T> values) {
  return View<T*>(values.data(), values.size());
}

/// The instance that a device's kernels are queued on.
const Exec& exec_of(const Device& device);

/// Whether a kernel's Highway twin runs in its place.
inline bool runs_simd_twin(const Device& device) { return on_host && device.kernels() == Kernels::tuned; }

}  // namespace tessera::engine

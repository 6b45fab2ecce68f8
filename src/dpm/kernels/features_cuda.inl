// Part of features.cpp in a CUDA build.

namespace tessera::dpm::portable {

/// nvcc has no flag that keeps only some products from being fused into sums.
struct UnfusedProduct {
  KOKKOS_FORCEINLINE_FUNCTION double operator()(double left, double right) const {
    KOKKOS_IF_ON_DEVICE((return __dmul_rn(left, right);))
    KOKKOS_IF_ON_HOST((return left * right;))
  }
};

}  // namespace tessera::dpm::portable

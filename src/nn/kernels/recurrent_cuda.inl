// Included by recurrent.cpp in a CUDA build.

/// From the card's approximate exponential and division.
struct TunedSigmoid {
  static KOKKOS_FORCEINLINE_FUNCTION float of(float x) {
#ifdef __CUDA_ARCH__
    return __fdividef(1, 1 + __expf(-x));
#else
    return PortableSigmoid::of(x);
#endif
  }
};

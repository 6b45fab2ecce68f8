tessera_library(stereo_simd
  SOURCES kernels/census_simd.cpp kernels/median_simd.cpp kernels/sgm_simd.cpp
  PRIVATE PkgConfig::highway OpenMP::OpenMP_CXX)
# The kernels need vectors of bytes, so the fallback is Highway's emulated one, never its scalar one. AVX3_DL counts the
# bits of 64 bytes in one instruction.
target_compile_definitions(tessera_stereo_simd PRIVATE HWY_BROKEN_EMU128=0 HWY_WANT_AVX3_DL
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

tessera_library(stereo_kernels
  SOURCES kernels/census.cpp kernels/maps.cpp kernels/refine.cpp kernels/sgm.cpp
  PRIVATE tessera_device tessera_stereo_simd Kokkos::kokkos)
target_compile_options(tessera_stereo_kernels PRIVATE -fno-trapping-math)

tessera_library(cameras SOURCES cameras.cpp)
tessera_library(stereo
  SOURCES matcher.cpp sequence.cpp
  PUBLIC tessera_cameras tessera_engine tessera_stereo_kernels tessera_stereo_simd)

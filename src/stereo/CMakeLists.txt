tessera_library(stereo_simd
  SOURCES kernels/census_simd.cpp kernels/median_simd.cpp kernels/runs_simd.cpp kernels/sgm_simd.cpp
  PRIVATE tessera_simd)
# The kernels need vectors of bytes, so the fallback is Highway's emulated one, never its scalar one. AVX3_DL counts the
# bits of 64 bytes in one instruction.
target_compile_definitions(tessera_stereo_simd PRIVATE HWY_BROKEN_EMU128=0 HWY_WANT_AVX3_DL)

tessera_library(stereo_kernels
  SOURCES kernels/census.cpp kernels/maps.cpp kernels/refine.cpp kernels/sgm.cpp
  PRIVATE tessera_device tessera_stereo_simd Kokkos::kokkos)
target_compile_options(tessera_stereo_kernels PRIVATE -fno-trapping-math)

# Without fused multiply-adds, every processor rounds the rectification maps alike.
tessera_library(cameras SOURCES cameras.cpp)
target_compile_options(tessera_cameras PRIVATE -ffp-contract=off)

tessera_library(stereo
  SOURCES matcher.cpp score.cpp sequence.cpp
  PUBLIC tessera_cameras tessera_engine tessera_stereo_kernels tessera_stereo_simd)

tessera_library(hsi_simd
  SOURCES kernels/extremes_simd.cpp kernels/solve_simd.cpp kernels/widen_simd.cpp
  PRIVATE tessera_simd)

# 16-bit pairs need vectors, so the fallback is Highway's emulated one. AVX3_DL multiplies and adds them in one step.
tessera_library(hsi_gram SOURCES kernels/integer_gram_simd.cpp PRIVATE tessera_simd tessera_device)
target_compile_definitions(tessera_hsi_gram PRIVATE HWY_BROKEN_EMU128=0 HWY_WANT_AVX3_DL)

tessera_library(hsi_kernels
  SOURCES kernels/extremes.cpp kernels/purity.cpp kernels/solve.cpp kernels/tallies.cpp kernels/widen.cpp
  PRIVATE tessera_device tessera_hsi_simd Kokkos::kokkos)

tessera_library(hsi
  SOURCES analysis.cpp band_survey.cpp dimensionality.cpp divergence.cpp extractor.cpp memory_plan.cpp mixture.cpp
          moments.cpp noise.cpp pool.cpp projected_pixels.cpp raw_moments.cpp refiner.cpp scene.cpp simplex.cpp
          spectral_match.cpp subspace.cpp synthetic.cpp unmixer.cpp
  PUBLIC tessera_engine tessera_linalg tessera_hsi_gram tessera_hsi_kernels)

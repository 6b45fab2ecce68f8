tessera_library(dpm_model SOURCES model.cpp model_bytes.cpp PUBLIC tessera_base PRIVATE PkgConfig::xxhash)

tessera_library(dpm_simd
  SOURCES kernels/features_simd.cpp kernels/responses_simd.cpp kernels/rules_simd.cpp
  PRIVATE tessera_simd)
# These kernels need four lanes. With GCC 12, Highway's fallback has one, for fear of a fault in alias analysis.
target_compile_definitions(tessera_dpm_simd PRIVATE HWY_BROKEN_EMU128=0)
target_compile_options(tessera_dpm_simd PRIVATE -fno-strict-aliasing)

tessera_library(dpm_kernels
  SOURCES kernels/features.cpp kernels/responses.cpp kernels/rules.cpp
  PRIVATE tessera_device tessera_dpm_simd Kokkos::kokkos)

# The last bit of a shrunk pixel decides between orientations; see kernels/features.hpp.
set_source_files_properties(kernels/features.cpp kernels/features_simd.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

tessera_library(dpm
  SOURCES detections.cpp detector.cpp layout.cpp picture.cpp prefilter_trainer.cpp program.cpp pyramid.cpp
          pyramid_plan.cpp scorer.cpp threshold_grid.cpp
  PUBLIC tessera_dpm_model tessera_dpm_kernels tessera_device tessera_learn
  PRIVATE tessera_linalg)

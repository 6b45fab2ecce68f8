tessera_library(faces_model SOURCES model.cpp points.cpp PUBLIC tessera_dpm_model PRIVATE PkgConfig::xxhash)

tessera_library(faces_simd SOURCES kernels/stages_simd.cpp PRIVATE tessera_simd)
# As for the DPM kernels: the fallback needs several lanes.
target_compile_definitions(tessera_faces_simd PRIVATE HWY_BROKEN_EMU128=0)
target_compile_options(tessera_faces_simd PRIVATE -fno-strict-aliasing)

tessera_library(faces_kernels SOURCES kernels/stages.cpp PRIVATE tessera_device Kokkos::kokkos)

tessera_library(faces
  SOURCES crop.cpp expression.cpp finder.cpp fitter.cpp tracker.cpp workspace.cpp
          training/cascade.cpp training/check.cpp training/detector.cpp training/examples.cpp training/experts.cpp
          training/expressions.cpp training/regression.cpp training/shape_model.cpp training/training.cpp
  PUBLIC tessera_faces_model tessera_dpm
  PRIVATE tessera_faces_kernels tessera_faces_simd tessera_linalg OpenMP::OpenMP_CXX)

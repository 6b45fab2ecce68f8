tessera_library(nn_model SOURCES model.cpp PUBLIC tessera_base)

tessera_library(nn_simd SOURCES kernels/convolution_simd.cpp kernels/recurrent_simd.cpp PRIVATE tessera_simd)

tessera_library(nn_kernels
  SOURCES kernels/adam.cpp kernels/convolution.cpp kernels/dense.cpp kernels/recurrent.cpp kernels/views.cpp
  PRIVATE tessera_device tessera_nn_simd Kokkos::kokkos)
target_compile_options(tessera_nn_kernels PRIVATE -fno-trapping-math)

tessera_library(nn
  SOURCES cnn.cpp events.cpp fall_detector.cpp fall_training.cpp lstm.cpp open_set.cpp packing.cpp picture_training.cpp
          recording.cpp trainer.cpp
  PUBLIC tessera_engine tessera_linalg tessera_nn_kernels tessera_nn_model
  PRIVATE OpenMP::OpenMP_CXX)

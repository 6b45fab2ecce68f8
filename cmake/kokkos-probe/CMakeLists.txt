# Configures only if this machine already has a Kokkos that the cpu preset can use.
cmake_minimum_required(VERSION 3.25)
project(KokkosProbe LANGUAGES CXX)
find_package(Kokkos REQUIRED)
if(Kokkos_VERSION VERSION_LESS 4.7 OR NOT Kokkos_ENABLE_OPENMP OR Kokkos_ENABLE_CUDA)
  message(FATAL_ERROR "not an OpenMP build of Kokkos 4.7 or later")
endif()

# Configures only if CMake finds a Kokkos that the cpu preset can use, and a kernel built with it runs.
cmake_minimum_required(VERSION 3.25)
project(KokkosProbe LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
find_package(Kokkos REQUIRED)
set(TESSERA_BACKEND cpu)
include(../backend.cmake)

try_run(status compiled SOURCES ${PROJECT_SOURCE_DIR}/probe.cpp NO_CACHE LINK_LIBRARIES Kokkos::kokkos
        COMPILE_OUTPUT_VARIABLE build_log RUN_OUTPUT_VARIABLE run_log)
if(NOT compiled)
  message(FATAL_ERROR "A kernel does not build with the Kokkos in ${Kokkos_DIR}:\n${build_log}")
elseif(NOT status EQUAL 0)
  message(FATAL_ERROR "A kernel does not run with the Kokkos in ${Kokkos_DIR} (${status}):\n${run_log}")
endif()

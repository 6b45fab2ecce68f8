# Configures only if this machine already has a Kokkos that the cpu preset can use.
cmake_minimum_required(VERSION 3.25)
project(KokkosProbe LANGUAGES CXX)
find_package(Kokkos REQUIRED)
set(TESSERA_BACKEND cpu)
include(../backend.cmake)

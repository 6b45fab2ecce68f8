tessera_library(doctor
  SOURCES build.cpp command.cpp examination.cpp findings.cpp trials.cpp
  PUBLIC tessera_base
  PRIVATE tessera_engine tessera_io tessera_simd)
target_compile_options(tessera_doctor PRIVATE -O1)
set_property(SOURCE build.cpp PROPERTY COMPILE_DEFINITIONS
             TESSERA_KOKKOS_VERSION="${Kokkos_VERSION}" TESSERA_HDF5_VERSION="${HDF5_VERSION}")

tessera_library(jobs
  SOURCES synth.cpp unmix/datasets.cpp unmix/given_spectra.cpp unmix/request.cpp unmix/summary.cpp unmix/unmix.cpp
  PUBLIC tessera_hsi tessera_images tessera_io
  PRIVATE OpenMP::OpenMP_CXX)

add_subdirectory(commands)

add_executable(tessera main.cpp)
target_link_libraries(tessera PRIVATE tessera_commands)

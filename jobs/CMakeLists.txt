tessera_library(jobs
  SOURCES synth.cpp unmix/datasets.cpp unmix/given_spectra.cpp unmix/request.cpp unmix/summary.cpp unmix/unmix.cpp
          commands/command_line.cpp commands/info.cpp commands/single_task.cpp
  PUBLIC tessera_hsi tessera_io
  PRIVATE CLI11::CLI11 OpenMP::OpenMP_CXX)

add_executable(tessera main.cpp)
target_link_libraries(tessera PRIVATE tessera_jobs)

tessera_library(fuzz_targets
  SOURCES campaign_targets.cpp hdf5_sketch.cpp hdf5_targets.cpp system_targets.cpp targets.cpp
  PUBLIC tessera_annotations tessera_calibration tessera_campaign_file tessera_checkpoint_format tessera_cores
         tessera_dpm_files tessera_export_formats tessera_face_files tessera_image_sets tessera_networks tessera_recordings
         tessera_slurm tessera_targets
  PRIVATE hdf5::hdf5 MPI::MPI_CXX)
target_compile_options(tessera_fuzz_targets PRIVATE -O0)

tessera_tests(tessera-parser-tests SOURCES properties_test.cpp saved_files_test.cpp LIBRARIES tessera_fuzz_targets)

# The fuzzer needs the instruments of the `sanitize` preset, and Clang's runtime, but not Clang.
if(TARGET tessera_coverage)
  file(GLOB clang_runtimes /usr/lib/llvm-*/lib/clang/*/lib/linux)
  find_library(TESSERA_LIBFUZZER clang_rt.fuzzer-${CMAKE_SYSTEM_PROCESSOR} HINTS ${clang_runtimes} REQUIRED)
  add_executable(tessera-fuzz fuzzer.cpp)
  target_link_libraries(tessera-fuzz PRIVATE tessera_fuzz_targets "$<LINK_LIBRARY:WHOLE_ARCHIVE,${TESSERA_LIBFUZZER}>")
endif()

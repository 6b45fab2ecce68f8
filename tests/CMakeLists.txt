find_package(GTest REQUIRED)
include(GoogleTest)

tessera_library(test_support
  SOURCES support/folder.cpp support/images.cpp support/program.cpp support/result.cpp
  PUBLIC tessera_images tessera_io GTest::gmock_main PkgConfig::highway)
# The tests' own code only has to compile quickly; the references have to run quickly.
target_compile_options(tessera_test_support PUBLIC -O0)
set_source_files_properties(support/folder.cpp PROPERTIES COMPILE_DEFINITIONS TESSERA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# tessera_tests(PROGRAM SOURCES file... [REFERENCES file...] [LIBRARIES target...]) makes a program of tests.
function(tessera_tests program)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;REFERENCES;LIBRARIES")
  add_executable(${program} ${arg_SOURCES} ${arg_REFERENCES})
  target_link_libraries(${program} PRIVATE tessera_test_support ${arg_LIBRARIES})
  set_source_files_properties(${arg_REFERENCES} PROPERTIES COMPILE_OPTIONS -O2)
  # Tests run side by side, and OpenMP threads that spin would starve one another.
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600 ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

tessera_tests(tessera-tests
  SOURCES support/cubes.cpp
          base/base_test.cpp
          hsi/abundances_test.cpp hsi/endmembers_test.cpp hsi/statistics_test.cpp
          io/cubes_test.cpp io/spectra_test.cpp
          linalg/dense_test.cpp
          runs/bad_input_test.cpp runs/commands_test.cpp runs/machine_shape_test.cpp runs/real_scenes_test.cpp
  REFERENCES reference/reference.cpp
  LIBRARIES tessera_hsi PkgConfig::matio)
add_dependencies(tessera-tests tessera)

tessera_tests(tessera-image-tests SOURCES io/images_test.cpp io/video_test.cpp LIBRARIES JPEG::JPEG TIFF::TIFF)

# Debian's h5py, xarray and GDAL belong to the system's interpreter.
find_program(TESSERA_PYTHON python3 HINTS /usr/bin)
add_test(NAME Interop.OtherToolsReadAndWriteOurFiles
         COMMAND ${TESSERA_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/interop/other_tools_test.py)
set_tests_properties(Interop.OtherToolsReadAndWriteOurFiles PROPERTIES
  TIMEOUT 600 ENVIRONMENT "TESSERA_PROGRAM=$<TARGET_FILE:tessera>;OMP_WAIT_POLICY=passive")

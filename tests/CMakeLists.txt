find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(tessera-tests
  support/cubes.cpp support/folder.cpp support/images.cpp support/program.cpp support/result.cpp
  reference/reference.cpp
  base/base_test.cpp
  hsi/abundances_test.cpp hsi/endmembers_test.cpp hsi/statistics_test.cpp
  io/cubes_test.cpp io/images_test.cpp io/spectra_test.cpp io/video_test.cpp
  linalg/dense_test.cpp
  runs/bad_input_test.cpp runs/commands_test.cpp runs/machine_shape_test.cpp runs/real_scenes_test.cpp)
target_link_libraries(tessera-tests PRIVATE
  tessera_hsi tessera_images tessera_io GTest::gmock_main JPEG::JPEG TIFF::TIFF PkgConfig::highway PkgConfig::matio)
# The tests' own code only has to compile quickly; the references have to run quickly.
target_compile_options(tessera-tests PRIVATE -O0)
set_source_files_properties(reference/reference.cpp PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(support/folder.cpp PROPERTIES COMPILE_DEFINITIONS TESSERA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(tessera-tests tessera)
# Tests run side by side, and OpenMP threads that spin would starve one another.
gtest_discover_tests(tessera-tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600 ENVIRONMENT OMP_WAIT_POLICY=passive)

# Debian's h5py, xarray and GDAL belong to the system's interpreter.
find_program(TESSERA_PYTHON python3 HINTS /usr/bin)
add_test(NAME Interop.OtherToolsReadAndWriteOurFiles
         COMMAND ${TESSERA_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/interop/other_tools_test.py)
set_tests_properties(Interop.OtherToolsReadAndWriteOurFiles PROPERTIES
  TIMEOUT 600 ENVIRONMENT "TESSERA_PROGRAM=$<TARGET_FILE:tessera>;OMP_WAIT_POLICY=passive")

find_package(GTest REQUIRED)
include(GoogleTest)
set(test_seconds 600)
include(sanitize/plain_tests.cmake)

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
  add_dependencies(${program} tessera)
  # Tests run side by side, and OpenMP threads that spin would starve one another.
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT ${test_seconds} ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

tessera_library(test_cubes SOURCES support/cubes.cpp reference/reference.cpp PUBLIC tessera_hsi tessera_test_support)
set_source_files_properties(reference/reference.cpp PROPERTIES COMPILE_OPTIONS -O2)

tessera_tests(tessera-tests
  SOURCES base/base_test.cpp
          hsi/abundances_test.cpp hsi/endmembers_test.cpp hsi/statistics_test.cpp
          io/cubes_test.cpp io/spectra_test.cpp
          linalg/dense_test.cpp
          runs/bad_input_test.cpp runs/commands_test.cpp runs/machine_shape_test.cpp runs/real_scenes_test.cpp
  LIBRARIES tessera_test_cubes PkgConfig::matio)

# Debian's h5py, xarray and GDAL belong to the system's interpreter, which bootstrap extends by tests/requirements.txt.
find_program(TESSERA_PYTHON python3 HINTS /usr/bin)

# tessera_python_test(NAME SCRIPT) runs a script that finds the program in $TESSERA_PROGRAM.
function(tessera_python_test name script)
  add_test(NAME ${name} COMMAND ${TESSERA_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT ${test_seconds} ENVIRONMENT "TESSERA_PROGRAM=$<TARGET_FILE:tessera>;OMP_WAIT_POLICY=passive;PYTHONPATH=${PROJECT_SOURCE_DIR}/.deps/test-python:${PROJECT_SOURCE_DIR}/tests/support")
endfunction()

tessera_python_test(Interop.OtherToolsReadAndWriteOurFiles interop/other_tools_test.py)

tessera_add_folders()

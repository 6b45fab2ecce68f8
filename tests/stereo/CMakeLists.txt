tessera_library(stereo_test_support SOURCES reference.cpp scene.cpp PUBLIC tessera_test_support)
set_source_files_properties(reference.cpp scene.cpp PROPERTIES COMPILE_OPTIONS -O1)

tessera_tests(tessera-stereo-tests
  SOURCES calibration_test.cpp kernels_test.cpp real_pairs_test.cpp runs_test.cpp
  LIBRARIES tessera_calibration tessera_simd tessera_stereo tessera_stereo_test_support)
# The tests try each instruction set that the kernels were built for.
target_compile_definitions(tessera-stereo-tests PRIVATE $<TARGET_PROPERTY:tessera_stereo_simd,COMPILE_DEFINITIONS>)

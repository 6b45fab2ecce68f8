tessera_tests(tessera-stereo-tests
  SOURCES calibration_test.cpp kernels_test.cpp real_pairs_test.cpp runs_test.cpp scene.cpp
  REFERENCES reference.cpp
  LIBRARIES tessera_calibration tessera_simd tessera_stereo)
# The tests try each instruction set that the kernels were built for.
target_compile_definitions(tessera-stereo-tests PRIVATE $<TARGET_PROPERTY:tessera_stereo_simd,COMPILE_DEFINITIONS>)

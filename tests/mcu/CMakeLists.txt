if(NOT TARGET tessera-mcu)
  return()
endif()

tessera_tests(tessera-mcu-tests
  SOURCES firmware_test.cpp timing_test.cpp
  LIBRARIES tessera_mcu tessera_test_training_data tessera_nn_reference)

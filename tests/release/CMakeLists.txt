tessera_tests(tessera-release-tests
  SOURCES attributes.cpp doctor_test.cpp drawings.cpp examples_test.cpp format_1_test.cpp names_test.cpp sample_inputs.cpp
  LIBRARIES tessera_doctor tessera_export_formats tessera_manual tessera_stereo_test_support tessera_test_training_data
            hdf5::hdf5 MPI::MPI_CXX)
set_property(SOURCE examples_test.cpp PROPERTY COMPILE_DEFINITIONS TESSERA_PYTHON="${TESSERA_PYTHON}")

tessera_python_test(Install.AMovedTreeWorksAndNeedsNoCheckout install_test.py)
set_property(TEST Install.AMovedTreeWorksAndNeedsNoCheckout APPEND PROPERTY ENVIRONMENT CMAKE=${CMAKE_COMMAND})
tessera_python_test(Lint.FindsIncludesThatRunTheWrongWay includes_test.py)
tessera_python_test(Faults.AlteredResultsAreRefusedWithTheCause altered_results_test.py)

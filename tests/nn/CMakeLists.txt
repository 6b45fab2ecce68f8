tessera_library(test_training_data SOURCES training_data.cpp PUBLIC tessera_test_support)
tessera_library(nn_reference SOURCES reference.cpp PUBLIC tessera_nn_model)

tessera_tests(tessera-neural-tests
  SOURCES classify_test.cpp falls_test.cpp networks_test.cpp rules_test.cpp training_test.cpp
  LIBRARIES tessera_nn tessera_nn_reference tessera_test_training_data)

tessera_python_test(Interop.OnnxRuntimeAndACompilerReadExportedNetworks export_test.py)

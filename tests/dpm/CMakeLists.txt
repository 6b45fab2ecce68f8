tessera_tests(tessera-detect-tests
  SOURCES annotations_test.cpp bad_input_test.cpp expected_test.cpp kernels_test.cpp pruning_test.cpp runs.cpp
          runs_test.cpp
  REFERENCES reference.cpp
  LIBRARIES tessera_annotations tessera_dpm tessera_dpm_files JPEG::JPEG)

tessera_python_test(Interop.DetectReadsSciPyModelsAndXarrayReadsItsResults other_tools_test.py)

tessera_tests(tessera-archive-tests
  SOURCES extractors_test.cpp pool_test.cpp spectra_test.cpp
  LIBRARIES tessera_test_cubes)

tessera_python_test(Interop.MissionFormatsAndExportsLieInTheRightPlace places_test.py)

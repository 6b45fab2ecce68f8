tessera_tests(tessera-result-tests SOURCES image_sets_test.cpp maps_test.cpp tables_test.cpp LIBRARIES tessera_job_support)

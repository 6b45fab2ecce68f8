tessera_tests(tessera-learn-tests SOURCES learn_test.cpp LIBRARIES tessera_learn)

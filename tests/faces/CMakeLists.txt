tessera_tests(tessera-faces-tests
  SOURCES bad_input_test.cpp files_test.cpp kernels_test.cpp runs.cpp runs_test.cpp training_test.cpp
  REFERENCES reference.cpp
  LIBRARIES tessera_face_files tessera_faces)

tessera_tests(tessera-ipu-tests
  SOURCES machine_test.cpp program_test.cpp runs_test.cpp
  LIBRARIES tessera_cores tessera_stereo_test_support)

tessera_python_test(Ipu.Table72IsTheSameOnOneRankOnTwoAndThroughSlurm campaigns_test.py)

tessera_jobs(mcu JOBS mcu SOURCES bench.cpp mcu.cpp LIBRARIES tessera_mcu tessera_neural_jobs tessera_targets)
target_compile_options(tessera_mcu_jobs PRIVATE -O1)

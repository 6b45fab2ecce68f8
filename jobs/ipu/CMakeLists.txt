tessera_jobs(ipu JOBS ipu SOURCES ipu.cpp summary.cpp LIBRARIES tessera_cores tessera_recording)

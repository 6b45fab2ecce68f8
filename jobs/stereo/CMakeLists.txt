tessera_jobs(stereo
  JOBS stereo
  SOURCES datasets.cpp recording.cpp request.cpp stereo.cpp summary.cpp truth.cpp
  LIBRARIES tessera_calibration tessera_stereo)

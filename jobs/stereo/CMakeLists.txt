tessera_library(recording SOURCES datasets.cpp recording.cpp PUBLIC tessera_job_support)

tessera_jobs(stereo
  JOBS stereo
  SOURCES request.cpp stereo.cpp summary.cpp truth.cpp
  LIBRARIES tessera_calibration tessera_recording tessera_stereo)

tessera_library(recording SOURCES datasets.cpp failed_frames.cpp recording.cpp PUBLIC tessera_images tessera_io)

tessera_jobs(stereo
  JOBS stereo
  SOURCES request.cpp stereo.cpp summary.cpp truth.cpp
  LIBRARIES tessera_calibration tessera_recording tessera_stereo)

tessera_jobs(unmix
  JOBS unmix synth
  SOURCES datasets.cpp given_spectra.cpp preloader.cpp request.cpp summary.cpp synth.cpp unmix.cpp
  LIBRARIES tessera_hsi OpenMP::OpenMP_CXX)

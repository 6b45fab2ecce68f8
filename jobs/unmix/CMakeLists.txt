tessera_jobs(unmix
  JOBS unmix synth
  SOURCES chain.cpp datasets.cpp given_spectra.cpp input.cpp preloader.cpp request.cpp stored_moments.cpp summary.cpp synth.cpp
          truth.cpp unmix.cpp
  LIBRARIES tessera_hsi OpenMP::OpenMP_CXX)
# Their time goes to the libraries, and JSON takes twice as long to compile at -O3.
set_source_files_properties(chain.cpp given_spectra.cpp input.cpp request.cpp summary.cpp truth.cpp unmix.cpp
                            PROPERTIES COMPILE_OPTIONS -O1)

tessera_library(dpm_files
  SOURCES dpm_files.cpp opencv_dpm.cpp prefilter_file.cpp release5.cpp
  PUBLIC tessera_io tessera_dpm_model
  PRIVATE tessera_xml)

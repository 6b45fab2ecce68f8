tessera_library(calibration
  SOURCES calibration.cpp entries.cpp
  PUBLIC tessera_cameras tessera_images
  PRIVATE PkgConfig::yaml tessera_xml)

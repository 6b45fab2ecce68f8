tessera_library(images
  SOURCES frame_files.cpp frames.cpp image_file.cpp jpeg.cpp netpbm.cpp png.cpp tiff.cpp
  PUBLIC tessera_team
  PRIVATE PNG::PNG JPEG::JPEG TIFF::TIFF PkgConfig::exif)

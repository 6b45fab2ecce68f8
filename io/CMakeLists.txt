tessera_library(io
  SOURCES array_info.cpp file_format.cpp
          cubes/cube_file.cpp cubes/envi.cpp cubes/envi_header.cpp cubes/envi_writer.cpp cubes/hdf5_cube.cpp
          cubes/matlab_cube.cpp cubes/raw_cube.cpp
          hdf5/library.cpp hdf5/reader.cpp matlab/reader.cpp
          result/container.cpp result/result_file.cpp
          spectra/spectra.cpp spectra/text_table.cpp tables/delimited.cpp
  PUBLIC tessera_team
  PRIVATE hdf5::hdf5 hdf5::hdf5_hl MPI::MPI_CXX PkgConfig::matio)

tessera_library(images
  SOURCES images/frame_files.cpp images/frames.cpp images/image_file.cpp images/jpeg.cpp images/netpbm.cpp
          images/png.cpp images/tiff.cpp video/video.cpp
  PUBLIC tessera_team
  PRIVATE PNG::PNG JPEG::JPEG TIFF::TIFF PkgConfig::exif ${CMAKE_DL_LIBS})

if(ffmpeg_FOUND)
  add_library(tessera-video MODULE video/decoder.cpp video/demuxer.cpp)
  target_link_libraries(tessera-video PRIVATE tessera_options PkgConfig::ffmpeg)
  set_target_properties(tessera-video PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(tessera_images tessera-video)
endif()

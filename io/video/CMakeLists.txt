target_sources(tessera_images PRIVATE video.cpp)
target_link_libraries(tessera_images PRIVATE ${CMAKE_DL_LIBS})

if(ffmpeg_FOUND)
  add_library(tessera-video MODULE decoder.cpp demuxer.cpp)
  target_link_libraries(tessera-video PRIVATE tessera_options PkgConfig::ffmpeg)
  set_target_properties(tessera-video PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(tessera_images tessera-video)
endif()

tessera_library(image_sets SOURCES image_list.cpp image_set.cpp image_stream.cpp PUBLIC tessera_images tessera_io)

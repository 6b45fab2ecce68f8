tessera_library(image_sets SOURCES image_list.cpp image_set.cpp PUBLIC tessera_images tessera_io)

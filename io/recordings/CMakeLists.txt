tessera_library(recordings SOURCES columns.cpp recording_file.cpp recording_set.cpp PUBLIC tessera_io)

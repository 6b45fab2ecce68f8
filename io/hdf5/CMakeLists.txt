target_sources(tessera_io PRIVATE library.cpp reader.cpp)

target_sources(tessera_io PRIVATE reader.cpp)

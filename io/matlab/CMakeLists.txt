find_package(ZLIB REQUIRED)
target_sources(tessera_io PRIVATE reader.cpp value.cpp version5.cpp)
target_link_libraries(tessera_io PRIVATE ZLIB::ZLIB)

target_sources(tessera_io PRIVATE container.cpp format_version.cpp plain_map.cpp result_file.cpp spool.cpp stored_result.cpp)

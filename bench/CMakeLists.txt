add_executable(tessera-repeat repeat.cpp)
target_link_libraries(tessera-repeat PRIVATE tessera_commands)

add_executable(tessera-repeat repeat.cpp)
target_link_libraries(tessera-repeat PRIVATE tessera_commands)

# The programs that the benchmarks' scripts run.
add_custom_target(benchmarks DEPENDS tessera-repeat)

tessera_add_folders()

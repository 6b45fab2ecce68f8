add_executable(tessera-stereo-bench match.cpp)
target_link_libraries(tessera-stereo-bench PRIVATE tessera_stereo_jobs)
add_dependencies(benchmarks tessera-stereo-bench)

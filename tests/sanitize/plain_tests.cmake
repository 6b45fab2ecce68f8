# In the `sanitize` preset, the tests' own code is compiled as for CI, so that a compiler cache has it already.
if(TARGET tessera_coverage)
  set(CMAKE_CXX_FLAGS_SANITIZE ${CMAKE_CXX_FLAGS_RELEASE})
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
  add_link_options(-fsanitize=address,undefined)
  set(test_seconds 6000)
endif()

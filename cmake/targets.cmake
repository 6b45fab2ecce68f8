add_library(tessera_options INTERFACE)
target_include_directories(tessera_options INTERFACE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_compile_options(tessera_options INTERFACE -Wall -Wextra -fno-math-errno)
target_link_options(tessera_options INTERFACE LINKER:--as-needed)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TESSERA_WARNINGS_AS_ERRORS})

# tessera_library(NAME SOURCES file... [PUBLIC target...] [PRIVATE target...]) makes the static library tessera_NAME.
# Kokkos is only ever PRIVATE, and only to targets of kernels: every file of such a target goes through nvcc.
function(tessera_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(tessera_${name} STATIC ${arg_SOURCES})
  target_link_libraries(tessera_${name} PUBLIC tessera_options ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  if(Kokkos_ENABLE_CUDA AND "Kokkos::kokkos" IN_LIST arg_PRIVATE)
    # Kokkos's own launcher would take ccache for the compiler, and never call nvcc.
    set_target_properties(tessera_${name} PROPERTIES CXX_COMPILER_LAUNCHER "")
  endif()
endfunction()

# tessera_module(NAME FOR target SOURCES file... LIBRARIES target...) makes tessera-NAME.so, which `target` loads.
function(tessera_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOR" "SOURCES;LIBRARIES")
  add_library(tessera-${name} MODULE ${arg_SOURCES})
  target_link_libraries(tessera-${name} PRIVATE tessera_options fmt::fmt ${arg_LIBRARIES})
  target_compile_options(tessera-${name} PRIVATE -fno-semantic-interposition)
  set_target_properties(tessera-${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(${arg_FOR} tessera-${name})
  install(TARGETS tessera-${name} DESTINATION ${program_folder})
endfunction()

# What a library of Highway kernels links. Of Highway's targets, those with vectors of no fixed size cannot be class
# members, and the oldest only cost build time.
add_library(tessera_simd INTERFACE)
target_link_libraries(tessera_simd INTERFACE PkgConfig::highway OpenMP::OpenMP_CXX)
target_compile_definitions(tessera_simd INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
target_compile_options(tessera_simd INTERFACE -fno-trapping-math)

# Adds each folder below this one that has a CMakeLists.txt, in alphabetical order.
function(tessera_add_folders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# pip runs no `./bootstrap`, and Debian has no Kokkos that will do. So unless one is named, this provides it.
find_program(TESSERA_APT apt-get)
if(TESSERA_APT AND NOT Kokkos_ROOT AND NOT Kokkos_DIR AND NOT DEFINED ENV{Kokkos_ROOT})
  string(REPLACE ";" ":" prefixes "${CMAKE_PREFIX_PATH};$ENV{CMAKE_PREFIX_PATH}")
  execute_process(COMMAND ${CMAKE_COMMAND} -E env CMAKE_PREFIX_PATH=${prefixes} ${PROJECT_SOURCE_DIR}/bootstrap kokkos
                  COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND CMAKE_PREFIX_PATH ${PROJECT_SOURCE_DIR}/.deps/kokkos/usr)
endif()

# Debian's matio is built against Debian's serial HDF5. Beside a site's HDF5 it would call that one instead, and crash on
# a MATLAB 7.3 file. So it is then linked statically, with a copy of its own HDF5 that nothing else can see.
pkg_check_modules(matio REQUIRED IMPORTED_TARGET matio)
# Of the libraries that it names, that HDF5 must not be linked: if it came first, our own calls would bind to it.
get_target_property(matio_links PkgConfig::matio INTERFACE_LINK_LIBRARIES)
list(FILTER matio_links EXCLUDE REGEX "hdf5")
set_property(TARGET PkgConfig::matio PROPERTY INTERFACE_LINK_LIBRARIES ${matio_links})
# Debian's own builds of HDF5 give their symbols different versions, and so keep apart.
if(NOT matio_LIBRARY_DIRS MATCHES "/hdf5/serial" OR HDF5_INCLUDE_DIRS MATCHES "^/usr/include/hdf5/")
  return()
endif()

block()
  set(object ${PROJECT_BINARY_DIR}/matio-with-hdf5.o)
  set(sealed ${PROJECT_BINARY_DIR}/libmatio-with-hdf5.a)
  if(NOT EXISTS ${sealed})
    execute_process(COMMAND ${CMAKE_LINKER} -r -o ${object} --whole-archive ${matio_LIBDIR}/libmatio.a
                            --no-whole-archive ${matio_LIBDIR}/libhdf5_serial.a)
    execute_process(COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=Mat_* ${object})
    execute_process(COMMAND ${CMAKE_AR} rcs ${sealed} ${object})
  endif()
  set(CMAKE_REQUIRED_LIBRARIES ${sealed} sz z m ${CMAKE_DL_LIBS} Threads::Threads)
  check_symbol_exists(Mat_Open matio.h TESSERA_SEALED_MATIO_LINKS)
  if(TESSERA_SEALED_MATIO_LINKS)
    set_property(TARGET PkgConfig::matio PROPERTY INTERFACE_LINK_LIBRARIES ${CMAKE_REQUIRED_LIBRARIES})
  else()
    message(WARNING "matio was built against another HDF5, so MATLAB 7.3 files will crash it; "
                    "build it against the one in ${HDF5_INCLUDE_DIRS}, and add it to PKG_CONFIG_PATH")
  endif()
endblock()

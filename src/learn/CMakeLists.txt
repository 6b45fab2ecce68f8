# The shared one brings a second BLAS, which takes 3 ms of every start.
find_library(LIBLINEAR_LIBRARY NAMES liblinear.a linear REQUIRED)
find_path(LIBLINEAR_INCLUDE_DIR linear.h PATH_SUFFIXES liblinear REQUIRED)

tessera_library(learn SOURCES average_precision.cpp linear.cpp PUBLIC tessera_base PRIVATE ${LIBLINEAR_LIBRARY} tessera_lapack)
target_include_directories(tessera_learn SYSTEM PRIVATE ${LIBLINEAR_INCLUDE_DIR})

find_library(LIBLINEAR_LIBRARY linear REQUIRED)
find_path(LIBLINEAR_INCLUDE_DIR linear.h PATH_SUFFIXES liblinear REQUIRED)

tessera_library(learn SOURCES average_precision.cpp linear.cpp PUBLIC tessera_base PRIVATE ${LIBLINEAR_LIBRARY})
target_include_directories(tessera_learn SYSTEM PRIVATE ${LIBLINEAR_INCLUDE_DIR})

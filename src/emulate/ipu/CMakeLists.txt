tessera_library(ipu
  SOURCES core.cpp dma.cpp fragments.cpp lanes.cpp listing.cpp loop.cpp machine.cpp merged_kernels.cpp program.cpp
          registers.cpp scheduler.cpp separate_kernels.cpp
  PUBLIC tessera_base)

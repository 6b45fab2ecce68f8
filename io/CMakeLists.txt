tessera_library(io
  SOURCES array_info.cpp file_format.cpp
          cubes/cube_file.cpp cubes/envi.cpp cubes/envi_header.cpp cubes/envi_writer.cpp cubes/hdf5_cube.cpp
          cubes/hdf5_places.cpp cubes/map_info.cpp cubes/matlab_cube.cpp cubes/raw_cube.cpp cubes/subsets.cpp
          spectra/spectra.cpp spectra/text_table.cpp tables/csv_writer.cpp tables/delimited.cpp
  PUBLIC tessera_team
  PRIVATE hdf5::hdf5 hdf5::hdf5_hl MPI::MPI_CXX PkgConfig::matio)

tessera_add_folders()

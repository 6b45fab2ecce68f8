tessera_library(commands
  SOURCES command_line.cpp info.cpp single_task.cpp
  PUBLIC tessera_jobs
  PRIVATE CLI11::CLI11)

# The profiles are built into the program, which then needs no files beside it.
set(profiles "")
foreach(name default cpu-node gpu-node multi-gpu-node)
  file(READ profiles/${name}.toml text)
  string(APPEND profiles "{\"${name}\", R\"toml(${text})toml\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS profiles/${name}.toml)
endforeach()
file(CONFIGURE OUTPUT built_in_profiles.inc CONTENT "@profiles@" @ONLY)

tessera_library(slurm PUBLIC tessera_base)
tessera_unit(tessera_slurm slurm OPTIONS ${glue}
  FILES answers.cpp options.cpp record.cpp scheduler.cpp script.cpp settings.cpp submission.cpp)
target_include_directories(tessera_slurm PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

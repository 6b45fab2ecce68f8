# Sets `backend` to cpu or cuda, from the Kokkos that was found, and refuses any other.
if(Kokkos_VERSION VERSION_LESS 4.7)
  message(FATAL_ERROR "Tessera needs Kokkos 4.7 or later, but ${Kokkos_DIR} holds ${Kokkos_VERSION}")
endif()
# These come with OpenMP as their host back end, but run kernels on their device.
foreach(device HIP SYCL OPENMPTARGET OPENACC)
  if(Kokkos_ENABLE_${device})
    message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} is for ${device}, which Tessera does not support; "
                        "set Kokkos_ROOT to one for OpenMP or CUDA, and configure with --fresh")
  endif()
endforeach()
if(Kokkos_ENABLE_CUDA)
  set(backend cuda)
elseif(Kokkos_ENABLE_OPENMP)
  set(backend cpu)
else()
  message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} has neither the OpenMP nor the CUDA back end")
endif()
if(TESSERA_BACKEND AND NOT TESSERA_BACKEND STREQUAL backend)
  message(FATAL_ERROR "This is the ${TESSERA_BACKEND} build, but the Kokkos in ${Kokkos_DIR} is for ${backend}; "
                      "set Kokkos_ROOT to another, and configure with --fresh")
endif()

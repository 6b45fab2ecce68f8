#pragma once

namespace tessera::io {

/// Starts HDF5 so that it never shuts down. For a process of our own, before MPI starts. It lies here since a second
/// library that links HDF5 would put it after matio's serial one, whose functions would then be called.
void start_hdf5_for_good();

}  // namespace tessera::io

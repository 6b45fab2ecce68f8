#pragma once

namespace tessera {

/// Makes the libraries' global choices that suit a process of our own. A host process, such as Python, keeps its own.
/// Goes before MPI starts.
void prepare_process();

}  // namespace tessera

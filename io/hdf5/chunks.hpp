#pragma once

#include <memory>

#include "io/array_file.hpp"
#include "io/hdf5/library.hpp"

namespace tessera::io {

/// How a dataset of numbers can be read outside the libraries' lock. `file` is the one that `library_file` has open.
/// Chunks that are deflated or shuffled, or neither, only are found under that lock; the library decodes any others.
DirectAccess hdf5_direct_access(hid_t library_file, const Path& path, const std::shared_ptr<const File>& file,
                                const ArrayInfo& array);

}  // namespace tessera::io

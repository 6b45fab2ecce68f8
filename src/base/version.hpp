#pragma once

namespace tessera {

/// The release, and the commit that the build was configured at: "0.1.0+1a2b3c4".
const char* version();

}  // namespace tessera

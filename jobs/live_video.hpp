#pragma once

namespace tessera {

/// Kept in the context by a caller that feeds a camera's frames as one task after another.
struct LiveVideo {
  bool continues = false;  ///< this task's frames follow the last task's, so what is tracked is tracked on
};

}  // namespace tessera

#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "base/error.hpp"

namespace tessera::engine::detail {

inline void check_cuda(cudaError_t status, const char* call) {
  if (status != cudaSuccess) throw SystemError(std::string(call) + " failed: " + cudaGetErrorString(status));
}

}  // namespace tessera::engine::detail

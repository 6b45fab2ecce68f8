#pragma once

#include <hwy/targets.h>

#include "engine/device.hpp"
#include "tests/support/folder.hpp"

namespace tessera::test {

/// Runs `check(kernels)` with the portable kernels, then with their twins: on the GPU, or on each instruction set
/// that this CPU has.
template <class Check>
void for_each_kernel_variant(const Check& check) {
  {
    SCOPED_TRACE("portable");
    check(engine::Kernels::portable);
  }
  if (engine::Device::is_gpu()) {
    SCOPED_TRACE("tuned");
    check(engine::Kernels::tuned);
    return;
  }
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check(engine::Kernels::tuned);
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace tessera::test

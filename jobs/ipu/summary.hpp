#pragma once

#include "base/schema.hpp"
#include "emulate/ipu/program.hpp"
#include "engine/result.hpp"

namespace tessera {

/// What `report_machine` stores.
Schema machine_schema();

/// Stores the cycles by kernel and each unit's use, and returns the summary's figures for a machine that has run
/// `frames` pairs.
Json report_machine(engine::Result& result, const ipu::Machine& machine, const ipu::Core& core,
                    const ipu::Workload& workload, Index frames);

/// Adds the area to the summary, or else a warning that says why there is none.
void report_area(const ipu::Core& core, Json& summary);

std::string describe_ipu(const Json& summary);

}  // namespace tessera

#include "engine/nccl.hpp"

namespace tessera::engine {
namespace {

[[noreturn]] void refuse() { throw InputError("--reduce nccl needs the CUDA build; this one has no NCCL"); }

}  // namespace

struct Nccl::State {};

Nccl::Nccl(Team& /*team*/, Device& /*device*/) { refuse(); }
Nccl::~Nccl() = default;
void Nccl::sum(std::int64_t* /*values*/, Index /*count*/) { refuse(); }
void Nccl::sum(double* /*values*/, Index /*count*/) { refuse(); }

}  // namespace tessera::engine

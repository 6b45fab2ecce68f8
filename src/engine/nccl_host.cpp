#include "engine/nccl.hpp"

namespace tessera::engine {
namespace {

[[noreturn]] void refuse() { throw InputError("--reduce nccl needs the CUDA build; this one has no NCCL"); }

}  // namespace

struct Nccl::State {};

Nccl::Nccl(Team& /*team*/, Device& /*device*/) { refuse(); }
Nccl::~Nccl() = default;
void Nccl::connect() { refuse(); }
void Nccl::sum(const std::int64_t* /*on_device*/, std::span<std::int64_t> /*sums*/) { refuse(); }
void Nccl::sum(const double* /*on_device*/, std::span<double> /*sums*/) { refuse(); }

}  // namespace tessera::engine

#include <nccl.h>

#include <thread>
#include <utility>

#include "engine/cuda_status.hpp"
#include "engine/nccl.hpp"

namespace tessera::engine {
namespace {

void check_nccl(ncclResult_t status, const char* call) {
  if (status == ncclSuccess) return;
  throw SystemError(std::string(call) + " failed: " + ncclGetErrorString(status) + "; --reduce mpi avoids NCCL");
}

}  // namespace

struct Nccl::State {
  void sum(void* values, Index count, ncclDataType_t type) {
    require(comm != nullptr, "NCCL is used after it failed");
    team.agree();
    check_nccl(ncclAllReduce(values, values, count, type, ncclSum, comm, stream), "ncclAllReduce");
    // After a network error the collective never ends, so a plain wait would hang.
    cudaError_t progress = cudaSuccess;
    while ((progress = cudaStreamQuery(stream)) == cudaErrorNotReady) {
      ncclResult_t status = ncclSuccess;
      check_nccl(ncclCommGetAsyncError(comm, &status), "ncclCommGetAsyncError");
      if (status != ncclSuccess) ncclCommAbort(std::exchange(comm, nullptr));
      check_nccl(status, "an NCCL reduction");
      std::this_thread::yield();
    }
    detail::check_cuda(progress, "an NCCL reduction");
  }

  Team& team;
  cudaStream_t stream;
  ncclComm_t comm = nullptr;
};

Nccl::Nccl(Team& team, Device& device) : state_(new State{team, static_cast<cudaStream_t>(device.stream())}) {
  ncclUniqueId id{};
  if (team.is_first()) check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId");
  team.broadcast(std::span(&id, 1));
  check_nccl(ncclCommInitRank(&state_->comm, team.size(), id, team.rank()), "ncclCommInitRank");
}

Nccl::~Nccl() {
  if (state_->comm != nullptr) ncclCommDestroy(state_->comm);
}

void Nccl::sum(std::int64_t* values, Index count) { state_->sum(values, count, ncclInt64); }
void Nccl::sum(double* values, Index count) { state_->sum(values, count, ncclFloat64); }

}  // namespace tessera::engine

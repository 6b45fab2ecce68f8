#include <fmt/core.h>
#include <nccl.h>

#include <algorithm>
#include <thread>

#include "base/text.hpp"
#include "base/timers.hpp"
#include "engine/cuda_status.hpp"
#include "engine/nccl.hpp"

namespace tessera::engine {
namespace {

/// Sums arrive in a buffer of this size, piece by piece.
constexpr Index piece_bytes = 16 * mebibyte;
constexpr double seconds_between_polls = 1;
/// Ranks start each call together, so only a network that drops packets makes one last this long.
constexpr double max_call_seconds = 300;

void check_nccl(ncclResult_t status, const char* call) {
  if (status == ncclSuccess || status == ncclInProgress) return;
  const auto detail = trim(ncclGetLastError(nullptr));
  throw SystemError(
      fmt::format("{} failed on {}: {}", call, host_name(), detail.empty() ? ncclGetErrorString(status) : detail));
}

}  // namespace

struct Nccl::State {
  [[nodiscard]] bool is_done(const char* call) const {
    ncclResult_t status = ncclSuccess;
    check_nccl(ncclCommGetAsyncError(comm, &status), call);
    check_nccl(status, call);
    // Until then the work may not even be on the stream.
    if (status == ncclInProgress) return false;
    const auto progress = cudaStreamQuery(stream);
    if (progress != cudaErrorNotReady) detail::check_cuda(progress, call);
    return progress == cudaSuccess;
  }

  /// Once a rank has failed, the others' calls never end, so a plain wait would hang. Ranks that are done go on polling
  /// with the rest.
  void wait_for(const char* call) {
    for (const Stopwatch waiting; waiting.seconds() < max_call_seconds; team.poll_stop()) {
      bool done = false;
      for (const Stopwatch polled; !(done = is_done(call)) && polled.seconds() < seconds_between_polls;) {
        std::this_thread::yield();
      }
      if (team.min(done ? 1 : 0) == 1) return;
    }
    throw SystemError(fmt::format("{} did not end within {} s", call, max_call_seconds));
  }

  void reduce_piece(const void* on_device, Index count, ncclDataType_t type) {
    check_nccl(ncclAllReduce(on_device, piece, count, type, ncclSum, comm, stream), "ncclAllReduce");
    wait_for("ncclAllReduce");
  }

  template <class T>
  void sum(const T* on_device, std::span<T> sums, ncclDataType_t type) {
    constexpr Index max_count = piece_bytes / sizeof(T);
    for (Index first = 0; first < std::ssize(sums); first += max_count) {
      const Index count = std::min(max_count, std::ssize(sums) - first);
      reduce_piece(on_device + first, count, type);
      detail::check_cuda(cudaMemcpyAsync(&sums[first], piece, bytes_of<T>(count), cudaMemcpyDeviceToHost, stream),
                         "cudaMemcpyAsync");
      detail::check_cuda(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
    }
  }

  Team& team;
  cudaStream_t stream;
  ncclComm_t comm = nullptr;
  void* piece = nullptr;
};

Nccl::Nccl(Team& team, Device& device) : state_(new State{team, static_cast<cudaStream_t>(device.stream())}) {}

Nccl::~Nccl() {
  // Unlike ncclCommDestroy, it waits for no other rank. Every sum that succeeded has ended on all of them.
  if (state_->comm != nullptr) ncclCommAbort(state_->comm);
  cudaFree(state_->piece);
  // Kokkos would take an error that NCCL met for one of its own.
  cudaGetLastError();
}

void Nccl::connect() {
  auto& state = *state_;
  detail::check_cuda(cudaMalloc(&state.piece, piece_bytes), "cudaMalloc");
  detail::check_cuda(cudaMemsetAsync(state.piece, 0, piece_bytes, state.stream), "cudaMemsetAsync");
  ncclUniqueId id{};
  if (state.team.is_first()) check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId");
  state.team.broadcast(std::span(&id, 1));
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  check_nccl(ncclCommInitRankConfig(&state.comm, state.team.size(), id, state.team.rank(), &config),
             "ncclCommInitRank");
  state.wait_for("ncclCommInitRank");
  // Ranks reach for one another's GPUs only in their first collective.
  state.reduce_piece(state.piece, 1, ncclInt64);
}

void Nccl::sum(const std::int64_t* on_device, std::span<std::int64_t> sums) { state_->sum(on_device, sums, ncclInt64); }
void Nccl::sum(const double* on_device, std::span<double> sums) { state_->sum(on_device, sums, ncclFloat64); }

}  // namespace tessera::engine

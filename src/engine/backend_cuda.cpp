#include <fmt/format.h>
#include <sys/resource.h>

#include <span>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "engine/backend.hpp"
#include "engine/cuda_status.hpp"
#include "engine/gpu_arrays.hpp"
#include "engine/gpu_share.hpp"
#include "engine/uploader.hpp"

namespace tessera::engine::detail {
namespace {

/// The slices of a MIG card may all report the card's UUID, but are chosen by names of their own.
std::string identity_of(int number, const cudaDeviceProp& properties) {
  const auto chosen = environment("CUDA_VISIBLE_DEVICES");
  const auto names = split(chosen, ',');
  constexpr std::string_view slice = "MIG-";
  if (number < std::ssize(names) && names[number].starts_with(slice))
    return std::string(names[number].substr(slice.size()));
  return fmt::format("{:02x}", fmt::join(std::as_bytes(std::span(properties.uuid.bytes)), ""));
}

}  // namespace

std::vector<std::string> visible_gpus() {
  int cards = 0;
  // A job that needs a GPU reports the cause, in `choose_card`.
  if (cudaGetDeviceCount(&cards) != cudaSuccess) return {};
  std::vector<std::string> identities;
  for (int number = 0; number < cards; ++number) {
    cudaDeviceProp properties{};
    check_cuda(cudaGetDeviceProperties(&properties, number), "cudaGetDeviceProperties");
    identities.push_back(identity_of(number, properties));
  }
  return identities;
}

Card choose_card(const Placement& placement) {
  // The driver opens dozens of files, and does not say so when it cannot.
  constexpr rlim_t min_files = 128;
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < min_files) {
    throw SystemError(fmt::format("cannot start CUDA: Too many open files; give ulimit -n at least {}", min_files));
  }
  int cards = 0;
  if (const auto status = cudaGetDeviceCount(&cards); status != cudaSuccess) {
    throw SystemError(fmt::format("this is the CUDA build, and {} has no usable GPU ({}); use the cpu build there",
                                  host_name(), cudaGetErrorString(status)));
  }
  const auto [number, sharers] = settled_gpu_share().value_or(
      GpuShare{placement.local_rank % cards, static_cast<int>(divide_up(placement.local_ranks, cards))});
  std::size_t free_bytes = 0;
  std::size_t all_bytes = 0;
  if (const auto status = cudaSetDevice(number); status != cudaErrorMemoryAllocation) {
    check_cuda(status, "cudaSetDevice");
    check_cuda(cudaMemGetInfo(&free_bytes, &all_bytes), "cudaMemGetInfo");
  }
  // With less, Kokkos or cuBLAS would fail as it loads a kernel, and not say why.
  constexpr Index min_bytes = 256 * mebibyte;
  if (free_bytes < min_bytes) {
    throw SystemError(fmt::format("GPU {} of {} has under {} MiB of free memory; is another program using it?", number,
                                  host_name(), min_bytes / mebibyte));
  }
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, number), "cudaGetDeviceProperties");
  // A fifth is left to cuBLAS, NCCL and the kernels' own scratch space.
  const Index usable_bytes = static_cast<Index>(free_bytes) / 5 * 4;
  return {.number = number,
          .name = properties.name,
          .identity = identity_of(number, properties),
          .spare_bytes = usable_bytes / sharers};
}

bool pin(void* data, Index bytes) {
  if (cudaHostRegister(data, bytes, cudaHostRegisterDefault) == cudaSuccess) return true;
  // Kokkos would take the error for one of its own.
  cudaGetLastError();
  return false;
}

void unpin(void* data) {
  // A queued copy may still use it.
  cudaDeviceSynchronize();
  cudaHostUnregister(data);
}

struct StreamClock::State {
  static constexpr std::size_t max_events = 512;

  void collect() {
    for (std::size_t first = 0; first < recorded; first += 2) {
      float milliseconds = 0;
      check_cuda(cudaEventSynchronize(events[first + 1]), "cudaEventSynchronize");
      check_cuda(cudaEventElapsedTime(&milliseconds, events[first], events[first + 1]), "cudaEventElapsedTime");
      seconds += milliseconds / 1000;
    }
    recorded = 0;
  }

  cudaStream_t stream = nullptr;
  std::vector<cudaEvent_t> events;
  std::size_t recorded = 0;
  double seconds = 0;
};

StreamClock::StreamClock(void* stream) : state_(std::make_unique<State>()) {
  state_->stream = static_cast<cudaStream_t>(stream);
}

StreamClock::~StreamClock() {
  for (auto* event : state_->events) cudaEventDestroy(event);
}

void StreamClock::start() {
  auto& state = *state_;
  if (state.recorded == State::max_events) state.collect();
  while (state.events.size() < state.recorded + 2) {
    check_cuda(cudaEventCreate(&state.events.emplace_back()), "cudaEventCreate");
  }
  check_cuda(cudaEventRecord(state.events[state.recorded], state.stream), "cudaEventRecord");
}

void StreamClock::stop() {
  // Runs in a destructor; a failure of the stream shows at the next wait.
  if (cudaEventRecord(state_->events[state_->recorded + 1], state_->stream) == cudaSuccess) state_->recorded += 2;
}

double StreamClock::take_seconds() {
  state_->collect();
  return std::exchange(state_->seconds, 0);
}

}  // namespace tessera::engine::detail

namespace tessera::engine {

using detail::check_cuda;

int current_card() {
  int card = 0;
  check_cuda(cudaGetDevice(&card), "cudaGetDevice");
  return card;
}

std::shared_ptr<std::byte[]> allocate_on_card(int card, Index bytes) {
  void* values = nullptr;
  check_cuda(cudaSetDevice(card), "cudaSetDevice");
  check_cuda(cudaMalloc(&values, std::max<Index>(bytes, 1)), "cudaMalloc");
  return {static_cast<std::byte*>(values), cudaFree};
}

void copy_rows(void* to, Index to_pitch, const void* from, Index from_pitch, Index bytes, Index rows) {
  // A pitch is limited to 2 GiB.
  const bool is_narrow = std::max(to_pitch, from_pitch) < Index{1} << 30;
  if (is_narrow) {
    check_cuda(cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, bytes, rows, cudaMemcpyDefault, cudaStreamPerThread),
               "cudaMemcpy2DAsync");
  }
  for (Index row = 0; !is_narrow && row < rows; ++row) {
    check_cuda(
        cudaMemcpyAsync(static_cast<char*>(to) + row * to_pitch, static_cast<const char*>(from) + row * from_pitch,
                        bytes, cudaMemcpyDefault, cudaStreamPerThread),
        "cudaMemcpyAsync");
  }
  check_cuda(cudaStreamSynchronize(cudaStreamPerThread), "cudaStreamSynchronize");
}

Uploader::Uploader() { check_cuda(cudaGetDevice(&card_), "cudaGetDevice"); }

void Uploader::upload(void* on_device, const void* pinned, Index bytes) const {
  check_cuda(cudaSetDevice(card_), "cudaSetDevice");
  check_cuda(cudaMemcpyAsync(on_device, pinned, bytes, cudaMemcpyHostToDevice, cudaStreamPerThread), "cudaMemcpyAsync");
  check_cuda(cudaStreamSynchronize(cudaStreamPerThread), "cudaStreamSynchronize");
}

}  // namespace tessera::engine

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/backend.hpp"
#include "engine/buffer.hpp"
#include "engine/exec.hpp"

namespace tessera::engine {
namespace {

template <class Space, class Byte>
using Bytes = Kokkos::View<Byte*, Space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

template <class To, class From>
void copy(const Exec& exec, void* to, const void* from, Index bytes) {
  Kokkos::deep_copy(exec, Bytes<To, char>(static_cast<char*>(to), bytes),
                    Bytes<From, const char>(static_cast<const char*>(from), bytes));
}

/// Such a device moves its memory without Kokkos, so that another thread than the main one can own it.
bool is_one_core(const Device& device) { return on_host && device.threads() == 1; }

void copy_here(void* to, const void* from, Index bytes) {
  std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to));
}

/// As Kokkos aligns its own memory.
constexpr std::align_val_t host_alignment{64};

detail::Card start_kokkos(const Placement& placement) {
  auto card = detail::choose_card(placement);
  if (!Kokkos::is_initialized()) {
    // On a GPU the cores belong to the readers; idle OpenMP threads would spin on them.
    const int threads = on_host ? placement.threads : 1;
    Kokkos::initialize(Kokkos::InitializationSettings()
                           .set_num_threads(threads)
                           .set_device_id(card.number)
                           .set_disable_warnings(true));
    std::atexit([] { Kokkos::finalize(); });
  }
  return card;
}

#ifdef KOKKOS_ENABLE_CUDA
Exec new_instance() { return Kokkos::Experimental::partition_space(Exec(), std::vector<int>{1}).front(); }
void* stream_of(const Exec& exec) { return exec.cuda_stream(); }
#else
Exec new_instance() { return {}; }
void* stream_of(const Exec& /*exec*/) { return nullptr; }
#endif

/// Faulting a large buffer in by 4 kB pages takes longer than filling it.
void ask_for_huge_pages(void* data, Index bytes) {
  constexpr std::size_t huge_page = 2 * mebibyte;
  auto room = static_cast<std::size_t>(bytes);
  if (std::align(huge_page, huge_page, data, room) != nullptr)
    ::madvise(data, room / huge_page * huge_page, MADV_HUGEPAGE);
}

/// Huge pages are pinned in a fraction of the time that the GPU's own allocator takes for small ones.
void* allocate_pinned(Index bytes) {
  const Index alignment = bytes >= 2 * mebibyte ? 2 * mebibyte : 65536;
  bytes = round_up(bytes, alignment);
  void* const data = std::aligned_alloc(alignment, bytes);
  if (data == nullptr) throw std::bad_alloc();
  ask_for_huge_pages(data, bytes);
  if (detail::pin(data, bytes)) return data;
  std::free(data);
  throw std::bad_alloc();
}

}  // namespace

struct Device::State {
  explicit State(const Placement& placement) : card(start_kokkos(placement)) {}

  detail::Card card;
  Exec work = new_instance();
  Exec copies = new_instance();
  detail::StreamClock clock{stream_of(work)};
};

const Exec& exec_of(const Device& device) { return device.state().work; }

Device::Device(const Placement& placement, Kernels kernels)
    : threads_(placement.threads), kernels_(kernels), state_(std::make_unique<State>(placement)) {}
Device::~Device() = default;

bool Device::is_gpu() { return !on_host; }
std::string Device::backend() { return lower_case(Exec::name()); }
const std::string& Device::name() const { return state_->card.name; }
const std::string& Device::identity() const { return state_->card.identity; }
Index Device::spare_bytes() const { return state_->card.spare_bytes; }
void* Device::stream() const { return stream_of(state_->work); }

void Device::wait(const char* reason) { state_->work.fence(reason); }

void Device::zero(void* on_device, Index bytes) {
  if (is_one_core(*this)) return static_cast<void>(std::fill_n(static_cast<char*>(on_device), bytes, 0));
  Kokkos::deep_copy(state_->work, Bytes<Exec::memory_space, char>(static_cast<char*>(on_device), bytes), char{0});
}

void Device::upload(void* on_device, const void* on_host, Index bytes) {
  if (is_one_core(*this)) return copy_here(on_device, on_host, bytes);
  copy<Exec::memory_space, Kokkos::HostSpace>(state_->work, on_device, on_host, bytes);
}

void Device::download(void* on_host, const void* on_device, Index bytes) {
  if (is_one_core(*this)) return copy_here(on_host, on_device, bytes);
  copy<Kokkos::HostSpace, Exec::memory_space>(state_->work, on_host, on_device, bytes);
  wait("engine: the host reads a download next");
}

void Device::upload_alongside(void* on_device, const void* on_host, Index bytes) {
  copy<Exec::memory_space, Kokkos::HostSpace>(state_->copies, on_device, on_host, bytes);
  state_->copies.fence("engine: kernels read the tile next");
}

void Device::download_alongside(void* on_host, const void* on_device, Index bytes) {
  copy<Kokkos::HostSpace, Exec::memory_space>(state_->copies, on_host, on_device, bytes);
  state_->copies.fence("engine: the writer reads the tile next");
}

void Device::start_timing() { state_->clock.start(); }
void Device::stop_timing() { state_->clock.stop(); }
double Device::take_timed_seconds() { return state_->clock.take_seconds(); }

TwinRegion::TwinRegion(const Device& device, const char* name) : device_(device) {
  if (!Kokkos::Tools::profileLibraryLoaded()) return;
  exec_of(device_).fence("engine: a twin is timed without the work before it");
  Kokkos::Tools::pushRegion(std::string("twin ") + name);
}

TwinRegion::~TwinRegion() {
  if (!Kokkos::Tools::profileLibraryLoaded()) return;
  exec_of(device_).fence("engine: a twin is timed until it has run");
  Kokkos::Tools::popRegion();
}

void* detail::allocate(Memory memory, const char* label, Index bytes) {
  void* data = nullptr;
  try {
    if (on_host) {
      data = ::operator new(bytes, host_alignment);
    } else {
      data =
          memory == Memory::device ? Kokkos::kokkos_malloc<Exec::memory_space>(label, bytes) : allocate_pinned(bytes);
    }
  } catch (const std::exception&) {
    const bool on_gpu = !on_host && memory == Memory::device;
    throw SystemError("cannot allocate " + format_bytes(static_cast<double>(bytes)) + " for " + label +
                      (on_gpu ? " in the GPU's memory; is another program using it?" : "; give a smaller --memory"));
  }
  if (on_host) ask_for_huge_pages(data, bytes);
  return data;
}

void detail::release(Memory memory, void* data) {
  if (on_host) {
    ::operator delete(data, host_alignment);
  } else if (memory == Memory::device) {
    Kokkos::kokkos_free<Exec::memory_space>(data);
  } else {
    unpin(data);
    std::free(data);
  }
}

}  // namespace tessera::engine

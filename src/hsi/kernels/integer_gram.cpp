#include "hsi/kernels/integer_gram.hpp"

#include "engine/exec.hpp"
#include "hsi/triangle.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include "hsi/kernels/integer_gram_cuda.inl"
#endif

namespace tessera::hsi {

bool IntegerGram::suits(const engine::Device& device, SampleType type) {
  if (device.kernels() != engine::Kernels::tuned || sample_bytes(type) > 2) return false;
#ifdef KOKKOS_ENABLE_CUDA
  return cuda::multiplies_bytes();
#else
  return engine::on_host;
#endif
}

void IntegerGram::add(engine::Device& device, const StoredPixels& pixels, [[maybe_unused]] Index max_pixels,
                      double* parts) {
#ifdef KOKKOS_ENABLE_CUDA
  const auto add_of_type = pixels.layout.type == SampleType::int8    ? cuda::add_integer_gram<std::int8_t>
                           : pixels.layout.type == SampleType::uint8 ? cuda::add_integer_gram<std::uint8_t>
                           : pixels.layout.type == SampleType::int16 ? cuda::add_integer_gram<std::int16_t>
                                                                     : cuda::add_integer_gram<std::uint16_t>;
  add_of_type(device, pixels, max_pixels, scratch_, totals_, parts);
#else
  add_on_threads(pixels, false, parts, device.threads());
#endif
}

}  // namespace tessera::hsi

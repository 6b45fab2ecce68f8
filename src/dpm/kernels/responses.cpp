#include "dpm/kernels/responses.hpp"

#include "dpm/kernels/views.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include "dpm/kernels/responses_cuda.inl"
// It builds on those products.
#include "dpm/kernels/gather_cuda.inl"
// It reads the marks of the gathering.
#include "dpm/kernels/half_tiles_cuda.inl"
#endif

namespace tessera::dpm {
namespace portable {

void compute_responses(const engine::Exec& exec, const Responses& job, Index first_tile, Index end_tile) {
  const int side = job.tables.tile_side;
  const int area = side * side;
  const auto tables = views_of(job.tables);
  const auto features = view_of(job.features);
  const auto weights = view_of(job.weights);
  const auto marks = view_of(job.tile_marks);
  Kokkos::parallel_for(
      "dpm::responses", engine::Range(exec, first_tile * area, end_tile * area), KOKKOS_LAMBDA(Index item) {
        if (marks.extent(0) > 0 && marks[item / area] == 0) return;
        const int found = entry_of(item / area, tables.sheets, &Sheet::first_tile);
        const auto sheet = tables.sheets[found];
        const auto bank = tables.banks[found / tables.level_count];
        const auto level = tables.levels[found % tables.level_count];
        const auto tile = static_cast<int>(item / area - sheet.first_tile);
        const int row = tile / (sheet.pitch / side) * side + static_cast<int>(item % area) / side;
        const int column = tile % (sheet.pitch / side) * side + static_cast<int>(item % side);
        if (row >= sheet.rows || column >= sheet.columns) return;

        Index weight = bank.first_weight;
        for (int plane = 0; plane < bank.planes; ++plane) {
          float sum = 0;
          for (int y = sheet.top + row; y < sheet.top + row + bank.size.rows; ++y) {
            for (int u = 0; u < bank.size.columns; ++u, weight += cell_features) {
              const int x = sheet.left + column + u;
              if (y < 0 || x < 0 || y >= level.rows || x >= level.columns) {
                sum += weights[weight + truncation_feature];
                continue;
              }
              const Index cell = (level.first_cell + Index{y} * level.columns + x) * cell_features;
              float product = 0;
              for (int k = 0; k < cell_features; ++k) product += weights[weight + k] * features[cell + k];
              sum += product;
            }
          }
          tables.scores[sheet.first_score + plane * sheet.plane_size + Index{row} * sheet.pitch + column] = sum;
        }
      });
}

}  // namespace portable

Index packed_weight_bytes([[maybe_unused]] const engine::Device& device, [[maybe_unused]] std::span<const Bank> banks) {
#ifdef KOKKOS_ENABLE_CUDA
  if (tensor::is_used(device)) return tensor::packed_bytes(banks);
#endif
  return 0;
}

void pack_weights([[maybe_unused]] engine::Device& device, [[maybe_unused]] std::span<const Bank> banks,
                  [[maybe_unused]] std::span<const float> weights, [[maybe_unused]] std::span<std::byte> packed) {
#ifdef KOKKOS_ENABLE_CUDA
  if (tensor::is_used(device)) tensor::pack(engine::exec_of(device), banks, weights.data(), packed.data());
#endif
}

void compute_responses(engine::Device& device, const Responses& job, std::span<const Bank> banks,
                       std::span<const Sheet> sheets) {
  const engine::TwinRegion region(device, "dpm::responses");
  if (engine::runs_simd_twin(device)) return simd::compute_responses(job, device.threads());
  const auto& exec = engine::exec_of(device);
  const auto on_tensor_cores = [&]([[maybe_unused]] int bank) {
#ifdef KOKKOS_ENABLE_CUDA
    return tensor::is_used(device) && tensor::fits(exec, banks[bank].size);
#else
    return false;
#endif
  };
  // Banks of one size share a launch, and so do those of roots, which have too few tiles to fill a GPU one by one.
  const auto are_alike = [&](int a, int b) {
    return banks[a].size == banks[b].size ||
           (banks[a].octaves_above + banks[b].octaves_above == 0 && on_tensor_cores(a) == on_tensor_cores(b));
  };
  for (int first = job.first_bank, end = first; first < job.end_bank; first = end) {
    while (end < job.end_bank && are_alike(first, end)) ++end;
    const Index first_tile = sheets[Index{first} * job.tables.level_count].first_tile;
    const Index end_tile = sheets[Index{end} * job.tables.level_count].first_tile;
    if (first_tile == end_tile) continue;
#ifdef KOKKOS_ENABLE_CUDA
    if (on_tensor_cores(first)) {
      tensor::compute_responses(exec, job, banks.subspan(first, end - first), first_tile, end_tile);
      continue;
    }
#endif
    portable::compute_responses(exec, job, first_tile, end_tile);
  }
}

#ifdef KOKKOS_ENABLE_CUDA
bool can_gather(const engine::Device& device, std::span<const Bank> roots, std::span<const Bank> parts) {
  return tensor::is_used(device) && !parts.empty() &&
         std::all_of(roots.begin(), roots.end(),
                     [&](const Bank& bank) { return tensor::fits(engine::exec_of(device), bank.size); }) &&
         std::all_of(parts.begin(), parts.end(), [](const Bank& bank) { return bank.size == gathered_part; });
}

Index gathering_bytes(Index cells, Index tiles, Index banks) { return tensor::Batches::bytes(cells, tiles, banks); }

void prepare_gathering(engine::Device& device, std::span<const float> features, std::span<std::byte> workspace) {
  const engine::TwinRegion region(device, "dpm::responses");
  tensor::prepare_gathering(engine::exec_of(device), features, workspace);
}

void gather_responses(engine::Device& device, const Responses& job, std::span<const Sheet> sheets,
                      const Survivors& survivors, std::span<std::byte> workspace) {
  const engine::TwinRegion region(device, "dpm::responses");
  const auto& exec = engine::exec_of(device);
  const auto batches = tensor::mark(exec, job, sheets, survivors, workspace);
  if (!batches) return;
  if (job.precision == Precision::fast) return tensor::respond_where_marked(exec, job, sheets, *batches);
  tensor::gather_exactly(exec, job, survivors, *batches);
}
#else
bool can_gather(const engine::Device& /*device*/, std::span<const Bank> /*roots*/, std::span<const Bank> /*parts*/) {
  return false;
}
void prepare_gathering(engine::Device& /*device*/, std::span<const float> /*features*/,
                       std::span<std::byte> /*workspace*/) {}
Index gathering_bytes(Index /*cells*/, Index /*tiles*/, Index /*banks*/) { return 0; }
void gather_responses(engine::Device& /*device*/, const Responses& /*job*/, std::span<const Sheet> /*sheets*/,
                      const Survivors& /*survivors*/, std::span<std::byte> /*workspace*/) {}
#endif

}  // namespace tessera::dpm

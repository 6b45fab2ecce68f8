#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "engine/reducer.hpp"
#include "engine/tile_sink.hpp"
#include "hsi/dimensionality.hpp"
#include "hsi/kernels/widen.hpp"
#include "hsi/measurement.hpp"
#include "hsi/memory_plan.hpp"
#include "linalg/blas.hpp"

namespace tessera::hsi {

struct SceneSettings {
  std::optional<Index> tile_lines{};  ///< by default chosen from the memory
  Index planes = 0;                   ///< of the maps to come, if they may outweigh the cube
  Path scratch_folder = ".";          ///< for what does not fit in memory
  bool is_pinned = false;             ///< of `Cube::preloaded`
  bool shows_progress = true;
  bool keeps_tiles = true;  ///< false where one pass is expected, which then saves the time to map their memory
  Index work_rows = 0;      ///< doubles that the job keeps for each pixel of a chunk, if they may outnumber the bands
};

/// A rank's strip of the open cube: its screening and moments, and the passes over its pixels. It keeps its buffers
/// from cube to cube, so take it from `Context::kept`. Calls that pass over the cube are collective.
class Scene {
 public:
  /// Gets a chunk and the position of its first pixel in the tile.
  using VisitChunk = std::function<void(const Chunk&, Index)>;
  /// A job's own pass over the cube. It gets the usable bands, as positions in the file.
  using Pass = std::function<void(const std::vector<Index>& bands)>;

  /// Collective. It works with the team that `context` has now.
  explicit Scene(engine::Context& context);
  ~Scene();

  /// Collective. Plans with all that is left of the budget, and leaves `plan().spare_bytes` of the device's in it.
  void open(const Cube& cube, const SceneSettings& settings = {});
  /// Gives back what `open` drew, for a task that goes on to another cube.
  void release_budget();

  /// Screens the cube and adds up its moments, as a rule in one pass. Later passes leave out the same pixels. This or
  /// `screen` comes first after `open`, and the result stays until the next.
  const Measurement& measure(const ScreenSettings& settings = {});
  /// Screening alone, for a job with statistics of its own. The readers screen the cube during `pass`, so a sound cube
  /// is read once. If they find a fault that the kernels cannot leave out, the cube is measured and `pass` runs a
  /// second time, so it must start afresh; maps may be written twice. Bands of noise are kept.
  const Measurement& screen(const ScreenSettings& settings, const Pass& pass);
  /// One more pass, for the moments of the differences between each pixel and the next in its line, where both are
  /// used.
  Moments measure_differences(const std::vector<Index>& bands);
  [[nodiscard]] const Measurement& measurement() const;
  /// Of the measured moments; found on first use.
  const BandNoise& noise();
  const Eigensystems& eigensystems();
  /// Collective. (pixel, band used) scaled values of up to 2,048 pixels that are used, spread evenly over the cube.
  Matrix sample(Index max_pixels);

  /// The rows of the chunks in the passes that follow: positions in the file, and what to subtract, in a chunk's units.
  void select(const std::vector<Index>& bands, const std::vector<double>& centre);
  /// As `select`, but the chunks hold the stored samples less `centre`, with no gain or offset.
  void select_stored(const std::vector<Index>& bands, const std::vector<double>& centre);

  void for_each_chunk(const std::string& label, const VisitChunk& visit);
  /// Visits runs of at most `max_pixels`, without widening them.
  void for_each_stored(const std::string& label, Index max_pixels,
                       const std::function<void(const StoredPixels&)>& visit);
  /// As `for_each_stored`, a whole tile at a time. `visit` is called once a round, even for an empty tile.
  void for_each_stored_tile(const std::string& label, const std::function<void(LineRange, const StoredPixels&)>& visit);
  /// `fill` computes `planes` values for each pixel of a chunk; they go to `write` a tile at a time.
  /// `Maps::first_pixel` says where the chunk lies.
  void write_maps(const std::string& label, Index planes, const WriteLines& write,
                  const std::function<void(const Chunk&, const Maps&)>& fill);
  /// As `write_maps`, for kernels that read a whole tile's stored samples.
  void write_maps_of_stored(const std::string& label, Index planes, const WriteLines& write,
                            const std::function<void(const StoredPixels&, const Maps&)>& fill);

  /// The selected bands of whole lines in device memory, which need not be one of the scene's tiles.
  [[nodiscard]] StoredPixels stored(const std::byte* tile, Index lines) const;
  /// Queued. Up to one pixel more than `plan().chunk_pixels`; valid until the next chunk.
  Chunk widened(const StoredPixels& pixels);
  /// Widens a tile, a chunk at a time.
  void for_each_chunk_of(const StoredPixels& tile, const VisitChunk& visit);
  /// Queued. `products = weights * chunk`, where `weights` is (row, band) and `products` has the chunk's stride.
  void multiply(std::span<const double> weights, const Chunk& chunk, std::span<double> products);
  /// What `widened` applies to each selected band, in device memory.
  [[nodiscard]] std::span<const BandMap> band_maps() const { return band_maps_.span(); }
  /// The room that the plan leaves for what is computed from a chunk: as much as a chunk of all bands takes.
  std::span<double> chunk_products();

  /// Waits for the device, and adds its time to the task's.
  void count_compute_time();
  /// Counts algebra that more ranks would not shorten.
  void count_serial_time(double seconds);

  [[nodiscard]] const Cube& cube() const { return cube_; }
  [[nodiscard]] const SceneSettings& settings() const { return settings_; }
  [[nodiscard]] const MemoryPlan& plan() const { return plan_; }
  /// This rank's lines, and the height of the tiles that writers get.
  [[nodiscard]] const Strip& strip() const { return plan_.tiles.strip; }
  [[nodiscard]] Timers& timers() const { return context.timers(); }
  Progress& progress() { return settings_.shows_progress ? context.progress() : silent_; }
  [[nodiscard]] Index chunk_stride() const;
  /// The size of the moments that the ranks added up.
  [[nodiscard]] Index reduced_bytes() const;

  engine::Context& context;
  Team& team;
  engine::Device& device;
  engine::Reducer& reducer;
  linalg::Blas blas;
  double serial_seconds = 0;

 private:
  friend class Screening;
  struct State;

  /// Forgets the tiles that are in memory. `cube` has the layout that was planned for.
  void read_from(const Cube& cube);
  /// Finds those of the noise and the eigensystems that are wanted and not yet known, side by side.
  void decompose(const Moments& moments, bool wants_noise, bool wants_eigensystems);
  /// A pixel is left out if it lacks a value in any band that is selected or is one of these, or if `drops_flat` is set
  /// and it is flat across them all.
  void require_bands(std::vector<Index> bands, bool drops_flat);
  void select_mapped(const std::vector<Index>& bands, const std::vector<BandMap>& maps);
  void stream_tiles(const std::string& label, const std::function<void(LineRange, const StoredPixels&)>& visit);

  Cube cube_;
  SceneSettings settings_;
  MemoryPlan plan_{};
  std::unique_ptr<State> state_;
  engine::Lease host_lease_;
  engine::Lease gpu_lease_;
  Progress silent_;

  std::vector<Index> required_bands_;
  bool drops_flat_ = false;
  bool keeps_bright_ = false;
  engine::Tiles tiles_;
  engine::TileSink sink_;
  engine::Buffer<Index> bands_{"hsi::bands"};
  engine::Buffer<BandMap> band_maps_{"hsi::band_maps"};
  engine::Buffer<double> chunk_{"hsi::chunk"};
  engine::Buffer<double> products_{"hsi::chunk_products"};
};

inline linalg::WideMatrix bands_of(const Chunk& chunk) {
  return {chunk.values, chunk.bands, chunk.pixels, chunk.stride};
}

}  // namespace tessera::hsi

#include "tests/support/cubes.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>

#include "hsi/synthetic.hpp"

namespace tessera::test {

Pixels mixed_pixels(const Mixture& mixture) {
  Pixels pixels{mixture.lines, mixture.samples, Matrix(mixture.lines * mixture.samples, mixture.bands)};
  const hsi::SyntheticScene scene(hsi::smooth_spectra(mixture.materials, mixture.bands, mixture.seed),
                                  {pixels.values.rows(), 0.5, mixture.snr_db, true, mixture.seed});
  std::vector<double> fractions(mixture.materials);
  for (Index pixel = 0; pixel < pixels.values.rows(); ++pixel)
    scene.make_pixel(pixel, fractions, pixels.values.row(pixel));
  if (mixture.scale > 1) {
    for (double& value : pixels.values.values()) value = std::round(value * mixture.scale);
  }
  return pixels;
}

std::string stored_bytes(const Pixels& pixels, SampleType type, const std::string& interleave, bool big_endian) {
  const Index bands = pixels.values.columns();
  const Index size = sample_bytes(type);
  std::string bytes(pixels.values.rows() * bands * size, '\0');
  const bool by_band = interleave == "bsq";
  const bool by_line = interleave == "bil";
  for (Index pixel = 0; pixel < pixels.values.rows(); ++pixel) {
    for (Index band = 0; band < bands; ++band) {
      Index position = pixel * bands + band;
      if (by_band) position = band * pixels.values.rows() + pixel;
      if (by_line) position = (pixel / pixels.samples * bands + band) * pixels.samples + pixel % pixels.samples;
      char* place = bytes.data() + position * size;
      with_sample_type(type, [&](auto sample) {
        sample = static_cast<decltype(sample)>(pixels.values(pixel, band));
        std::memcpy(place, &sample, sizeof(sample));
      });
      if (big_endian) std::reverse(place, place + size);
    }
  }
  return bytes;
}

std::string envi_header(const Pixels& pixels, int data_type, const std::string& interleave) {
  using std::to_string;
  return "ENVI\nsamples = " + to_string(pixels.samples) + "\nlines = " + to_string(pixels.lines) +
         "\nbands = " + to_string(pixels.values.columns()) + "\ndata type = " + to_string(data_type) +
         "\ninterleave = " + interleave + "\n";
}

std::string write_int16_envi(const std::string& stem, const Pixels& pixels, const std::string& interleave,
                             const std::string& more_keys) {
  create_directories(folder_of(stem));
  std::ofstream(stem + ".img", std::ios::binary) << stored_bytes(pixels, SampleType::int16, interleave);
  std::ofstream(stem + ".hdr") << envi_header(pixels, 2, interleave) << more_keys;
  return stem + ".hdr";
}

Cube cube_in_memory(const Pixels& pixels, SampleType type, double scale, bool bands_last) {
  Cube cube;
  cube.name = "cube";
  cube.layout = {pixels.lines, pixels.samples, pixels.values.columns(), type, bands_last};
  cube.scale = scale;
  cube.has_small_integers = sample_bytes(type) <= 2;
  const auto bytes = std::make_shared<std::string>(stored_bytes(pixels, type, bands_last ? "bip" : "bil"));
  cube.read = [bytes, line_bytes = cube.layout.line_bytes()](LineRange lines, std::byte* samples) {
    std::memcpy(samples, bytes->data() + lines.first * line_bytes, lines.count * line_bytes);
  };
  return cube;
}

Pixels pixels_of(const Cube& cube) {
  const auto& layout = cube.layout;
  Pixels pixels{layout.lines, layout.samples, Matrix(layout.pixels(), layout.bands)};
  // Pieces of three lines make the reader start in mid-file.
  std::vector<std::byte> bytes(layout.lines * layout.line_bytes());
  for (Index line = 0; line < layout.lines; line += 3) {
    cube.read({line, std::min<Index>(3, layout.lines - line)}, bytes.data() + line * layout.line_bytes());
  }
  with_sample_type(layout.type, [&]<class Sample>(Sample) {
    for (Index pixel = 0; pixel < layout.pixels(); ++pixel) {
      for (Index band = 0; band < layout.bands; ++band) {
        const Index offset = layout.offset(pixel / layout.samples, pixel % layout.samples, band);
        pixels.values(pixel, band) = static_cast<double>(reinterpret_cast<const Sample*>(bytes.data())[offset]);
      }
    }
  });
  return pixels;
}

double greatest_difference(std::span<const double> some, std::span<const double> others) {
  double greatest = some.size() == others.size() ? 0 : HUGE_VAL;
  for (std::size_t i = 0; i < std::min(some.size(), others.size()); ++i) {
    if (std::isnan(some[i]) != std::isnan(others[i])) return HUGE_VAL;
    greatest = std::fmax(greatest, std::abs(some[i] - others[i]));
  }
  return greatest;
}

namespace {

hsi::Scene& scene_for(engine::Context& context, const Bench::Options& options) {
  context.begin_task({"unmix", options.memory_bytes, options.device_bytes, options.kernels});
  return context.kept<hsi::Scene>();
}

}  // namespace

Bench::Bench(const Cube& cube, const Options& options, const ChainSettings& settings)
    : layout_(cube.layout),
      team_(Placement{.threads = options.threads}),
      scene(scene_for(context_, options)),
      unmixer(context_.kept<hsi::Unmixer>()) {
  scene.open(cube, {.tile_lines = options.tile_lines, .scratch_folder = options.scratch_folder});
  statistics = {
      scene.measure({.screens = settings.screens, .needs_histograms = settings.criterion == hsi::Criterion::id}),
      unmixer.analyse({settings.estimator, {1e-3}, settings.criterion})};
}

hsi::Extraction Bench::extract(Index endmembers, Index restarts, Index seed, hsi::Method method) {
  return unmixer.extract({endmembers, method, restarts, seed}, first_indices(std::ssize(statistics.ranking)));
}

Matrix Bench::map(const Matrix& spectra, hsi::Constraint constraint) {
  const auto kept = first_indices(spectra.columns());
  Matrix planes(spectra.rows() + 1, layout_.pixels());
  std::ranges::fill(planes.values(), -1e9);
  unmixer.check(spectra, kept, constraint);
  unmixer.map(spectra, kept, constraint, [&](LineRange lines, const float* values) {
    const Index pixels = lines.count * layout_.samples;
    for (Index plane = 0; plane < planes.rows(); ++plane) {
      std::copy_n(values + plane * pixels, pixels, planes.row(plane).begin() + lines.first * layout_.samples);
    }
    return std::shared_future<void>{};
  });
  return planes;
}

}  // namespace tessera::test

#include "base/error.hpp"
#include "io/cubes/chunk_grid.hpp"
#include "io/hdf5/library.hpp"
#include "io/hdf5/reader.hpp"
#include "io/rasters/geotiff.hpp"
#include "tests/fuzz/targets.hpp"

namespace tessera::fuzz {

void tiff_cube(const std::string& input, const Path& folder) {
  const auto tiff = io::open_geotiff(saved(folder / "cube.tif", input));
  if (!tiff) throw InputError("only GDAL can read it");
  const auto& file = tiff->raster.file;
  const auto& layout = file.cube.layout;
  require(!tiff->is_described || std::ssize(tiff->raster.bands) == layout.bands, "a band is not described");
  // A compressed file may truly hold more, and that only takes time.
  if (layout.lines * layout.line_bytes() > mebibyte || (file.chunks && file.chunks->array.buffer_bytes > mebibyte))
    return;
  std::vector whole(layout.lines * layout.line_bytes(), std::byte{0});
  std::vector in_two(whole.size(), std::byte{1});
  const Index half = layout.lines / 2;
  file.cube.read({0, layout.lines}, whole.data());
  file.cube.read({0, half}, in_two.data());
  file.cube.read({half, layout.lines - half}, &in_two[half * layout.line_bytes()]);
  require(whole == in_two, "samples are left unread, or depend on the lines that are asked for");
}

/// A chunk of 4 x 5 x 6 samples as it is stored, after a byte with the mask of the filters that it skipped.
void hdf5_chunk(const std::string& input, const Path& folder) {
  using io::hdf5::check;
  using io::hdf5::Id;
  if (input.size() < 2) throw InputError("there is no chunk");
  const auto path = folder / "chunk.h5";
  const std::vector<Index> shape = {3, 5, 6};
  remove(path);
  io::hdf5::on_file(path, ExitCode::failure, "cannot write", [&] {
    const std::vector<hsize_t> extents(shape.begin(), shape.end());
    const std::vector<hsize_t> limits = {H5S_UNLIMITED, 5, 6};
    const std::vector<hsize_t> chunk = {4, 5, 6};
    const std::vector<hsize_t> corner(3);
    const Id creation(H5Pcreate(H5P_DATASET_CREATE));
    check(H5Pset_chunk(creation, 3, chunk.data()));
    check(H5Pset_shuffle(creation));
    check(H5Pset_deflate(creation, 1));
    const Id file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, io::hdf5::unlocked_access()));
    const Id space(H5Screate_simple(3, extents.data(), limits.data()));
    const Id dataset(H5Dcreate2(file, "cube", H5T_STD_I16BE, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    check(H5Dwrite_chunk(dataset, H5P_DEFAULT, input[0] & 3, corner.data(), input.size() - 1, &input[1]));
  });
  const auto cube = io::open_cube({.path = path, .band_axis = "last"}).cube;
  std::vector<std::byte> ours(cube.layout.lines * cube.layout.line_bytes());
  auto librarys = ours;
  cube.read({0, cube.layout.lines}, ours.data());
  io::Hdf5Reader(path).read_box("/cube", {0, 0, 0}, shape, SampleType::int16, librarys.data());
  require(ours == librarys, "HDF5 reads other samples");
}

}  // namespace tessera::fuzz

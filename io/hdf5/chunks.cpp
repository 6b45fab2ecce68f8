#include "io/hdf5/chunks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "io/chunks.hpp"
#include "io/cubes/raw_cube.hpp"

namespace tessera::io {
namespace {

/// Unset unless the file holds the bits of `type`, in one byte order or the other.
std::optional<bool> has_swapped_bytes(hid_t dataset, SampleType type) {
  const hdf5::Id stored(H5Dget_type(dataset));
  if (H5Tequal(stored, hdf5::native_type(type)) > 0) return false;
  const hdf5::Id swapped(H5Tcopy(hdf5::native_type(type)));
  hdf5::check(H5Tset_order(swapped, H5Tget_order(swapped) == H5T_ORDER_LE ? H5T_ORDER_BE : H5T_ORDER_LE));
  return H5Tequal(stored, swapped) > 0 ? std::optional(true) : std::nullopt;
}

/// Each filter's bit in the mask of those that a chunk skipped, or 0 if the dataset does not have it.
struct ChunkFilters {
  unsigned shuffle = 0;
  unsigned deflate = 0;
};

/// Unset unless all are ours to undo.
std::optional<ChunkFilters> own_filters(hid_t creation, Index sample_bytes) {
  unsigned options = 0;
  // With this, chunks at the edges skip the filters, and their masks do not say so.
  if (H5Pget_chunk_opts(creation, &options) < 0 || options != 0) return std::nullopt;
  ChunkFilters filters;
  for (int position = 0; position < H5Pget_nfilters(creation); ++position) {
    std::size_t count = 1;
    unsigned parameter = 0;
    const auto filter = H5Pget_filter2(creation, position, nullptr, &count, &parameter, 0, nullptr, nullptr);
    if (filter == H5Z_FILTER_SHUFFLE && position == 0 && parameter == sample_bytes) {
      filters.shuffle = 1U << position;
    } else if (filter == H5Z_FILTER_DEFLATE && filters.deflate == 0) {
      filters.deflate = 1U << position;
    } else {
      return std::nullopt;
    }
  }
  return filters;
}

class Hdf5Chunks {
 public:
  /// Under the lock.
  Hdf5Chunks(hdf5::Id dataset, Path path, std::shared_ptr<const File> file, ArrayInfo array)
      : dataset_(std::move(dataset)), path_(std::move(path)), file_(std::move(file)), array_(std::move(array)) {
    const hdf5::Id creation(H5Dget_create_plist(dataset_));
    shape_.resize(array_.shape.size());
    hdf5::check(H5Pget_chunk(creation, static_cast<int>(shape_.size()), shape_.data()));
    samples_ = std::accumulate(shape_.begin(), shape_.end(), Index{1}, std::multiplies{});
    is_compressed_ = H5Pget_nfilters(creation) > 0;
    const auto swapped = has_swapped_bytes(dataset_, *array_.type);
    if (swapped) filters_ = own_filters(creation, sample_bytes(*array_.type));
    is_swapped_ = swapped.value_or(false);
    reads_by_address_ = addresses_are_cheap_and_sound();
  }

  static ArrayChunks described(const std::shared_ptr<const Hdf5Chunks>& chunks) {
    return {{chunks->shape_.begin(), chunks->shape_.end()},
            chunks->is_compressed_,
            chunks->max_stored_bytes() + chunks->plain_bytes() + chunk_piece_bytes,
            std::bind_front(&Hdf5Chunks::decode, chunks)};
  }

  void decode(const std::vector<Index>& origin, ChunkBuffers& buffers, const TakeSamples& take) const {
    const std::vector<hsize_t> start(origin.begin(), origin.end());
    unsigned skipped = 0;
    auto bytes = filters_ ? read_stored(start, buffers.stored, skipped) : std::span<std::byte>();
    if (bytes.empty()) return take(0, samples_, read_by_library(start, buffers.plain));
    if ((filters_->deflate & ~skipped) != 0) bytes = inflate_chunk(bytes, plain_bytes(), buffers);
    if (std::ssize(bytes) != plain_bytes()) fail_on(start);
    const Index size = sample_bytes(*array_.type);
    for (Index first = 0; first < samples_; first += chunk_piece_bytes / size) {
      const Index count = std::min(chunk_piece_bytes / size, samples_ - first);
      auto piece = bytes.subspan(first * size, count * size);
      if ((filters_->shuffle & ~skipped) != 0) {
        piece = buffers.piece.reserve(count * size);
        unshuffle(bytes.data() + first, samples_, count, size, piece.data());
      }
      if (is_swapped_) swap_byte_order(piece, size);
      take(first, count, piece.data());
    }
  }

 private:
  [[nodiscard]] Index plain_bytes() const { return samples_ * sample_bytes(*array_.type); }
  /// The most that any of zlib's settings makes of random bytes.
  [[nodiscard]] Index max_stored_bytes() const { return plain_bytes() + plain_bytes() / 7 + 1024; }

  /// HDF5 before 1.14 walks the whole index to give one chunk's address, which beats copying the chunk under the lock
  /// only where chunks are few. It also may give a wrong one in a file with a user block, or a dataset that can grow.
  [[nodiscard]] bool addresses_are_cheap_and_sound() const {
    constexpr double copied_bytes_per_index_entry = 128;
    std::vector<hsize_t> max_shape(shape_.size());
    hdf5::check(H5Sget_simple_extent_dims(hdf5::Id(H5Dget_space(dataset_)), nullptr, max_shape.data()));
    hsize_t user_block_bytes = 0;
    hdf5::check(H5Pget_userblock(hdf5::Id(H5Fget_create_plist(hdf5::Id(H5Iget_file_id(dataset_)))), &user_block_bytes));
    const double chunks = array_.size() / static_cast<double>(samples_);
    return user_block_bytes == 0 && std::equal(max_shape.begin(), max_shape.end(), array_.shape.begin()) &&
           chunks * copied_bytes_per_index_entry < static_cast<double>(plain_bytes());
  }

  [[noreturn]] void fail_on(const std::vector<hsize_t>& start) const {
    throw InputError(fmt::format("{}: is damaged: the chunk of {} that starts at ({}) cannot be decompressed",
                                 path_.string(), array_.name, fmt::join(start, ", ")));
  }

  void guarded(const std::function<void()>& work) const {
    hdf5::on_file(path_, ExitCode::bad_input, "cannot read as HDF5", work);
  }

  /// Nothing for a chunk that was never written, or that the index cannot find.
  std::span<std::byte> read_stored(const std::vector<hsize_t>& start, ByteBuffer& buffer, unsigned& skipped) const {
    std::span<std::byte> bytes;
    haddr_t address = HADDR_UNDEF;
    guarded([&] {
      hsize_t size = 0;
      if (H5Dget_chunk_storage_size(dataset_, start.data(), &size) < 0 || size == 0) return;
      if (size > static_cast<hsize_t>(max_stored_bytes())) fail_on(start);
      bytes = buffer.reserve(static_cast<Index>(size));
      if (reads_by_address_) hdf5::check(H5Dget_chunk_info_by_coord(dataset_, start.data(), &skipped, &address, &size));
      if (address != HADDR_UNDEF) return;
#if H5_VERSION_GE(2, 0, 0)
      std::size_t room = bytes.size();
      hdf5::check(H5Dread_chunk2(dataset_, H5P_DEFAULT, start.data(), &skipped, bytes.data(), &room));
#else
      hdf5::check(H5Dread_chunk(dataset_, H5P_DEFAULT, start.data(), &skipped, bytes.data()));
#endif
    });
    if (address == HADDR_UNDEF) return bytes;
    if (address > static_cast<haddr_t>(file_bytes_)) fail_on(start);
    file_->read(static_cast<Index>(address), bytes);
    return bytes;
  }

  const std::byte* read_by_library(const std::vector<hsize_t>& start, ByteBuffer& buffer) const {
    const auto plain = buffer.reserve(plain_bytes());
    std::ranges::fill(plain, std::byte{0});
    auto count = shape_;
    for (std::size_t axis = 0; axis < count.size(); ++axis)
      count[axis] = std::min<hsize_t>(count[axis], array_.shape[axis] - start[axis]);
    guarded([&] {
      const hdf5::Id in_file(H5Dget_space(dataset_));
      const hdf5::Id in_memory(H5Screate_simple(static_cast<int>(shape_.size()), shape_.data(), nullptr));
      const std::vector<hsize_t> corner(shape_.size());
      hdf5::check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
      hdf5::check(H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, corner.data(), nullptr, count.data(), nullptr));
      hdf5::check(H5Dread(dataset_, hdf5::native_type(*array_.type), in_memory, in_file, H5P_DEFAULT, plain.data()));
    });
    return plain.data();
  }

  hdf5::Id dataset_;
  Path path_;
  std::shared_ptr<const File> file_;
  Index file_bytes_ = file_->size();
  ArrayInfo array_;
  std::vector<hsize_t> shape_;
  Index samples_ = 0;
  std::optional<ChunkFilters> filters_;  ///< unset if the library must decode
  bool is_compressed_ = false;
  bool is_swapped_ = false;
  bool reads_by_address_ = false;
};

}  // namespace

DirectAccess hdf5_direct_access(hid_t library_file, const Path& path, const std::shared_ptr<const File>& file,
                                const ArrayInfo& array) {
  DirectAccess access;
  hdf5::on_file(path, ExitCode::bad_input, "cannot read as HDF5", [&] {
    // Each chunk is read once, so a cache of them would only take memory.
    const hdf5::Id uncached(H5Pcreate(H5P_DATASET_ACCESS));
    hdf5::check(H5Pset_chunk_cache(uncached, 0, 0, H5D_CHUNK_CACHE_W0_DEFAULT));
    hdf5::Id dataset(H5Dopen2(library_file, array.name.c_str(), uncached));
    const hdf5::Id creation(H5Dget_create_plist(dataset));
    if (H5Pget_layout(creation) == H5D_CHUNKED) {
      access.chunks = Hdf5Chunks::described(std::make_shared<Hdf5Chunks>(std::move(dataset), path, file, array));
      return;
    }
    const auto swapped = has_swapped_bytes(dataset, *array.type);
    const haddr_t offset = H5Dget_offset(dataset);
    const double end = static_cast<double>(offset) + array.size() * static_cast<double>(sample_bytes(*array.type));
    // Beside a user block, a dataset that was never written has an offset too.
    if (swapped && offset != HADDR_UNDEF && H5Pget_external_count(creation) == 0 && H5Dget_storage_size(dataset) > 0 &&
        end <= static_cast<double>(file->size()))
      access.contiguous = {.file = file, .offset_bytes = static_cast<Index>(offset), .swapped = *swapped};
  });
  return access;
}

}  // namespace tessera::io

#include "io/chunks.hpp"

#include <libdeflate.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <new>
#include <utility>

namespace tessera::io {
namespace {

template <class Visit>
void with_word(Index bytes, const Visit& visit) {
  switch (bytes) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

template <Index bytes>
void join_planes(const unsigned char* __restrict planes, Index step, Index count, unsigned char* __restrict samples) {
  for (Index i = 0; i < count; ++i) {
    for (Index plane = 0; plane < bytes; ++plane) samples[i * bytes + plane] = planes[plane * step + i];
  }
}

template <class Word>
void add_words(const Word* __restrict before, Index count, Word* __restrict words) {
  for (Index i = 0; i < count; ++i) words[i] += before[i];
}

/// Each lane gets the sum of itself and those before it, in steps that double.
template <std::size_t distance = 1, class Vector, std::size_t... lane>
Vector lane_sums(Vector words, std::index_sequence<lane...> lanes) {
  if constexpr (distance >= sizeof...(lane)) {
    return words;
  } else {
    const Vector shifted = __builtin_shufflevector(Vector{}, words, (sizeof...(lane) - distance + lane)...);
    return lane_sums<2 * distance>(words + shifted, lanes);
  }
}

template <class Word>
void running_sums(Word* words, Index count) {
  using Vector [[gnu::vector_size(16)]] = Word;
  constexpr Index lanes = 16 / sizeof(Word);
  Word sum = 0;
  Index i = 0;
  for (; i + lanes <= count; i += lanes) {
    Vector sums;
    std::memcpy(&sums, words + i, sizeof sums);
    sums = lane_sums(sums, std::make_index_sequence<lanes>());
    const Word total = sums[lanes - 1];
    sums += sum;
    std::memcpy(words + i, &sums, sizeof sums);
    sum += total;
  }
  for (; i < count; ++i) words[i] = sum += words[i];
}

}  // namespace

std::span<std::byte> ByteBuffer::reserve(Index bytes) {
  constexpr Index huge_page_bytes = 2 * mebibyte;
  if (bytes > capacity_bytes_) {
    const Index alignment = bytes >= huge_page_bytes ? huge_page_bytes : 64;
    const Index rounded = round_up(bytes, alignment);
    data_.reset();
    data_.reset(static_cast<std::byte*>(std::aligned_alloc(alignment, rounded)));
    capacity_bytes_ = data_ ? rounded : 0;
    if (!data_) throw std::bad_alloc();
    if (alignment == huge_page_bytes) ::madvise(data_.get(), rounded, MADV_HUGEPAGE);
  }
  return {data_.get(), static_cast<std::size_t>(bytes)};
}

std::span<std::byte> inflate_chunk(std::span<const std::byte> stream, Index max_bytes, ChunkBuffers& buffers) {
  if (!buffers.inflater) buffers.inflater.reset(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!buffers.inflater) throw std::bad_alloc();
  if (stream.empty()) return {};
  const auto plain = buffers.plain.reserve(max_bytes);
  std::size_t bytes = 0;
  const auto verdict = libdeflate_zlib_decompress(buffers.inflater.get(), stream.data(), stream.size(), plain.data(),
                                                  plain.size(), &bytes);
  return plain.first(verdict == LIBDEFLATE_SUCCESS ? bytes : 0);
}

void unshuffle(const std::byte* planes, Index plane_step, Index count, Index sample_bytes, std::byte* samples) {
  with_word(sample_bytes, [&]<class Word>(Word) {
    join_planes<sizeof(Word)>(reinterpret_cast<const unsigned char*>(planes), plane_step, count,
                              reinterpret_cast<unsigned char*>(samples));
  });
}

void undo_differences(std::span<std::byte> line, Index word_bytes, Index stride) {
  with_word(word_bytes, [&]<class Word>(Word) {
    auto* const words = reinterpret_cast<Word*>(line.data());
    const Index count = std::ssize(line) / word_bytes;
    if (stride == 1) return running_sums(words, count);
    for (Index pixel = stride; pixel < count; pixel += stride) add_words(words + pixel - stride, stride, words + pixel);
  });
}

}  // namespace tessera::io

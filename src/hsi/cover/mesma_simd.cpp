#include <algorithm>
#include <cmath>

#include "base/thread_share.hpp"
#include "hsi/cover/mesma_kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hsi/cover/mesma_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessera::hsi::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<double, 8> tag;
using Real = hn::Vec<decltype(tag)>;
using Mask = hn::Mask<decltype(tag)>;
constexpr int lanes = hn::MaxLanes(tag);
/// A chunk's rows are padded to 16 pixels.
constexpr int vectors = std::min(4, 16 / lanes);
constexpr int spectra_at_once = 1;

HWY_INLINE Real load(const double* from) { return hn::LoadU(tag, from); }
HWY_INLINE void store_where(Mask holds, Real value, double* to) {
  hn::StoreU(hn::IfThenElse(holds, value, load(to)), tag, to);
}
HWY_INLINE Real splat(double value) { return hn::Set(tag, value); }
HWY_INLINE Real less_product(Real c, Real a, Real b) { return hn::NegMulAdd(a, b, c); }
HWY_INLINE Real lesser_of(Real a, Real b) { return hn::Min(a, b); }
HWY_INLINE Real greater_of(Real a, Real b) { return hn::Max(a, b); }
HWY_INLINE Mask both(Mask a, Mask b) { return hn::And(a, b); }
HWY_INLINE bool any(Mask holds) { return !hn::AllFalse(tag, holds); }

template <class T>
struct Rows {
  T* values;
  Index stride = 1;

  HWY_INLINE T& operator()(Index row, Index column = 0) const { return values[row * stride + column]; }
};

struct SearchArrays {
  Rows<const LibraryEntry> entries;
  Rows<const double> gram, products, used, squares;
  Rows<float> maps;
};

#include "hsi/cover/model_search.inl"

}  // namespace

void choose_models_of_share(const MesmaRules& rules, const MesmaTables& tables, const Chunk& chunk, const Maps& maps,
                            Index begin, Index end) {
  // Copies cannot be aliased by what the search stores, so they stay in registers.
  const MesmaRules own_rules = rules;
  const SearchArrays arrays{
      {tables.entries.data()}, {tables.gram.data(), rules.spectra}, {tables.products.data(), chunk.stride},
      {chunk.used()},          {chunk.squared_lengths()},           {maps.values, maps.stride}};
  for (Index first = begin; first < end; first += ModelSearch::pixels)
    ModelSearch(own_rules, arrays, first, static_cast<int>(std::min<Index>(ModelSearch::pixels, end - first))).run();
}

}  // namespace tessera::hsi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessera::hsi::simd {

HWY_EXPORT(choose_models_of_share);

void choose_models(const MesmaRules& rules, const MesmaTables& tables, const Chunk& chunk, const Maps& maps,
                   int threads) {
  share_among_threads(chunk.pixels, threads, [&](int /*thread*/, Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(choose_models_of_share)(rules, tables, chunk, maps, begin, end);
  });
}

}  // namespace tessera::hsi::simd
#endif

#pragma once

#include "dpm/kernels/tables.hpp"
#include "engine/exec.hpp"

// For the files that hold Kokkos kernels.
namespace tessera::dpm {

template <class T>
using Vector = engine::View<T*>;
using engine::view_of;

using TableViews = TablesOf<Vector>;

inline TableViews views_of(const Tables& tables) {
  return {view_of(tables.levels), view_of(tables.banks),  view_of(tables.sheets), view_of(tables.terms),
          view_of(tables.rules),  view_of(tables.scores), tables.level_count,     tables.tile_side};
}

}  // namespace tessera::dpm

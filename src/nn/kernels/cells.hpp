#pragma once

#include "engine/exec.hpp"

namespace tessera::nn {

/// Values that a GPU thread moves with one instruction.
template <int count>
struct alignas(count * sizeof(float)) Pack {
  float at[count];
};

using Four = Pack<4>;
using engine::View;
using engine::view_of;

/// `floats` values, as packs of them.
template <class Packs, class Float>
View<Packs*> packs_of(Float* values, Index floats) {
  return View<Packs*>(reinterpret_cast<Packs*>(values), bytes_of<float>(floats) / bytes_of<Packs>(1));
}

namespace detail {

template <class Work>
struct Cells {
  KOKKOS_FUNCTION void operator()(Index item) const {
    if constexpr (engine::on_host) {
      // Stores cannot change a local copy, so what it captured stays in registers.
      const Work own = work;
#pragma omp simd
      for (int column = 0; column < columns; ++column) own(item, column);
    } else {
      work(item / columns, static_cast<int>(item % columns));
    }
  }

  int columns;
  Work work;
};

}  // namespace detail

/// Calls `work(row, column)`. A core takes whole rows, which vectorise; a GPU thread takes one cell.
template <class Work>
void for_each_cell(const engine::Device& device, const char* label, Index rows, int columns, const Work& work) {
  Kokkos::parallel_for(label, engine::Range(engine::exec_of(device), 0, engine::on_host ? rows : rows * columns),
                       detail::Cells<Work>{columns, work});
}

}  // namespace tessera::nn

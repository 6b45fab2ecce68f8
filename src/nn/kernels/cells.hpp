#pragma once

#include "engine/exec.hpp"

namespace tessera::nn {

/// Values that a GPU thread moves with one instruction.
template <int count>
struct alignas(count * sizeof(float)) Pack {
  float at[count];
};

namespace detail {

template <class Work>
struct Cells {
  KOKKOS_FUNCTION void operator()(Index item) const {
#ifdef __CUDACC__
    work(item / columns, static_cast<int>(item % columns));
#else
    const Work own = work;
#pragma omp simd
    for (int column = 0; column < columns; ++column) own(item, column);
#endif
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

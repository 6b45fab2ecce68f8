// Kokkos also parses a number and prints here, which takes symbols that cmake/debian-kokkos may have had to supply.
#include <Kokkos_Core.hpp>
#include <cstdlib>
#include <iostream>

int main() {
  setenv("KOKKOS_NUM_THREADS", "2", 1);
  const Kokkos::ScopeGuard kokkos;
  Kokkos::print_configuration(std::cout);
  const Kokkos::View<int*> numbers("probe::numbers", 100);
  Kokkos::parallel_for("probe::fill", 100, [=](int index) { numbers(index) = index + 1; });
  int sum = 0;
  Kokkos::parallel_reduce(
      "probe::sum", 100, [=](int index, int& own) { own += numbers(index); }, sum);
  return sum == 5050 && numbers.label() == "probe::numbers" ? EXIT_SUCCESS : EXIT_FAILURE;
}

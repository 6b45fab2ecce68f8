#include "io/cubes/array_choice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "io/cubes/wavelengths.hpp"

namespace tessera::io {
namespace {

/// An array with no more planes than this may be abundances, a quicklook or the viewing geometry.
constexpr Index max_ancillary_planes = 24;

bool has_word(const ArrayInfo& array, std::initializer_list<std::string_view> words,
              std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(words_in_name(array.name), [&](const std::string& word) {
    return std::ranges::count(words, word) > 0 ||
           std::ranges::any_of(starts, [&](std::string_view start) { return word.starts_with(start); });
  });
}

bool names_abundances(const ArrayInfo& array) { return has_word(array, {}, {"abund", "fraction"}); }

bool names_ancillary(const ArrayInfo& array) {
  return names_abundances(array) || array.name == "A" || array.type_name == "logical" ||
         has_word(array,
                  {"gt", "qa", "qc", "unc", "std", "obs", "glt", "igm", "loc", "rgb", "err", "mask", "masks", "noise"},
                  {"truth", "label", "qual", "flag", "error", "uncert", "sigma"});
}

bool names_spectra(const ArrayInfo& array) {
  return has_word(array, {"rrs", "rfl", "rdn", "rhos", "rhot", "rhow"}, {"reflect", "radianc"});
}

/// A few planes beside a matrix of as many pixels and far more bands are that matrix's abundances.
void refuse_abundances(const std::vector<ArrayInfo>& all, const CubeCandidate& chosen) {
  const auto& array = chosen.array;
  const double pixels = array.size() / static_cast<double>(chosen.bands);
  for (const auto& other : all) {
    if (chosen.bands > max_ancillary_planes || !other.type || other.shape.size() != 2 || names_ancillary(other) ||
        other.size() < 2 * array.size() ||
        std::ranges::none_of(other.shape, [&](Index extent) { return static_cast<double>(extent) == pixels; }))
      continue;
    throw InputError(fmt::format(
        "{} could be the cube, or the abundances of {}; choose with --variable, and give a matrix its --shape",
        array.describe(), other.describe()));
  }
  if (!names_abundances(array)) return;
  throw InputError(fmt::format("holds no cube but {}, whose name says otherwise; to read it, name it with --variable",
                               array.describe()));
}

}  // namespace

std::size_t choose_cube(const std::vector<ArrayInfo>& all, const std::vector<CubeCandidate>& candidates,
                        const std::string& named, const std::string& forms) {
  auto left = candidates;
  const auto narrow = [&](const auto& keeps) {
    if (named.empty() && std::ranges::any_of(left, keeps)) std::erase_if(left, std::not_fn(keeps));
  };
  narrow([](const CubeCandidate& one) { return !names_ancillary(one.array); });
  Index widest_bands = 0;
  for (const auto& one : left) widest_bands = std::max(widest_bands, one.bands);
  narrow([&](const CubeCandidate& one) { return one.bands > max_ancillary_planes || one.bands > widest_bands / 2; });
  narrow([](const CubeCandidate& one) { return one.has_wavelengths; });
  narrow([](const CubeCandidate& one) { return names_spectra(one.array); });

  std::vector<ArrayInfo> arrays;
  for (const auto& one : left) arrays.push_back(one.array);
  const auto role = arrays.empty() || !named.empty() ? "the cube (" + forms + ")" : "the cube";
  const auto name = choose_array(all, arrays, named, role, "choose one with --variable").name;
  const auto chosen =
      std::ranges::find_if(candidates, [&](const CubeCandidate& one) { return one.array.name == name; });
  if (named.empty()) refuse_abundances(all, *chosen);
  return chosen - candidates.begin();
}

}  // namespace tessera::io

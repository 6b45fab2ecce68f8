#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/arrays.hpp"
#include "base/file.hpp"
#include "base/parameters.hpp"

// Values on their way between Python and the engine. All of this needs the GIL.
// An array travels as (name, dimensions, shape, values, attributes), and a set of them as (arrays, attributes).
namespace tessera::python {

namespace nb = nanobind;

/// The words that would follow each flag. They are paths so that a file's name need not be UTF-8.
using TypedOptions = std::map<std::string, std::vector<Path>>;

Parameters parse_options(const std::vector<Parameter>& table, const TypedOptions& options);

/// Bytes that are not UTF-8 are kept, as `os.fsdecode` keeps them.
nb::object to_python(const std::string& text);
nb::list to_python(const std::vector<std::string>& texts);

/// Shares the values: a NumPy array, a list of texts, or on a GPU an object with `__dlpack__` and its type's name.
nb::object values_to_python(const Array& array);
nb::tuple to_python(const ArraySet& set);

/// An array with room for its values.
Array allocate_array(const std::vector<Index>& shape, SampleType type);

/// Arrays that point into Python's own, which live as long as this object.
class BorrowedArrays {
 public:
  ArraySet borrow(const nb::list& arrays, const nb::dict& attributes);

 private:
  void borrow_values(nb::handle values, Array& array);

  std::vector<nb::ndarray<nb::ro>> lent_;
};

}  // namespace tessera::python

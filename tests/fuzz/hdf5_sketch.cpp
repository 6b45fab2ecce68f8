#include "tests/fuzz/hdf5_sketch.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "io/hdf5/library.hpp"

namespace tessera::fuzz {
namespace {

using io::hdf5::check;
using io::hdf5::Id;
using Words = std::vector<std::string>;
using Write = std::function<herr_t(hid_t type, const void* values)>;

constexpr hssize_t max_written_values = 4096;

Id space_of(const std::string& shape) {
  if (shape == "-") return Id(H5Screate(H5S_SCALAR));
  std::vector<hsize_t> extents;
  for (const auto extent : split(shape, 'x')) extents.push_back(parse_integer(extent).value_or(0));
  return Id(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

Id type_named(const std::string& name) {
  const std::map<std::string, hid_t> numeric = {
      {"u8", H5T_STD_U8LE}, {"i16", H5T_STD_I16BE}, {"i64", H5T_STD_I64LE}, {"f32", H5T_IEEE_F32LE}};
  if (name == "text") return io::hdf5::utf8_string_type();
  return Id(H5Tcopy(numeric.contains(name) ? numeric.at(name) : H5T_IEEE_F64LE));
}

void fill(hid_t type, hid_t space, const Words& values, const Write& write) {
  const auto count = H5Sget_simple_extent_npoints(space);
  if (values.empty() || count < 1 || count > max_written_values) return;
  std::vector<const char*> texts;
  std::vector<double> numbers;
  for (const auto& value : values) {
    texts.push_back(value.c_str());
    numbers.push_back(std::strtod(value.c_str(), nullptr));
  }
  for (std::size_t i = 0; std::ssize(texts) < count; ++i) {
    texts.push_back(texts[i]);
    numbers.push_back(numbers[i]);
  }
  check(H5Tget_class(type) == H5T_STRING ? write(type, texts.data()) : write(H5T_NATIVE_DOUBLE, numbers.data()));
}

void add_dataset(hid_t file, const Words& words) {
  const auto type = type_named(words[1]);
  const auto space = space_of(words[2]);
  const Id links(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_create_intermediate_group(links, 1));
  const Id dataset(H5Dcreate2(file, words[0].c_str(), type, space, links, H5P_DEFAULT, H5P_DEFAULT));
  fill(type, space, {words.begin() + 3, words.end()},
       [&](hid_t as, const void* values) { return H5Dwrite(dataset, as, H5S_ALL, H5S_ALL, H5P_DEFAULT, values); });
}

void add_attribute(hid_t file, const Words& words) {
  const auto at = words[0].find('@');
  const auto type = type_named(parse_real(words[1]) ? "f64" : "text");
  const auto space = space_of(words.size() == 2 ? "-" : std::to_string(words.size() - 1));
  const Id attribute(H5Acreate_by_name(file, ("/" + words[0].substr(0, at)).c_str(), words[0].substr(at + 1).c_str(),
                                       type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  fill(type, space, {words.begin() + 1, words.end()},
       [&](hid_t as, const void* values) { return H5Awrite(attribute, as, values); });
}

}  // namespace

Path sketched(const Path& path, std::string_view sketch) {
  io::hdf5::on_file(path, ExitCode::bad_input, "cannot store the sketch", [&] {
    const Id file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, io::hdf5::unlocked_access()));
    for (const auto line : split_lines(sketch)) {
      const auto parts = split(line, ' ');
      Words words(parts.begin(), parts.end());
      for (auto& word : words) std::ranges::replace(word, '~', ' ');
      if (words.size() >= 2 && words[0].find('@') != std::string::npos) {
        add_attribute(file, words);
      } else if (words.size() >= 3) {
        add_dataset(file, words);
      }
    }
  });
  return path;
}

}  // namespace tessera::fuzz

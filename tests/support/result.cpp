#include "tests/support/result.hpp"

#include <algorithm>

namespace tessera::test {

std::vector<Index> Result::indices(const std::string& dataset) const {
  const auto numbers = read_numbers(dataset);
  return {numbers.begin(), numbers.end()};
}

Matrix Result::matrix(const std::string& dataset) const {
  const auto numbers = read_numbers(dataset);
  const Index rows = std::ranges::find(datasets(), "/" + dataset, &io::ArrayInfo::name)->shape.front();
  Matrix matrix(rows, std::ssize(numbers) / rows);
  std::ranges::copy(numbers, matrix.values().begin());
  return matrix;
}

std::vector<std::string> Result::names() const {
  std::vector<std::string> names;
  for (const auto& dataset : datasets()) names.push_back(dataset.name.substr(1));
  return names;
}

Json Result::summary() const { return Json::parse(text_attribute("/", "summary").at(0)); }

}  // namespace tessera::test

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/models/dpm_files.hpp"
#include "io/xml/document.hpp"

namespace tessera::io {
namespace {

using Node = pugi::xml_node;

Node child(Node parent, const char* name) {
  const auto found = parent.child(name);
  if (!found) throw InputError(fmt::format("<{}> is missing", name));
  return found;
}

std::vector<float> numbers(Node node, Index count) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::string_view text = node.child_value();
  std::vector<float> numbers;
  for (auto first = text.find_first_not_of(blanks); first != text.npos;) {
    const auto word = text.substr(first, text.find_first_of(blanks, first) - first);
    const auto number = parse_real(word);
    if (!number) throw InputError(fmt::format("{} holds '{}', which is no number", node.path(), word.substr(0, 40)));
    numbers.push_back(static_cast<float>(*number));
    first = text.find_first_not_of(blanks, first + word.size());
  }
  if (std::ssize(numbers) != count) {
    throw InputError(fmt::format("{} has {} numbers, not {}", node.path(), numbers.size(), count));
  }
  return numbers;
}

std::vector<int> counts(Node node, Index count, float min = 0) {
  std::vector<int> counts;
  for (const float number : numbers(node, count)) {
    if (!(number >= min && number < 1e6F) || number != std::floor(number)) {
      throw InputError(fmt::format("{} holds {}, not a whole number from {}", node.path(), number, min));
    }
    counts.push_back(static_cast<int>(number));
  }
  return counts;
}

int count(Node parent, const char* name) { return counts(child(parent, name), 1).front(); }

std::vector<Node> items(Node parent, const char* name, Index count) {
  const auto all = child(parent, name).children("_");
  std::vector<Node> items(all.begin(), all.end());
  if (std::ssize(items) != count) throw InputError(fmt::format("<{}> has {} items, not {}", name, items.size(), count));
  return items;
}

dpm::Filter filter(Node matrix) {
  const int rows = count(matrix, "rows");
  const int columns = count(matrix, "cols");
  return {{rows, columns / dpm::cell_features}, numbers(child(matrix, "data"), Index{rows} * columns)};
}

dpm::Model model_in(Node storage) {
  if (const int features = count(storage, "NumFeatures"); features != dpm::cell_features) {
    throw InputError(fmt::format("its cells have {} features, not {}", features, dpm::cell_features));
  }
  dpm::Model model;
  model.cell_side_px = count(storage, "SBin");
  model.interval = count(storage, "Interval");
  model.threshold = numbers(child(storage, "ScoreThreshold"), 1).front();
  model.padding = {count(storage, "MaxSizeY"), count(storage, "MaxSizeX")};

  const int components = count(storage, "NumComponents");
  const auto biases = numbers(child(storage, "Bias"), components);
  const auto priors = items(storage, "LocationWeight", components);
  const auto roots = items(storage, "RootFilters", components);
  const auto part_counts = counts(child(storage, "NumParts"), components);
  Index all_parts = 0;
  for (const int parts : part_counts) all_parts += parts;
  const auto parts = items(storage, "PartFilters", all_parts);
  const auto anchors = items(storage, "Anchor", all_parts);
  const auto deformations = items(storage, "Deformation", all_parts);

  dpm::Symbol start;
  for (int component = 0, part = 0; component < components; ++component) {
    auto& rule = start.rules.emplace_back();
    std::ranges::transform(numbers(priors[component], std::ssize(rule.constant)), rule.constant.begin(),
                           [&](float prior) { return biases[component] + prior; });
    rule.terms.push_back({model.add_filter(filter(roots[component]))});
    rule.window = model.filters.back().size;
    for (const int end = part + part_counts[component]; part < end; ++part) {
      const auto anchor = counts(anchors[part], 2, -1024);
      const auto costs = numbers(deformations[part], 4);
      rule.terms.push_back({model.add_filter(filter(parts[part])),
                            {anchor[0], anchor[1], 1},
                            dpm::Deformation{{costs[0], costs[1]}, {costs[2], costs[3]}}});
    }
  }
  model.start = static_cast<int>(model.symbols.size());
  model.symbols.push_back(std::move(start));
  return model;
}

}  // namespace

dpm::Model detail::read_opencv_model(const Path& path) {
  const auto document = read_xml(path, max_model_bytes);
  const auto storage = document.child("opencv_storage");
  if (!storage.child("RootFilters")) {
    throw InputError(fmt::format("{}: is no DPM model: it has no <RootFilters> in <opencv_storage>", path.string()));
  }
  return with_prefix(path.string() + ": is a damaged model", [&] { return model_in(storage); });
}

}  // namespace tessera::io

#pragma once

#include <span>
#include <vector>

#include "dpm/kernels/responses.hpp"

namespace tessera::dpm {

/// Models that share a pyramid, as the tables that the kernels read. It holds nothing that depends on an image.
struct Program {
  /// `chosen` are indices into `targets`, by which the tables name their models.
  Program(std::span<const Target> targets, std::span<const int> chosen, TileShape tile);

  /// The rules of one symbol, and the bank that takes its scores; or one component, without a bank.
  struct Group {
    int first_rule;
    int rules;
    int bank;
  };

  TileShape tile;
  /// Those of the pre-filters, then those of the models' filters, then those of inner symbols.
  std::vector<Bank> banks;
  int prefilter_banks = 0;
  int filter_banks_end = 0;
  std::vector<float> weights;
  std::vector<TermCode> terms;
  std::vector<RuleCode> rules;
  /// A stage reads only filters and earlier stages. The last has the components.
  std::vector<std::vector<Group>> stages;
  std::vector<int> first_rules;  ///< of the components of each of `targets`
};

}  // namespace tessera::dpm

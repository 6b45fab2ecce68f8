#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"

// What the summaries of all jobs have in common.
namespace tessera {

void add_warnings(Json& summary, const std::vector<std::string>& warnings);

/// NaN if there is no such number. JSON stores NaN as null.
double figure_of(const Json& fields, const std::string& key);
/// `factor` times that number, with so many decimals, or "-" if there is none.
std::string figure_text(const Json& fields, const std::string& key, int decimals, double factor = 1);

}  // namespace tessera

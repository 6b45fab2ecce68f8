#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/portable.hpp"

// Pieces of messages.
namespace tessera {

/// "1 task" or "3 tasks". The `plural` is by default the noun with an s.
std::string counted(Index count, std::string_view noun, std::string_view plural = {});

/// The nearest of the candidates that `typed` misspells by up to a quarter of the letters, is a part of, or begins
/// like. Letter case, leading dashes and the choice of `-` or `_` do not count.
std::optional<std::string> close_word(std::string_view typed, const std::vector<std::string>& candidates);

/// The end of a refusal: "; did you mean 'fcls'?" if a candidate is close, and else `otherwise`.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& candidates,
                         std::string_view otherwise = {});

}  // namespace tessera

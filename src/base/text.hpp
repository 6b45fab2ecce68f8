#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/portable.hpp"

namespace tessera {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

/// Lines ended by LF, CRLF or CR, without their ends.
std::vector<std::string_view> split_lines(std::string_view text);

/// The number that the whole of `text` spells, whatever the locale.
std::optional<double> parse_real(std::string_view text);

/// As `parse_real`, for a whole number; "224.0" and "1e3" count.
std::optional<Index> parse_integer(std::string_view text);

/// "141 MB": decimal units, three digits.
std::string format_bytes(double bytes);

/// "0-1, 96-115, 221" for ascending indices.
std::string format_ranges(std::span<const Index> indices);

/// Whether `first` sorts before `second`, where runs of digits count as numbers: "frame9" before "frame10".
bool in_natural_order(std::string_view first, std::string_view second);

}  // namespace tessera

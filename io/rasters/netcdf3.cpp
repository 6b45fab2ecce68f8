#include "io/rasters/netcdf3.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/paths.hpp"

// The header has three lists, each after a tag and a count: dimensions, attributes and variables. Numbers are
// big-endian.
namespace tessera::io {
namespace {

constexpr Index max_netcdf3_header_bytes = 4 * mebibyte;
constexpr Index netcdf_byte = 1;

class Netcdf3Header {
 public:
  explicit Netcdf3Header(std::string_view start) : rest_(start), version_(take(4).back()) {}

  /// Unset if the header is longer than the part that was read.
  [[nodiscard]] bool is_whole() const { return is_whole_; }

  double number(Index bytes) {
    double value = 0;
    for (const unsigned char byte : take(static_cast<double>(bytes))) value = 256 * value + byte;
    return value;
  }
  double count() { return number(version_ == 5 ? 8 : 4); }
  double offset() { return number(version_ == 1 ? 4 : 8); }
  std::string name() { return std::string(take(count())); }
  Index type() { return static_cast<Index>(std::min(number(4), 11.0)); }

  /// Calls `visit` for each entry of the next list.
  template <class Visit>
  void for_each(const Visit& visit) {
    number(4);
    for (double left = count(); left > 0 && is_whole_; --left) visit();
  }

  void skip_attributes() {
    for_each([&] {
      name();
      const double bytes = bytes_of_type(type());
      take(bytes * count());
    });
  }

  static double bytes_of_type(Index type) { return std::array{0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8}[type]; }

 private:
  /// Each item is padded to four bytes.
  std::string_view take(double bytes) {
    const double padded = 4 * std::ceil(bytes / 4);
    is_whole_ = is_whole_ && padded <= static_cast<double>(rest_.size());
    if (!is_whole_) return {"\0", 1};
    const auto taken = rest_.substr(0, static_cast<std::size_t>(bytes));
    rest_.remove_prefix(static_cast<std::size_t>(padded));
    return taken;
  }

  std::string_view rest_;
  bool is_whole_ = true;
  char version_;
};

}  // namespace

std::vector<std::string> check_netcdf3(const Path& path) {
  const auto start = first_bytes(path, max_netcdf3_header_bytes);
  Netcdf3Header header(start);
  const double records = header.count();
  std::vector<double> lengths;
  header.for_each([&] {
    header.name();
    lengths.push_back(header.count());
  });
  header.skip_attributes();

  std::vector<std::string> signed_bytes;
  double needed = 0;
  double record_bytes = 0;
  double first_record = HUGE_VAL;
  header.for_each([&] {
    const auto name = header.name();
    double values = 1;
    bool has_records = false;
    for (double axes = header.count(); axes > 0 && header.is_whole(); --axes) {
      const double axis = header.count();
      const double length = axis < static_cast<double>(lengths.size()) ? lengths[static_cast<std::size_t>(axis)] : 1;
      has_records = has_records || length == 0;
      values *= std::max(length, 1.0);
    }
    header.skip_attributes();
    const Index type = header.type();
    if (type == netcdf_byte) signed_bytes.push_back("/" + name);
    const double bytes = values * Netcdf3Header::bytes_of_type(type);
    header.count();
    const double first = header.offset();
    if (!has_records) needed = std::max(needed, first + bytes);
    if (has_records) first_record = std::min(first_record, first);
    record_bytes += has_records ? bytes : 0;
  });
  // A file that was written as a stream does not count its records.
  if (record_bytes > 0 && records < 0xFFFFFFFF) needed = std::max(needed, first_record + records * record_bytes);
  if (const Index held = stamp_of(path).bytes; header.is_whole() && static_cast<double>(held) < needed) {
    throw InputError(fmt::format("{}: its arrays need {:.0f} bytes, but it holds {}; is the copy complete?",
                                 path.string(), needed, held));
  }
  return signed_bytes;
}

}  // namespace tessera::io

#pragma once

#include <tiffio.h>

#include <array>
#include <memory>
#include <string>

#include "base/error.hpp"
#include "base/file.hpp"

namespace tessera::io {

/// A file that libtiff has open, for one thread at a time. Errors do not name it.
class TiffFile {
 public:
  /// `mode` is libtiff's.
  explicit TiffFile(const Path& path, const char* mode = "rm") {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_first_error, &cause_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), ignore_warning, nullptr);
    tiff_.reset(TIFFOpenExt(path.c_str(), mode, options.get()));
    check(tiff_ != nullptr);
    cause_.clear();
  }
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }

  template <class Value = std::uint16_t>
  [[nodiscard]] Value tag(std::uint32_t name) const {
    Value value = 0;
    TIFFGetFieldDefaulted(tiff_.get(), name, &value);
    return value;
  }

  void check(bool succeeded) const {
    if (!succeeded) throw InputError(cause_.empty() ? "the file is damaged" : cause_);
  }

 private:
  static int keep_first_error(TIFF* /*tiff*/, void* kept, const char* /*module*/, const char* format,
                              va_list arguments) {
    auto& cause = *static_cast<std::string*>(kept);
    std::array<char, 256> text{};
    std::vsnprintf(text.data(), text.size(), format, arguments);
    if (cause.empty()) cause = text.data();
    return 1;
  }

  static int ignore_warning(TIFF* /*tiff*/, void* /*data*/, const char* /*module*/, const char* /*format*/,
                            va_list /*arguments*/) {
    return 1;
  }

  std::string cause_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace tessera::io

#pragma once

#include <exception>
#include <stdexcept>
#include <string>

namespace tessera {

enum class ExitCode { done = 0, failure = 1, bad_input = 2, some_failed = 3, stopped = 75 };

/// A failure whose message is fit to show to a user.
class Error : public std::runtime_error {
 public:
  Error(ExitCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] ExitCode code() const { return code_; }

 private:
  ExitCode code_;
};

/// Something that the user can put right: a flag, a file or a value.
class InputError : public Error {
 public:
  explicit InputError(const std::string& message) : Error(ExitCode::bad_input, message) {}
};

/// A failure of the machine, of a library or of this program.
class SystemError : public Error {
 public:
  explicit SystemError(const std::string& message) : Error(ExitCode::failure, message) {}
};

/// Any exception as an `Error`; those of other libraries count as system failures.
inline Error as_error(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) {
    return SystemError("out of memory; give a smaller --memory");
  }
  return SystemError(exception.what());
}

/// Runs `work`, and puts "`place`: " before the message of an input error that it throws.
template <class Work>
decltype(auto) with_prefix(const std::string& place, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(place + ": " + error.what());
  }
}

/// Checks a condition that only a bug can break.
inline void require(bool holds, const char* what) {
  if (!holds) throw SystemError(std::string("internal error: ") + what);
}

}  // namespace tessera

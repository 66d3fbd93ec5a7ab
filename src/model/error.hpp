#pragma once

#include <format>
#include <new>
#include <stdexcept>
#include <utility>

namespace brisk {

/// A failure whose message is meant for the user. Thrown anywhere, reported at the program's boundary.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(std::format_string<Args...> format, Args&&... args)
      : std::runtime_error(std::format(format, std::forward<Args>(args)...)) {}
};

/// What the user is told of any exception.
[[nodiscard]] inline const char* messageFor(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "This machine has too little memory for the run."
                                                                : error.what();
}

}  // namespace brisk

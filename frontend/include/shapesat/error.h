// What every function of shapesat throws when its input is wrong.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>

#define SHAPESAT_API __attribute__((visibility("default")))

namespace shapesat {

/// Lines and columns count from 1. Line 0 means that the place is unknown.
struct Place {
  std::string file;
  std::size_t line = 0;
  std::size_t column = 0;
};

/// `what()` reads `file:line:column: message`, with the line and a caret below it.
class SHAPESAT_API Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : Error(message, {}, message) {}
  Error(const std::string& what, Place place, std::string message)
      : std::runtime_error(what), place_(std::move(place)), message_(std::move(message)) {}

  [[nodiscard]] const Place& place() const { return place_; }
  /// Without the place.
  [[nodiscard]] const std::string& message() const { return message_; }

 private:
  Place place_;
  std::string message_;
};

}  // namespace shapesat

// Errors in what a user wrote, and the places they point to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace shapesat::rules {

enum class Syntax : std::uint8_t { Python, C };

/// A file's text, as UTF-8.
struct Source {
  std::string name;
  std::string text;
  Syntax syntax = Syntax::Python;
};

/// A byte offset in a source. A place without a source is unknown.
struct Place {
  std::shared_ptr<const Source> source;
  std::size_t offset = 0;
};

/// `file:line:column`, counted from 1, or nothing if the place is unknown.
[[nodiscard]] std::string to_string(const Place& place);

/// Wrong input. `what()` reads `file:line:column: message`, with the line and a caret below it.
class Error : public std::runtime_error {
 public:
  Error(Place place, std::string message);

  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] const std::string& message() const { return message_; }

 private:
  Place place_;
  std::string message_;
};

}  // namespace shapesat::rules

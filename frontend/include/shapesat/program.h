// Programs in shapesat's language.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shapesat/error.h"

namespace shapesat {

namespace api {
struct Access;
}

/// Such as `0.1.0`.
[[nodiscard]] SHAPESAT_API std::string_view version();

/// Of a program. `C` is integer expressions and assignments; see docs/kernels.md.
enum class Syntax : std::uint8_t { Python, C };

/// The text of a program or rule file, in UTF-8 or UTF-16, and the name that errors give it.
struct Source {
  std::string name;
  std::string text;
  Syntax syntax = Syntax::Python;
};

[[nodiscard]] SHAPESAT_API Source read_source(const std::filesystem::path& path);

enum class Format : std::uint8_t {
  /// Source text. A lone expression stays a lone expression.
  Text,
  /// Source text that is always a whole program, ending in `return`.
  Whole,
  /// The same, with each binding's type.
  Typed,
  /// These four show the graph of its checks and its integer arithmetic.
  Tree,
  Dot,
  Json,
  Smt2,
  /// A scalar program in C's syntax, and with its meaning.
  C,
};

/// Made by a `Simplifier`. It never changes, so it is cheap to copy and threads can share it.
class SHAPESAT_API Program {
 public:
  /// Without a final line end.
  [[nodiscard]] std::string text(Format format = Format::Text) const;
  /// The number of distinct operators in its integer outputs and in its tensor operators'
  /// arguments.
  [[nodiscard]] std::size_t size() const;
  /// What may be a mistake in its source, each with its place.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  friend struct api::Access;
  struct State;
  explicit Program(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

}  // namespace shapesat

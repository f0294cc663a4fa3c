// Pieces of C++ source.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "backend/module.h"

namespace shapesat::backend {

/// Lines of code, indented by how many braces are open.
class Text {
 public:
  explicit Text(std::size_t depth = 0) : depth_(depth) {}

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    put(fmt::format(format, std::forward<Args>(args)...));
  }
  void put(std::string_view line);
  /// Writes `header {`.
  void open(std::string_view header);
  void close(std::string_view after = "");

  [[nodiscard]] const std::string& str() const { return text_; }

 private:
  std::string text_;
  std::size_t depth_;
};

/// The C++ type of an element.
[[nodiscard]] std::string_view type_name(DType dtype);
[[nodiscard]] std::string integer_literal(std::int64_t value);
/// `real` is used for the float dtypes, and `integer` for the others.
[[nodiscard]] std::string element_literal(DType dtype, std::int64_t integer, double real);
/// A string literal of plain ASCII that holds exactly `text`.
[[nodiscard]] std::string string_literal(std::string_view text);
/// `text` with `_` for each character that could end a comment or mislead a compiler.
[[nodiscard]] std::string comment_text(std::string_view text);
/// Fills in a pattern from the table of scalar operators.
[[nodiscard]] std::string c_expression(std::string_view pattern, std::string_view type,
                                       std::span<const std::string> operands);

/// `in0`, `out0` or `tmp7`.
[[nodiscard]] std::string buffer_name(const Module& module, BufferId buffer);

/// `code`, after those sections of the named files in `support/` that it needs.
[[nodiscard]] std::string with_support(std::initializer_list<std::string_view> files,
                                       const std::string& code);

}  // namespace shapesat::backend

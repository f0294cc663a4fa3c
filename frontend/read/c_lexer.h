// Cuts C's integer expressions into tokens.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "frontend/tensor/c_notation.h"
#include "rules/term/diagnostic.h"
#include "rules/term/interval.h"

namespace shapesat::frontend {

struct CToken {
  enum class Kind : std::uint8_t { Name, Integer, Symbol, End };

  Kind kind = Kind::End;
  /// A name has its members, as in `p->rows`, but no `std::`.
  std::string_view text{};
  std::size_t offset = 0;
  std::size_t end = 0;
  bool starts_line = false;
  /// Of an integer.
  rules::Wide value = 0;
  CType type = CType::Int;

  [[nodiscard]] bool is(std::string_view word) const { return text == word; }
};

/// The first token from `position` on. Throws `rules::Error` at what is none.
[[nodiscard]] CToken next_c_token(const std::shared_ptr<const rules::Source>& source,
                                  std::size_t position);

}  // namespace shapesat::frontend

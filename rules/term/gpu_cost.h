// Estimates the instructions of a GPU for terms on 32-bit integers. docs/kernels.md has the fit.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "rules/term/term.h"

namespace shapesat::rules {

/// What the price of a division turns on.
struct DivisionForm {
  std::optional<std::int64_t> literal_divisor{};
  /// Whether it is done by a shift or a mask.
  bool is_shift = false;
  /// Whether truncating it gives what flooring does, so that the machine's division will do.
  bool rounds_alike = false;
  /// Whether the host prepares a multiplier for it, as for our own kernels. There a remainder is
  /// mostly a choice, or follows from a quotient that is needed anyway.
  bool is_prepared = false;
};

/// Of any of the four operators that divide, taken by itself.
[[nodiscard]] int division_instructions(Op op, const DivisionForm& form);
/// Of any other, taken by itself.
[[nodiscard]] int instructions_of(Op op);

/// Of all that `roots` reach. A multiplication goes into the addition that uses it, three summands
/// take one instruction, and divisions share their quotients and reciprocals.
[[nodiscard]] std::int64_t gpu_instructions(const Terms& terms, std::span<const TermId> roots,
                                            const std::function<DivisionForm(TermId)>& form_of);

}  // namespace shapesat::rules

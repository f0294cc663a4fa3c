// What `minimize` minimizes: prices for extraction, and the cost by which it compares results.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <compare>
#include <cstdint>
#include <span>

#include "rules/context/state.h"
#include "rules/term/gpu_cost.h"

namespace shapesat::rules {

/// How many divisions have a divisor or a dividend that is written negative.
[[nodiscard]] std::size_t count_negative_divisions(const Terms& terms,
                                                   std::span<const TermId> roots);
/// Prices under which the smallest terms win, and of those the ones with fewest such divisions.
[[nodiscard]] Prices size_prices(const Algebra& algebra);

/// The costs `Gpu` and `Emitted`, under the facts in force.
class GpuCost {
 public:
  struct Total {
    std::int64_t instructions = 0;
    std::size_t size = 0;

    friend auto operator<=>(const Total&, const Total&) = default;
  };

  /// `input` is what is being minimized.
  GpuCost(ContextState& state, std::span<const TermId> input);

  [[nodiscard]] Prices prices();
  [[nodiscard]] Total of(std::span<const TermId> roots);
  /// Whether `id` is a division that a user's kernel, which truncates, may round otherwise.
  [[nodiscard]] bool rounding_matters(TermId id);
  /// Whether `results` bring in no such division. If the input gives the same values when its
  /// divisions truncate, so do they.
  [[nodiscard]] bool rounds_like_input(std::span<const TermId> results);
  /// Writes each division by a power of two as a shift or a mask, if the cost asks for that.
  void respell(std::span<TermId> results);

 private:
  [[nodiscard]] DivisionForm form_of(TermId division);
  [[nodiscard]] DivisionForm form_of(Op op, Id dividend, Id divisor);
  [[nodiscard]] bool is_natural(Id id);
  [[nodiscard]] std::size_t count_roundings(std::span<const TermId> roots);
  /// Whether `roots` have the same values when their divisions truncate.
  [[nodiscard]] Verdict may_truncate(std::span<const TermId> roots);

  ContextState& state_;
  boost::unordered_flat_map<TermId, DivisionForm> forms_;
  boost::unordered_flat_map<Id, bool> naturals_;
  /// How many divisions whose rounding matters a result may have without a proof that it does not.
  std::size_t allowed_roundings_ = 0;
};

}  // namespace shapesat::rules

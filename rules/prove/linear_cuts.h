// Chooses the integer combination of unknowns that gives the deepest Gomory cut.
#pragma once

#include <array>
#include <cstdint>

#include "rules/prove/linear_forms.h"

namespace shapesat::rules::linear {

/// Cuts from single unknowns converge slowly, as they miss that two quotients move together. This
/// works on fractional parts in fixed point. It only guides the choice: the cut itself is exact.
class CutChooser {
 public:
  void reset(Unknown unknowns);
  /// Adds `vector / denominator`: first the point, then each ray's step for one unit of its form.
  /// A combination that is fractional along a free ray gives no cut.
  void add_column(const std::int64_t* vector, std::int64_t denominator, bool free);

  /// A combination that is fractional at the point, as far as rounding lets one tell.
  [[nodiscard]] Row choose() const;

 private:
  /// In units of 2^-32, so that whole parts wrap away.
  using Fractions = std::array<std::uint32_t, kMostUnknowns + 1>;

  /// Adding `sign * unknown` to a combination.
  struct Move {
    Unknown unknown = 0;
    int sign = 0;
    /// Of the cut that it leads to. Lower is deeper.
    double shallowness = 0;
  };

  [[nodiscard]] double shallowness(const Fractions& base, const Move& move) const;
  [[nodiscard]] Move best_move(const Fractions& base, std::uint64_t among) const;
  void apply(Fractions& base, const Move& move) const;

  std::array<Fractions, kMostUnknowns> rows_{};
  std::array<bool, kMostUnknowns + 1> free_{};
  Unknown unknowns_ = 0;
  std::uint32_t columns_ = 0;
  /// The unknowns that have a fraction in some column.
  std::uint64_t fractional_ = 0;
};

}  // namespace shapesat::rules::linear

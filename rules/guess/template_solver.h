// Finds the literals with which a form takes given values.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "rules/prove/piecewise.h"
#include "rules/rewrite/compiled_template.h"

namespace shapesat::rules {

/// Its answers are guesses, from the points around the corners of a profile: they need a proof.
class FormSolver {
 public:
  /// Returns false if the profile has too many corners or too large values. With `thorough`, more
  /// values are tried for each literal.
  bool aim_at(const Profile& profile, bool thorough);
  /// A value for each of the form's unknowns, lasting until the next call.
  [[nodiscard]] std::optional<std::span<const std::int64_t>> solve(const Form& form);

  /// The number of values computed since the last call.
  [[nodiscard]] std::int64_t take_work() { return std::exchange(work_, 0); }

 private:
  static constexpr std::size_t kMostPoints = 128;
  using Row = std::array<std::int64_t, kMostPoints>;

  /// Which end of its range a solved literal should take.
  enum class Lean : std::int8_t { Low = -1, Zero = 0, High = 1 };

  void choose_candidates(const Profile& profile, bool thorough);
  bool enumerate(std::size_t unknown);
  /// Solves the literals below `node`, so that it lies between `low` and `high` at each point.
  bool fit(std::size_t node, const Row& low, const Row& high, Lean lean);
  bool fit_literal(std::size_t node, const Row& low, const Row& high, Lean lean);
  bool fit_extremum(const Form::Node& node, const Row& low, const Row& high, Lean lean);
  bool fit_choice(const Form::Node& node, const Row& low, const Row& high, Lean lean);
  bool fit_arithmetic(const Form::Node& node, const Row& low, const Row& high, Lean lean);
  const Row& evaluate(std::size_t node);

  std::size_t count_ = 0;
  Row inputs_{};
  Row target_{};
  std::vector<std::pair<std::int64_t, std::int64_t>> points_;
  /// By role.
  std::array<std::vector<std::int64_t>, 4> candidates_;
  const Form* form_ = nullptr;
  std::vector<std::int64_t> values_;
  std::array<Row, kMostFormNodes> rows_{};
  std::int64_t work_ = 0;
};

}  // namespace shapesat::rules

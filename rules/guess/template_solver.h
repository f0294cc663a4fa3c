// Finds the literals with which a variant takes given values.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "rules/prove/piecewise.h"
#include "rules/rewrite/template_variants.h"

namespace shapesat::rules {

/// Its answers are guesses, from the points around the corners of a profile: they need a proof.
class TemplateSolver {
 public:
  /// Returns false if the profile has too many corners or too large values. With `thorough`, more
  /// values are tried for each literal.
  bool aim_at(const Profile& profile, bool thorough);
  /// A value for each of the variant's unknowns, lasting until the next call.
  [[nodiscard]] std::optional<std::span<const std::int64_t>> solve(const TemplateVariant& variant);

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
  bool fit_extremum(const TemplateVariant::Node& node, const Row& low, const Row& high, Lean lean);
  bool fit_choice(const TemplateVariant::Node& node, const Row& low, const Row& high, Lean lean);
  bool fit_arithmetic(const TemplateVariant::Node& node, const Row& low, const Row& high,
                      Lean lean);
  const Row& evaluate(std::size_t node);

  std::size_t count_ = 0;
  Row inputs_{};
  Row target_{};
  std::vector<std::pair<std::int64_t, std::int64_t>> points_;
  /// By role.
  std::array<std::vector<std::int64_t>, 4> candidates_;
  const TemplateVariant* variant_ = nullptr;
  std::vector<std::int64_t> values_;
  std::array<Row, kMostTemplateNodes> rows_{};
  std::int64_t work_ = 0;
};

}  // namespace shapesat::rules

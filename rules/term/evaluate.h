// Evaluates plain terms exactly: the reference that results are tested against.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "rules/term/interval.h"
#include "rules/term/scalar_program.h"
#include "rules/term/verdict.h"

namespace shapesat::rules {

/// A value that needs more bits is not computed: repeated squaring would exhaust the memory.
inline constexpr std::size_t kMaxValueBits = 4096;

/// An exact integer. A truth value is 0 or 1.
struct Value {
  /// The number, unless `digits` holds it.
  std::int64_t small = 0;
  /// The number in decimal, only if it lies beyond int64.
  std::string digits{};

  [[nodiscard]] bool fits_int64() const { return digits.empty(); }
  friend bool operator==(const Value&, const Value&) = default;
};

/// As Python prints it.
[[nodiscard]] std::string to_string(const Value& value, bool is_bool = false);

/// The value of each variable that `roots` reach, then that of each call, named as in `f(3)`.
using NamedValues = std::vector<std::pair<std::string, std::int64_t>>;
[[nodiscard]] NamedValues named_values(const Terms& terms, std::span<const TermId> roots,
                                       const Point& point, const Calls& calls = {});

/// `a=1, b=-2` for the variables that `roots` reach.
[[nodiscard]] std::string describe(const Terms& terms, std::span<const TermId> roots,
                                   const Point& point, const Calls& calls = {});

/// Evaluates the same terms at one point after another, in time linear in their graph.
class Evaluator {
 public:
  /// Keeps no reference to `terms`. The questions below take any term that `roots` reach.
  Evaluator(const Terms& terms, std::span<const TermId> roots);
  Evaluator(Evaluator&&) noexcept;
  Evaluator& operator=(Evaluator&&) noexcept;
  ~Evaluator();

  /// A variable beyond the point's end is 0.
  void move_to(const Point& point, const Calls& calls = {});

  /// The total meaning: `a // 0` is 0 and `a % 0` is `a`. Nothing if it depends on a number
  /// beyond `kMaxValueBits`.
  [[nodiscard]] std::optional<Value> value(TermId id) const;
  /// Whether the value is known, and true or non-zero.
  [[nodiscard]] bool is_true(TermId id) const;
  /// The first division or shift that fails in evaluating `id`, or `kNoTerm`.
  [[nodiscard]] TermId failed_operator(TermId id) const;

 private:
  class Tape;
  std::unique_ptr<Tape> tape_;
};

/// The total meaning of one term at one point; see `Evaluator::value`.
[[nodiscard]] std::optional<Value> evaluate(const Terms& terms, TermId root, const Point& point);

/// What a program does at a point.
struct Outcome {
  enum class Kind : std::uint8_t {
    Accepted,
    /// An assumption is false or undefined, so nothing is promised here.
    AssumptionBroken,
    RequirementFailed,
    DivisionByZero,
    /// A number needed more than `kMaxValueBits`.
    TooLarge,
  };

  Kind kind = Kind::Accepted;
  /// With `Accepted`.
  std::vector<Value> outputs{};
  /// The index of the check that stopped the program; nothing if an output did.
  std::optional<std::size_t> check{};
  /// With `DivisionByZero`, the `//` or `%`.
  TermId division = kNoTerm;
};

/// Runs `program` as Python would, but tests all the assumptions first.
[[nodiscard]] Outcome run(const Terms& terms, const ScalarProgram& program, const Point& point);
/// The same, for many points. `evaluator` was made for `roots_of(program)`.
[[nodiscard]] Outcome run(Evaluator& evaluator, const ScalarProgram& program, const Point& point);

}  // namespace shapesat::rules

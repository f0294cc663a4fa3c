#include "rules/prove/linear.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "rules/limits.h"
#include "rules/prove/linear_encoder.h"
#include "rules/prove/linear_simplex.h"

namespace shapesat::rules {

using linear::bit;
using linear::Formula;
using linear::FormulaId;
using linear::Reasons;
using linear::Unknown;
using Shape = Formula::Shape;

namespace {

/// One bit of `Reasons` for each.
constexpr std::uint32_t kMostSplits = 64;
constexpr std::int64_t kStepsPerFormula = 6;

/// The value of a node that is no leaf. Throws `Overflow` beyond int64.
template <class ValueOf>
std::int64_t evaluate_node(const Algebra& algebra, Id id, const ValueOf& value_of) {
  const Kind kind = algebra.kind(id);
  const std::span<const Id> children = algebra.children(id);
  if (children.empty()) return algebra.value(id);
  std::int64_t value = value_of(children[0]);
  switch (kind) {
    case Kind::Sum:
      value = algebra.value(id);
      for (std::size_t i = 0; i < children.size(); ++i) {
        value = checked_add(value, checked_mul(algebra.weights(id)[i], value_of(children[i])));
      }
      return value;
    case Kind::Product:
      for (const Id factor : children.subspan(1)) value = checked_mul(value, value_of(factor));
      return value;
    case Kind::Div:
      return linear::narrowed(floor_div<Wide>(value, value_of(children[1])));
    case Kind::Mod:
      return floor_mod(value, value_of(children[1]));
    case Kind::Table:
      for (const Id operand : children.subspan(1)) {
        value = linear::narrowed(
            exact_value<Wide>(operator_of(algebra.head(id)), value, value_of(operand)));
      }
      return value;
    case Kind::If:
      return value_of(children[value != 0 ? 1 : 2]);
    case Kind::NonNegative:
      return value >= 0 ? 1 : 0;
    case Kind::Zero:
    case Kind::Not:
      return value == 0 ? 1 : 0;
    default:
      for (const Id operand : children.subspan(1)) {
        const bool least = kind == Kind::Min || kind == Kind::And;
        value = least ? std::min(value, value_of(operand)) : std::max(value, value_of(operand));
      }
      return value;
  }
}

}  // namespace

class LinearProver::Search {
 public:
  Search(Algebra& algebra, const Facts& facts)
      : algebra_(algebra), encoder_(algebra, facts, forms_, formulas_), simplex_(forms_) {}

  Verdict decide(Id claim, egraph::Budget& budget) {
    claim_ = claim;
    budget_ = &budget;
    encoder_.encode(claim);
    budget.spend(kStepsPerFormula * static_cast<std::int64_t>(formulas_.count()));
    if (encoder_.goal() == linear::kFalse) return Verdict::Holds;
    states_.assign(formulas_.count(), {});
    visit_ = 1;
    product_lemmas_.clear();
    simplex_.reset(static_cast<Unknown>(encoder_.atoms().size()));
    for (const linear::Form& bound : encoder_.bounds()) simplex_.push(bound, 0);
    for (const FormulaId lemma : encoder_.lemmas()) require(lemma, 0);
    require(encoder_.goal(), 0);
    return search(0);
  }

  [[nodiscard]] std::span<const Assignment> counterexample() const { return point_; }

 private:
  /// An `Any`, with the splits under which it must be true.
  struct Split {
    FormulaId formula;
    Reasons reasons;
  };

  struct State {
    /// Of an `Any` that has been split: the part being tried, and at which depth.
    FormulaId chosen = linear::kFalse;
    std::uint32_t depth = 0;
    /// The last walks that required it, relied on it and evaluated it, and its truth then.
    std::uint32_t visited = 0;
    std::uint32_t relied_on = 0;
    std::uint32_t evaluated = 0;
    bool truth = false;
  };

  struct Value {
    std::uint64_t point = 0;
    std::int64_t value = 0;
  };

  /// `Holds` means that there is no counterexample under the splits in `conflict_`.
  Verdict search(std::uint32_t depth) {
    const int most_cuts = algebra_.known(claim_).nonlinear ? kMostCutsIfNonlinear : kMostCuts;
    for (int cuts = 0; cuts <= most_cuts; ++cuts) {
      const linear::Simplex::Outcome outcome = simplex_.solve(*budget_);
      if (outcome == linear::Simplex::Outcome::OutOfBudget) break;
      if (outcome == linear::Simplex::Outcome::Infeasible) {
        conflict_ = simplex_.conflict();
        return Verdict::Holds;
      }
      if (const std::optional<Split> split = find_split()) return try_cases(*split, depth);
      if (point_refutes_claim()) return Verdict::Fails;
      if (!add_product_lemma() && !simplex_.cut(*budget_)) break;
    }
    return Verdict::Unknown;
  }

  bool add_product_lemma() {
    if (encoder_.factorings().empty() || product_lemmas_.size() == kMostProductLemmas) return false;
    const FormulaId lemma = linear::product_lemma(encoder_.factorings(), ceilings_ | floors_,
                                                  simplex_, forms_, formulas_);
    budget_->spend(kStepsPerFormula *
                   static_cast<std::int64_t>(formulas_.count() - states_.size()));
    states_.resize(formulas_.count());
    if (is_true(lemma)) return false;
    product_lemmas_.push_back(lemma);
    ++visit_;
    require(lemma, 0);
    return true;
  }

  Verdict try_cases(const Split& split, std::uint32_t depth) {
    if (depth == kMostSplits) return Verdict::Unknown;
    const std::size_t outer_height = simplex_.height();
    Reasons reasons = split.reasons;
    for (std::uint32_t i = 0; i < formulas_[split.formula].form.size; ++i) {
      // Looked up afresh, as the search can add formulas.
      const FormulaId part = formulas_.parts(formulas_[split.formula])[i];
      const std::size_t height = simplex_.height();
      states_[split.formula].chosen = part;
      states_[split.formula].depth = depth;
      ++visit_;
      require(part, bit(depth));
      if (const Verdict verdict = search(depth + 1); verdict != Verdict::Holds) return verdict;
      if ((conflict_ & bit(depth)) == 0) {
        // The contradiction does not rest on this split, so the other cases have it too.
        reasons = conflict_;
        break;
      }
      conflict_ &= ~bit(depth);
      reasons |= conflict_;
      simplex_.drop_to(height);
      const Formula& refuted = formulas_[part];
      if (refuted.shape == Shape::Constraint)
        simplex_.push(forms_.opposite(refuted.form), conflict_);
    }
    states_[split.formula].chosen = linear::kFalse;
    simplex_.drop_to(outer_height);
    conflict_ = reasons;
    return Verdict::Holds;
  }

  /// Whether this is the current walk's first visit.
  bool visit(FormulaId id) { return std::exchange(states_[id].visited, visit_) != visit_; }

  /// Pushes the constraints that the formula needs in any case.
  void require(FormulaId id, Reasons reasons) {
    const Formula& formula = formulas_[id];
    if (formula.shape == Shape::Constraint) {
      simplex_.push(formula.form, reasons);
    } else if (formula.shape == Shape::All && visit(id)) {
      for (const FormulaId part : formulas_.parts(formula)) require(part, reasons);
    }
  }

  bool is_true(FormulaId id) {
    const Formula& formula = formulas_[id];
    if (formula.shape == Shape::Constraint) return simplex_.satisfies(formula.form);
    State& state = states_[id];
    if (std::exchange(state.evaluated, visit_) != visit_) {
      const auto holds = [&](FormulaId part) { return is_true(part); };
      const std::span<const FormulaId> parts = formulas_.parts(formula);
      state.truth = formula.shape == Shape::All ? std::ranges::all_of(parts, holds)
                                                : std::ranges::any_of(parts, holds);
    }
    return state.truth;
  }

  /// The outermost `Any` that is false at the point and that the goal relies on. A constraint
  /// relies on only one side of each of its atoms' definitions, and an `Any` on only one part.
  std::optional<Split> find_split() {
    ++visit_;
    budget_->spend(static_cast<std::int64_t>(encoder_.atoms().size()));
    split_.reset();
    relied_on_.clear();
    ceilings_ = floors_ = 0;
    inspect(encoder_.goal(), 0, linear::kMostUnknowns);
    std::size_t next = 0;
    const auto inspect_definitions = [&] {
      for (; next < relied_on_.size() && !split_; ++next) {
        inspect(relied_on_[next].formula, 0, relied_on_[next].owner);
      }
    };
    inspect_definitions();
    for (const FormulaId lemma : product_lemmas_) inspect(lemma, 0, linear::kMostUnknowns);
    inspect_definitions();
    return split_;
  }

  void inspect(FormulaId id, Reasons reasons, Unknown owner) {
    const Formula& formula = formulas_[id];
    if (split_ || !visit(id)) return;
    if (formula.shape == Shape::Constraint) {
      for (const linear::Entry& entry : forms_.entries(formula.form)) {
        if (entry.unknown != owner) rely_on(entry);
      }
      return;
    }
    const std::span<const FormulaId> parts = formulas_.parts(formula);
    if (formula.shape == Shape::All) {
      for (const FormulaId part : parts) inspect(part, reasons, owner);
    } else if (const State& state = states_[id]; state.chosen != linear::kFalse) {
      inspect(state.chosen, bit(state.depth), owner);
    } else {
      const auto met = std::ranges::find_if(parts, [&](FormulaId part) { return is_true(part); });
      if (met == parts.end()) {
        split_ = Split{id, reasons};
      } else {
        rely_on_true(*met, owner);
      }
    }
  }

  /// For a formula that happens to be true at the point, but is not required to be.
  void rely_on_true(FormulaId id, Unknown owner) {
    const Formula& formula = formulas_[id];
    if (formula.shape == Shape::Constraint) {
      inspect(id, 0, owner);
      return;
    }
    if (std::exchange(states_[id].relied_on, visit_) == visit_) return;
    for (const FormulaId part : formulas_.parts(formula)) {
      if (formula.shape == Shape::Any && !is_true(part)) continue;
      rely_on_true(part, owner);
      if (formula.shape == Shape::Any) return;
    }
  }

  void rely_on(const linear::Entry& entry) {
    std::uint64_t& seen = entry.weight > 0 ? ceilings_ : floors_;
    if ((seen & bit(entry.unknown)) != 0) return;
    seen |= bit(entry.unknown);
    const linear::Atom& atom = encoder_.atoms()[entry.unknown];
    const FormulaId definition = entry.weight > 0 ? atom.ceiling : atom.floor;
    if (definition != linear::kTrue) relied_on_.push_back({definition, entry.unknown});
    linear::for_each_in(atom.factors, [&](Unknown factor) {
      rely_on({1, factor});
      rely_on({-1, factor});
    });
  }

  /// Rounds the leaves down, and evaluates the real terms there.
  bool point_refutes_claim() {
    if (!encoder_.complete()) return false;
    budget_->spend(static_cast<std::int64_t>(formulas_.count()));
    ++point_number_;
    values_.resize(std::max<std::size_t>(values_.size(), algebra_.graph().node_count()));
    point_.clear();
    for (Unknown unknown = 0; unknown < encoder_.atoms().size(); ++unknown) {
      const Id id = encoder_.atoms()[unknown].term;
      if (algebra_.kind(id) != Kind::Leaf) continue;
      const Knowledge& known = algebra_.known(id);
      const std::int64_t value = simplex_.floor_of(unknown);
      if (known.nonlinear || !known.range.contains(value) || !known.residue.contains(value)) {
        return false;
      }
      values_[id] = {point_number_, value};
      point_.push_back({id, value});
    }
    return evaluate(claim_) == 0 &&
           std::ranges::all_of(encoder_.used_facts(), [&](Id fact) { return evaluate(fact) == 1; });
  }

  std::int64_t evaluate(Id root) {
    const auto value_of = [&](Id id) { return values_[id].value; };
    algebra_.post_order(
        root, [&](Id id) { return values_[id].point == point_number_; },
        [&](Id id) {
          if (algebra_.kind(id) == Kind::Leaf) throw Overflow{};
          values_[id] = {point_number_, evaluate_node(algebra_, id, value_of)};
        });
    return value_of(root);
  }

  struct Definition {
    FormulaId formula;
    Unknown owner;
  };

  Algebra& algebra_;
  linear::Forms forms_;
  linear::Formulas formulas_{forms_};
  linear::Encoder encoder_;
  linear::Simplex simplex_;

  Id claim_ = kNoId;
  egraph::Budget* budget_ = nullptr;
  Reasons conflict_ = 0;
  std::vector<State> states_;
  std::vector<FormulaId> product_lemmas_;

  std::uint32_t visit_ = 0;
  std::optional<Split> split_;
  std::vector<Definition> relied_on_;
  std::uint64_t ceilings_ = 0;
  std::uint64_t floors_ = 0;

  std::vector<Value> values_;
  std::uint64_t point_number_ = 0;
  std::vector<Assignment> point_;
};

LinearProver::LinearProver(Algebra& algebra, const Facts& facts)
    : search_(std::make_unique<Search>(algebra, facts)) {}

LinearProver::~LinearProver() = default;

Verdict LinearProver::decide(Id claim, egraph::Budget& budget) {
  try {
    return search_->decide(claim, budget);
  } catch (const Overflow&) {
    return Verdict::Unknown;
  }
}

std::span<const Assignment> LinearProver::counterexample() const {
  return search_->counterexample();
}

}  // namespace shapesat::rules

#include "backend/index/hoist.h"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <utility>

namespace shapesat::backend {
namespace {

/// Coefficients by varying atom. The constant stands under `kNoTerm`, so it comes last.
using Affine = std::map<TermId, TermId>;

/// The identity that limits the right side of each comparison, from `<` on.
constexpr std::array<std::string_view, 6> kReaches{"reach_below", "reach_at_most",
                                                   "reach_above", "reach_at_least",
                                                   "reach_equal", "reach_unequal"};

class Hoister {
 public:
  Hoister(IndexSpace& space, const rules::RuleSet& rules)
      : space_(space), terms_(space.terms()), rules_(rules) {}

  TermId hoist(TermId id) { return space_.varies(id) ? write(affine(id)).id() : id; }

 private:
  using Bindings = std::initializer_list<std::pair<std::string_view, Expr>>;

  /// The right side of an identity, if its conditions are proved or `are_known`.
  std::optional<TermId> apply(std::string_view name, Bindings bindings, bool are_known = false) {
    const rules::Rule* identity = rules_.find_identity(name);
    if (identity == nullptr) return std::nullopt;
    std::vector<TermId> copies(identity->terms.count());
    for (TermId id = 0; id < copies.size(); ++id) {
      rules::Term term = identity->terms[id];
      if (term.op == Op::Var) {
        const std::string& variable = identity->terms.variable_of(id).name;
        const auto* bound = std::ranges::find(bindings, variable, &Bindings::value_type::first);
        if (bound == bindings.end()) return std::nullopt;
        copies[id] = bound->second.id();
      } else if (term.operands().empty()) {
        copies[id] = terms_.import(identity->terms, id);
      } else {
        for (TermId& operand : std::span(term.args).first(arity(term.op)))
          operand = copies[operand];
        copies[id] = fold(terms_, term.op, term.args[0], term.args[1], term.args[2]);
      }
    }
    const auto holds = [&](TermId condition) { return space_.proves({terms_, copies[condition]}); };
    if (!are_known && !std::ranges::all_of(identity->conditions, holds)) return std::nullopt;
    return copies[identity->right];
  }

  [[nodiscard]] Expr coefficient(const Affine& sum, TermId atom) const {
    const auto found = sum.find(atom);
    return found == sum.end() ? integer(terms_, 0) : Expr(terms_, found->second);
  }

  template <class Combine>
  [[nodiscard]] Affine combined(const Affine& a, const Affine& b, Combine combine) const {
    Affine result = a;
    result.insert(b.begin(), b.end());
    for (auto& [atom, factor] : result) {
      factor = combine(coefficient(a, atom), coefficient(b, atom)).id();
    }
    return result;
  }

  [[nodiscard]] Affine scaled(Affine sum, Expr scale) const {
    for (auto& [atom, factor] : sum) factor = (Expr(terms_, factor) * scale).id();
    return sum;
  }

  [[nodiscard]] Expr write(const Affine& sum) const {
    Expr result = integer(terms_, 0);
    for (const auto& [atom, factor] : sum) {
      const Expr scale(terms_, factor);
      const Expr part = atom == kNoTerm ? scale.with(1) : Expr(terms_, atom);
      const bool subtract = scale.literal().value_or(0) < 0 && !result.is(0);
      result = subtract ? result - part * -scale : result + part * scale;
    }
    return result;
  }

  /// What varies, and the constant.
  [[nodiscard]] std::pair<Expr, Expr> split(Affine sum) const {
    const Expr constant = coefficient(sum, kNoTerm);
    sum.erase(kNoTerm);
    return {write(sum), constant};
  }

  const Affine& affine(TermId id) {
    if (!forms_.contains(id)) {
      forms_.emplace(id, space_.varies(id) ? decompose(id, true) : Affine{{kNoTerm, id}});
    }
    return forms_.at(id);
  }

  /// The right side of an identity is taken apart, but not rewritten again.
  Affine part(TermId id, bool rewrites) {
    if (rewrites) return affine(id);
    return space_.varies(id) ? decompose(id, false) : Affine{{kNoTerm, id}};
  }

  Affine decompose(TermId id, bool rewrites) {
    const rules::Term term = terms_[id];
    const auto [a, b, c] = term.args;
    if (term.op == Op::Neg) return scaled(part(a, rewrites), integer(terms_, -1));
    if (term.op == Op::Add || term.op == Op::Sub) {
      return combined(part(a, rewrites), part(b, rewrites),
                      [&](Expr x, Expr y) { return x.apply(term.op, y.id()); });
    }
    if (term.op == Op::Mul && !space_.varies(a)) return scaled(part(b, rewrites), {terms_, a});
    if (term.op == Op::Mul && !space_.varies(b)) return scaled(part(a, rewrites), {terms_, b});
    if (!rewrites || term.op == Op::Var) return {{id, terms_.integer(1)}};
    if (term.op == Op::If && !term.is_bool && !space_.varies(a)) {
      const Expr condition(terms_, a);
      return combined(affine(b), affine(c), [&](Expr x, Expr y) { return condition.choose(x, y); });
    }
    if (const std::optional<TermId> moved = move_constants(id)) return part(*moved, false);
    auto args = term.args;
    for (TermId& operand : std::span(args).first(arity(term.op))) operand = hoist(operand);
    return {{fold(terms_, term.op, args[0], args[1], args[2]), terms_.integer(1)}};
  }

  /// An equal term, in which the constants of the operands meet each other.
  std::optional<TermId> move_constants(TermId id) {
    const rules::Term term = terms_[id];
    const auto [a, b, c] = term.args;
    if (term.op == Op::Mod && !space_.varies(b)) {
      const auto [i, s] = split(with_shifts_outside(affine(a)));
      const Bindings bindings{{"i", i}, {"s", s}, {"n", {terms_, b}}};
      const std::optional<TermId> wrapped = apply("wrap_once", bindings);
      return wrapped ? wrapped : apply("reduce_shift", bindings);
    }
    if (term.op == Op::Min || term.op == Op::Max) {
      const auto [i, p] = split(affine(a));
      const auto [j, q] = split(affine(b));
      if (i.id() != j.id()) return std::nullopt;
      return apply(term.op == Op::Min ? "min_of_shifts" : "max_of_shifts",
                   {{"i", i}, {"p", p}, {"q", q}});
    }
    if (!rules::is_comparison(term.op) || terms_[a].is_bool || !may_be_huge(id))
      return std::nullopt;
    const auto [i, gap] =
        split(combined(affine(a), affine(b), [](Expr x, Expr y) { return x - y; }));
    // The conditions say just what `magnitude` promises.
    return apply(kReaches[static_cast<std::size_t>(term.op) - static_cast<std::size_t>(Op::Lt)],
                 {{"i", i}, {"limit", -gap}, {"m", space_.magnitude(i.id())}}, true);
  }

  /// Whether it holds a number that is no size, such as the raw bound of a slice.
  [[nodiscard]] bool may_be_huge(TermId id) const {
    constexpr std::int64_t kHuge = std::int64_t{1} << 31U;
    return std::ranges::any_of(terms_.reached({&id, 1}), [this](TermId each) {
      const rules::Term& term = terms_[each];
      if (term.op == Op::Var) return terms_.variable_of(each).sort == rules::Sort::Int;
      return term.op == Op::Int && (term.value >= kHuge || term.value <= -kHuge);
    });
  }

  /// The same sum, with what the shift of each quotient adds to it in the constant.
  Affine with_shifts_outside(const Affine& sum) {
    Affine result;
    for (const auto& [atom, factor] : sum) {
      const rules::Term term = atom == kNoTerm ? rules::Term{} : terms_[atom];
      Affine summand{{atom, factor}};
      if (term.op == Op::Div && !space_.varies(term.args[1])) {
        const auto [i, s] = split(affine(term.args[0]));
        const auto moved =
            apply("divide_shift", {{"i", i}, {"s", s}, {"d", {terms_, term.args[1]}}});
        if (moved) summand = scaled(part(*moved, false), {terms_, factor});
      }
      result = combined(result, summand, [](Expr x, Expr y) { return x + y; });
    }
    return result;
  }

  IndexSpace& space_;
  Terms& terms_;
  const rules::RuleSet& rules_;
  std::unordered_map<TermId, Affine> forms_;
};

}  // namespace

void hoist_invariants(IndexSpace& space, const rules::RuleSet& rules, Kernel& kernel) {
  Hoister hoister(space, rules);
  kernel.map_terms([&](TermId id) { return hoister.hoist(id); });
}

}  // namespace shapesat::backend

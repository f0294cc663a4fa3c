#include "rules/load/rule_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "rules/load/scope.h"

namespace shapesat::rules {
namespace {

using Kind = Expr::Kind;

struct GuardForm {
  std::string_view name;
  Guard::Kind kind;
  /// A guard on one term may be given several, and then applies to each.
  std::size_t arguments;
};

constexpr std::array kGuards{
    GuardForm{"literal", Guard::Kind::Literal, 1}, GuardForm{"small", Guard::Kind::Small, 1},
    GuardForm{"related", Guard::Kind::Related, 2}, GuardForm{"cancels", Guard::Kind::Cancels, 2},
    GuardForm{"shrinks", Guard::Kind::Shrinks, 0}};

/// Its name is not reserved, so a user's `def` hides it.
constexpr GuardForm kNarrow{"narrow", Guard::Kind::Narrow, 2};

/// The guard `only(c)`: `c` is tested like a condition, but is no part of what the rule states.
constexpr std::string_view kOnly = "only";

const GuardForm* find_guard(std::string_view name) {
  const auto* found = std::ranges::find(kGuards, name, &GuardForm::name);
  return found == kGuards.end() ? nullptr : found;
}

bool has_operator(const Expr& expr, Operator op) {
  return !expr.links.empty() && expr.links[0].op == op;
}

class RuleBuilder {
 public:
  RuleBuilder(const Declaration& declaration, const RuleSet& set, Rule& rule)
      : declaration_(declaration), set_(set), rule_(rule), scope_(declaration, set, rule.terms) {}

  void build() {
    refuse_guards(declaration_.left);
    scope_.bind_functions(declaration_.left);
    rule_.left = with_powers(scope_.bind(declaration_.left));
    if (rule_.kind == Rule::Kind::Identity) {
      scope_.bind(declaration_.right);
    } else {
      scope_.keep_variables_of(rule_.left);
    }
    rule_.right = with_powers(read(declaration_.right));
    check_pattern(rule_.left, declaration_.left);
    if (rule_.kind == Rule::Kind::Reversible) check_reverse();
    if (is_bool(rule_.left) != is_bool(rule_.right)) {
      scope_.fail(declaration_.right.offset,
                  is_bool(rule_.left) ? "the left side is a bool, but this is an integer"
                                      : "the left side is an integer, but this is a bool");
    }
    if (declaration_.condition) add_conjunct(*declaration_.condition);
    for (const Expr& lemma : declaration_.lemmas) add_lemma(lemma);
  }

 private:
  [[nodiscard]] bool is_bool(TermId id) const { return rule_.terms[id].is_bool; }

  /// A side is matched against normal forms, in which `1 << k` is the only shift.
  TermId with_powers(TermId side) {
    Terms& terms = rule_.terms;
    if (!rules::has_operator(terms, {&side, 1}, is_shift)) return side;
    transform(terms, {&side, 1}, [&](TermId, TermId id) {
      const Term term = terms[id];
      if (!is_shift(term.op)) return id;
      const TermId power = terms.apply(Op::ShiftLeft, terms.integer(1), term.args[1]);
      if (power == id) return id;
      return terms.apply(term.op == Op::ShiftLeft ? Op::Mul : Op::Div, term.args[0], power);
    });
    return side;
  }

  TermId read(const Expr& expr) {
    refuse_guards(expr);
    return scope_.read(expr, "not on the left side, so a match gives it no value");
  }

  void refuse_guards(const Expr& expr) const {
    if (expr.kind == Kind::Call && is_guard_name(expr.text)) {
      scope_.fail(expr.offset,
                  fmt::format("`{}` is a guard: it stands after `when`, alone or under "
                              "`not`, joined to the rest by `and`",
                              expr.text));
    }
    for (const Expr& operand : expr.operands) refuse_guards(operand);
  }

  void check_pattern(TermId side, const Expr& written) const {
    if (rule_.terms[side].op != Op::Var) return;
    scope_.fail(written.offset,
                "a bare variable cannot be a pattern, as it would match every term");
  }

  void check_reverse() const {
    check_pattern(rule_.right, declaration_.right);
    const std::vector<TermId> right = rule_.terms.reached({&rule_.right, 1});
    for (const TermId id : rule_.terms.reached({&rule_.left, 1})) {
      if (rule_.terms[id].op != Op::Var || std::ranges::binary_search(right, id)) continue;
      scope_.fail(declaration_.right.offset,
                  fmt::format("`{}` is not on the right side, so this rule cannot be applied "
                              "backwards; write `->` or `~>`",
                              rule_.terms.variable_of(id).name));
    }
  }

  void add_conjunct(const Expr& expr) {
    if (has_operator(expr, Operator::And)) {
      for (const Expr& operand : expr.operands) add_conjunct(operand);
      return;
    }
    const bool negated = has_operator(expr, Operator::Not);
    const Expr& inner = negated ? expr.operands[0] : expr;
    if (const GuardForm* form = inner.kind == Kind::Call ? find_guard(inner.text) : nullptr) {
      add_guard(*form, inner, negated);
      return;
    }
    if (inner.kind == Kind::Call && inner.text == kNarrow.name &&
        set_.resolve_call(inner.text) == nullptr)
      return add_guard(kNarrow, inner, negated);
    if (inner.kind != Kind::Call || inner.text != kOnly) {
      add_condition(read_condition(expr));
      return;
    }
    check_count(inner, 1, "");
    const TermId test = read_condition(inner.operands[0]);
    const std::ptrdiff_t first = std::ssize(rule_.conditions);
    add_condition(negated ? rule_.terms.apply(Op::Not, test) : test);
    rule_.restrictions.insert(rule_.restrictions.end(), rule_.conditions.begin() + first,
                              rule_.conditions.end());
  }

  TermId read_condition(const Expr& expr) {
    const TermId condition = read(expr);
    if (!is_bool(condition)) {
      scope_.fail(expr.offset, "a condition is a bool: compare the number, as in `n != 0`");
    }
    return condition;
  }

  /// Splits the `and`s that a chained comparison or a `def` stands for.
  void add_condition(TermId condition) {
    std::vector<TermId> pending{condition};
    while (!pending.empty()) {
      const TermId id = pending.back();
      pending.pop_back();
      if (!conjuncts_.insert(id).second) continue;
      if (const Term& term = rule_.terms[id]; term.op == Op::And) {
        pending.insert(pending.end(), {term.args[1], term.args[0]});
      } else {
        rule_.conditions.push_back(id);
      }
    }
  }

  void add_guard(const GuardForm& form, const Expr& call, bool negated) {
    std::vector<TermId> arguments;
    for (const Expr& operand : call.operands) arguments.push_back(read(operand));
    if (form.arguments == 1 && !arguments.empty()) {
      for (const TermId each : arguments) rule_.guards.push_back({form.kind, negated, {each}});
      return;
    }
    check_count(call, form.arguments, "");
    rule_.guards.push_back({form.kind, negated, std::move(arguments)});
  }

  void check_count(const Expr& call, std::size_t wanted, std::string_view names) const {
    check_argument_count({declaration_.place.source, call.offset}, call.text, call.operands.size(),
                         wanted, names);
  }

  [[nodiscard]] const Rule& find_lemma(const Expr& call) const {
    const Rule* rule = set_.find_rule(call.text);
    if (rule == nullptr) {
      std::vector<std::string_view> known;
      for (const Rule& earlier : set_.rules) known.emplace_back(earlier.name);
      scope_.fail(call.offset, fmt::format("no rule `{}` comes before this one, as a lemma must{}",
                                           call.text, suggestion(call.text, known)));
    }
    if (rule->kind == Rule::Kind::Proposal) {
      scope_.fail(call.offset, fmt::format("`{}` is a proposal, which proves nothing", call.text));
    }
    return *rule;
  }

  void add_lemma(const Expr& call) {
    const auto rule = std::make_shared<const Rule>(find_lemma(call));
    const std::span<const Variable> variables = rule->terms.variables();
    std::string names;
    for (const Variable& variable : variables)
      names += (names.empty() ? " (" : ", ") + variable.name;
    check_count(call, variables.size(), names.empty() ? names : names + ")");
    Lemma lemma{rule, {}, {declaration_.place.source, call.offset}};
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const TermId argument = read(call.operands[i]);
      lemma.arguments.push_back(variables[i].sort == Sort::Bool ? rule_.terms.as_condition(argument)
                                                                : rule_.terms.as_number(argument));
    }
    rule_.lemmas.push_back(std::move(lemma));
  }

  const Declaration& declaration_;
  const RuleSet& set_;
  Rule& rule_;
  Scope scope_;
  std::set<TermId> conjuncts_;
};

}  // namespace

bool is_guard_name(std::string_view name) { return name == kOnly || find_guard(name) != nullptr; }

Rule build_rule(const Declaration& declaration, const RuleSet& set) {
  Rule rule;
  rule.name = declaration.name;
  rule.kind = declaration.arrow;
  rule.place = declaration.place;
  rule.text = declaration.text;
  RuleBuilder(declaration, set, rule).build();
  return rule;
}

}  // namespace shapesat::rules

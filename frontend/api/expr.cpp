#include "shapesat/expr.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <ostream>
#include <unordered_map>

#include "frontend/api/expr_terms.h"
#include "rules/term/claims.h"
#include "rules/text/printer.h"
#include "rules/text/term_builder.h"

namespace shapesat {
namespace {

using api::Access;
using egraph::mix;
using rules::TermId;

static_assert(static_cast<int>(Op::FloorMod) == static_cast<int>(rules::Op::Mod));
static_assert(static_cast<int>(Op::Where) == static_cast<int>(rules::Op::If));

/// A shallower expression is freed by plain recursion.
constexpr std::size_t kShallow = 32;
constexpr std::size_t kOperatorsInLine = 200;

Expr failure(bool is_condition) { return is_condition ? floordiv(1, 0) != 0 : floordiv(1, 0); }

/// How many arguments it has yet to be given.
std::int64_t open_parameters(const Expr& expr) {
  return expr.op() == Op::Var || expr.op() == Op::Partial ? Access::of(expr).value : 0;
}

Expr bitwise(Op on_numbers, Op on_conditions, const Expr& a, const Expr& b) {
  return {a.is_condition() && b.is_condition() ? on_conditions : on_numbers, std::array{a, b}};
}

Expr shift(Op op, const Expr& a, const Expr& count) {
  if (fails_at(rules::Op::ShiftLeft, count.value().value_or(0)))
    throw Error("a shift takes a count from 0 to 63, not " + count.text());
  return {op, std::array{a, count}};
}

}  // namespace

Expr::State::~State() {
  if (depth <= kShallow) return;
  std::vector<Expr> pending(std::move_iterator(operands.begin()),
                            std::move_iterator(operands.end()));
  while (!pending.empty()) {
    const Expr last = std::move(pending.back());
    pending.pop_back();
    if (last.state_.use_count() == 1) {
      std::ranges::move(last.state_->operands, std::back_inserter(pending));
      last.state_->depth = 0;
    }
  }
}

Expr Expr::literal(Op op, std::int64_t value, bool fits) {
  if (!fits) throw Error("expected an integer that fits int64");
  return Access::build<Expr>([&](State& node) {
    node.op = static_cast<rules::Op>(op);
    node.is_condition = op == Op::Bool;
    node.value = value;
    node.hash = mix(mix(1, static_cast<std::uint64_t>(op)), static_cast<std::uint64_t>(value));
  });
}

Expr::Expr(Op op, std::span<const Expr> operands) {
  const auto own = static_cast<rules::Op>(op);
  if (op > Op::Where || operands.empty() || operands.size() != arity(own)) {
    throw Error("expected an operator with as many operands as it takes");
  }
  const bool is_logic = op == Op::And || op == Op::Or || op == Op::Not;
  if (is_logic && !std::ranges::all_of(operands, &Expr::is_condition)) {
    throw Error("`and`, `or` and `not` take conditions, not numbers");
  }
  const std::int64_t open = open_parameters(operands[0]);
  if ((op == Op::Partial ? open < 2 : open != (op == Op::Call ? 1 : 0)) ||
      std::ranges::any_of(operands.subspan(1), open_parameters)) {
    throw Error("a function can only be called, with as many arguments as it takes");
  }
  *this = Access::build<Expr>([&](State& node) {
    node.op = own;
    node.value = op == Op::Partial ? open - 1 : 0;
    node.is_condition = op == Op::Where ? operands[1].is_condition() && operands[2].is_condition()
                                        : is_logic || is_comparison(own);
    node.hash = mix(1, static_cast<std::uint64_t>(op));
    std::ranges::copy(operands, node.operands.begin());
    for (const Expr& operand : operands) {
      node.depth = std::max(node.depth, operand.state_->depth + 1);
      node.hash = mix(node.hash, operand.state_->hash);
    }
  });
}

Op Expr::op() const { return static_cast<Op>(state_->op); }
std::span<const Expr> Expr::operands() const {
  return {state_->operands.data(), arity(state_->op)};
}
std::string_view Expr::name() const { return state_->name; }
bool Expr::is_condition() const { return state_->is_condition; }
std::size_t Expr::hash() const { return state_->hash; }

std::optional<std::int64_t> Expr::value() const {
  return op() == Op::Int || op() == Op::Bool ? std::optional(state_->value) : std::nullopt;
}

bool Expr::is_same(const Expr& other) const {
  if (state_ == other.state_ || hash() != other.hash()) return state_ == other.state_;
  using Operands = std::array<egraph::Id, 3>;
  std::map<std::tuple<Op, rules::Sort, std::int64_t, std::string_view, Operands>, egraph::Id> ids;
  const auto number = [&](const Expr& expr, const Operands& operands) {
    const std::tuple key(expr.op(), expr.state_->sort, expr.state_->value, expr.name(), operands);
    return ids.emplace(key, static_cast<egraph::Id>(ids.size())).first->second;
  };
  api::ExprWalker walker;
  return walker.walk(*this, number) == walker.walk(other, number);
}

std::string Expr::text() const { return api::to_line(*this, kOperatorsInLine); }

Expr dim(std::string_view name) { return api::variable(name, rules::Sort::Dim); }
Expr integer(std::string_view name) { return api::variable(name, rules::Sort::Int); }

Function::Function(std::string_view name, std::size_t parameters, Returns returns)
    : variable_(api::variable(name, returns == Returns::Dim ? rules::Sort::Dim : rules::Sort::Int,
                              parameters)) {
  if (parameters == 0 || parameters > rules::kMaxParameters)
    throw Error("a function takes 1 to " + std::to_string(rules::kMaxParameters) + " arguments");
}

Expr Function::operator()(std::span<const Expr> arguments) const {
  api::guarded([&] {
    rules::check_argument_count({}, variable_.name(), arguments.size(),
                                static_cast<std::size_t>(open_parameters(variable_)));
  });
  Expr applied = variable_;
  for (const Expr& argument : arguments) {
    applied = {&argument == &arguments.back() ? Op::Call : Op::Partial,
               std::array{applied, argument}};
  }
  return applied;
}

Expr where(const Expr& condition, const Expr& a, const Expr& b) {
  return {Op::Where, std::array{condition, a, b}};
}

Expr operator&(const Expr& a, const Expr& b) { return bitwise(Op::BitAnd, Op::And, a, b); }
Expr operator|(const Expr& a, const Expr& b) { return bitwise(Op::BitOr, Op::Or, a, b); }
Expr operator^(const Expr& a, const Expr& b) { return bitwise(Op::BitXor, Op::Ne, a, b); }
Expr operator~(const Expr& a) { return a.is_condition() ? !a : -1 - a; }
Expr operator<<(const Expr& a, const Expr& count) { return shift(Op::ShiftLeft, a, count); }
Expr operator>>(const Expr& a, const Expr& count) { return shift(Op::ShiftRight, a, count); }

std::ostream& operator<<(std::ostream& out, const Expr& expr) { return out << expr.text(); }

namespace api {

Expr variable(std::string_view name, rules::Sort sort, std::size_t parameters) {
  return Access::build<Expr>([&](auto& node) {
    node.op = rules::Op::Var;
    node.sort = sort;
    node.is_condition = sort == rules::Sort::Bool;
    node.name = name;
    node.value = static_cast<std::int64_t>(parameters);
    node.hash = mix(std::hash<std::string_view>{}(name), static_cast<std::uint64_t>(sort));
  });
}

std::string to_line(const Expr& expr, std::size_t operators) {
  rules::Terms terms;
  ExprWalker walker;
  const auto [value, required] = split_checks(expr);
  const auto line = [&](const Expr& part) {
    return to_line(terms, walker.write(part, terms), operators);
  };
  std::string text = line(value);
  for (const Expr& condition : required) {
    text +=
        (&condition == required.data() ? "  # require(" : " and require(") + line(condition) + ')';
  }
  return text;
}

SymbolicBounds to_public(const rules::Terms& terms, rules::SymbolicBounds ends) {
  const auto end = [&](TermId id) {
    return id == rules::kNoTerm ? std::nullopt : std::optional(to_exprs(terms, {&id, 1}).front());
  };
  return {end(ends.low), end(ends.high)};
}

void check_bits(int bits) {
  if (bits < rules::kFewestBits || bits > rules::kMostBits)
    throw Error("expected a width of 2 to 64 bits, not " + std::to_string(bits));
}

TermId ExprWalker::write(const Expr& root, rules::Terms& terms) {
  return walk(root, [&](const Expr& expr, const std::array<TermId, 3>& operands) {
    const auto& node = Access::of(expr);
    if (node.op == rules::Op::Int) return terms.integer(node.value);
    if (node.op == rules::Op::Bool) return terms.boolean(node.value != 0);
    if (node.op != rules::Op::Var)
      return terms.apply(node.op, operands[0], operands[1], operands[2]);
    const auto parameters = static_cast<std::size_t>(node.value);
    const TermId id = terms.variable(node.name, node.sort, parameters);
    if (terms.variable_of(id).parameters != parameters)
      throw Error('`' + node.name + "` is used with two different numbers of arguments");
    if (terms.variable_of(id).sort != node.sort) {
      throw Error('`' + node.name + "` is used both as a dim and as an integer");
    }
    return id;
  });
}

ExprWalker::Slot& ExprWalker::slot_of(const void* node) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t at = mix(0, std::bit_cast<std::uintptr_t>(node)) & mask;
  while (slots_[at].round == round_ && slots_[at].node != node) at = (at + 1) & mask;
  return slots_[at];
}

egraph::Id ExprWalker::find(const void* node) {
  const Slot& slot = slot_of(node);
  return slot.round == round_ ? slot.id : egraph::kNoId;
}

egraph::Id ExprWalker::remember(const void* node, egraph::Id id) {
  if (++count_ * 2 > slots_.size()) {
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
      if (old.round == round_) slot_of(old.node) = old;
    }
  }
  slot_of(node) = {.node = node, .round = round_, .id = id};
  return id;
}

std::vector<Expr> to_exprs(const rules::Terms& terms, std::span<const TermId> outputs,
                           std::span<const TermId> required) {
  std::vector<TermId> roots(outputs.begin(), outputs.end());
  roots.insert(roots.end(), required.begin(), required.end());
  std::unordered_map<TermId, Expr> built;
  const auto all = [&](std::span<const TermId> ids) {
    std::vector<Expr> exprs;
    for (const TermId id : ids) exprs.push_back(built.at(id));
    return exprs;
  };
  const auto build = [&](TermId id) -> Expr {
    const rules::Term& term = terms[id];
    if (term.op == rules::Op::Int) return term.value;
    if (term.op == rules::Op::Bool) return term.value != 0;
    if (term.op != rules::Op::Var) return {static_cast<Op>(term.op), all(term.operands())};
    const rules::Variable& named = terms.variable_of(id);
    return variable(named.name, named.sort, named.parameters);
  };
  for (const TermId id : terms.reached(roots)) built.emplace(id, build(id));
  const std::vector<Expr> conditions = all(required);
  std::vector<Expr> results = all(outputs);
  for (Expr& result : results) result = checked(result, conditions);
  return results;
}

Expr checked(const Expr& value, std::span<const Expr> required) {
  if (required.empty()) return value;
  Expr all = required[0];
  for (const Expr& condition : required.subspan(1)) all = all && condition;
  return where(all, value, failure(value.is_condition()));
}

std::pair<Expr, std::vector<Expr>> split_checks(const Expr& expr) {
  const std::span<const Expr> parts = expr.operands();
  if (expr.op() != Op::Where || !parts[0].is_condition() ||
      !parts[2].is_same(failure(parts[1].is_condition()))) {
    return {expr, {}};
  }
  std::vector<Expr> required;
  const Expr* rest = parts.data();
  for (; rest->op() == Op::And; rest = rest->operands().data())
    required.push_back(rest->operands()[1]);
  required.push_back(*rest);
  std::ranges::reverse(required);
  return {parts[1], std::move(required)};
}

std::vector<TermId> requirements(rules::Terms& terms, const rules::ScalarProgram& program) {
  std::vector<TermId> required;
  for (const rules::Check& step : program.checks) {
    if (step.kind == rules::Check::Kind::Require) required.push_back(step.term);
    if (step.kind == rules::Check::Kind::Evaluate && terms[step.term].may_fail) {
      required.push_back(terms.apply(rules::Op::Eq, step.term, step.term));
    }
  }
  return required;
}

}  // namespace api
}  // namespace shapesat

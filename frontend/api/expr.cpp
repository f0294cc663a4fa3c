#include "shapesat/expr.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <ostream>
#include <unordered_map>

#include "frontend/api/expr_terms.h"
#include "rules/text/printer.h"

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

Expr variable(std::string_view name, rules::Sort sort) {
  return Access::build<Expr>([&](auto& node) {
    node.op = rules::Op::Var;
    node.sort = sort;
    node.is_condition = sort == rules::Sort::Bool;
    node.name = name;
    node.hash = mix(std::hash<std::string_view>{}(name), static_cast<std::uint64_t>(sort));
  });
}

Expr failure(bool is_condition) { return is_condition ? floordiv(1, 0) != 0 : floordiv(1, 0); }

/// Where C++'s division is Python's.
Expr floors(const Expr& a, const Expr& b) {
  return b.value().value_or(0) > 0 ? a >= 0 : (a >= 0) == (b > 0);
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
  *this = Access::build<Expr>([&](State& node) {
    node.op = own;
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

std::string Expr::text() const {
  rules::Terms terms;
  api::ExprWalker walker;
  const auto [value, required] = api::split_checks(*this);
  const auto line = [&](const Expr& expr) {
    return to_line(terms, walker.write(expr, terms), kOperatorsInLine);
  };
  std::string text = line(value);
  for (const Expr& condition : required) {
    text +=
        (&condition == required.data() ? "  # require(" : " and require(") + line(condition) + ')';
  }
  return text;
}

Expr dim(std::string_view name) { return variable(name, rules::Sort::Dim); }
Expr integer(std::string_view name) { return variable(name, rules::Sort::Int); }

Expr where(const Expr& condition, const Expr& a, const Expr& b) {
  return {Op::Where, std::array{condition, a, b}};
}

Expr operator/(const Expr& a, const Expr& b) {
  return where(floors(a, b), floordiv(a, b), -floordiv(-a, b));
}

Expr operator%(const Expr& a, const Expr& b) {
  return where(floors(a, b), floormod(a, b), -floormod(-a, b));
}

std::ostream& operator<<(std::ostream& out, const Expr& expr) { return out << expr.text(); }

namespace api {

TermId ExprWalker::write(const Expr& root, rules::Terms& terms) {
  return walk(root, [&](const Expr& expr, const std::array<TermId, 3>& operands) {
    const auto& node = Access::of(expr);
    if (node.op == rules::Op::Int) return terms.integer(node.value);
    if (node.op == rules::Op::Bool) return terms.boolean(node.value != 0);
    if (node.op != rules::Op::Var)
      return terms.apply(node.op, operands[0], operands[1], operands[2]);
    const TermId id = terms.variable(node.name, node.sort);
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
    return variable(terms.variable_of(id).name, terms.variable_of(id).sort);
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

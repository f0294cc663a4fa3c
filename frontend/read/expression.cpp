#include "frontend/read/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "frontend/read/c_expression.h"
#include "frontend/read/flow.h"
#include "frontend/read/operations.h"
#include "rules/text/advice.h"
#include "rules/text/stack.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;
using rules::Expr;
using rules::Operator;

bool is_lazy(const Expr& expr) {
  return expr.kind == Expr::Kind::Chain && expr.links[0].op <= Operator::And;
}

/// Whether the low bits of its result depend only on those of its operands.
bool is_modular(Operator op) {
  return (op >= Operator::Add && op <= Operator::Mul) || op == Operator::Pow ||
         op == Operator::ShiftLeft;
}

}  // namespace

ExpressionReader::ExpressionReader(Builder& builder, Names& names, const NewInput& new_input,
                                   std::shared_ptr<const rules::Source> source)
    : builder_(builder),
      names_(names),
      new_input_(new_input),
      source_(std::move(source)),
      scalars_(builder.terms(), builder.rules(), source_) {}

void ExpressionReader::blame(std::size_t offset, std::string_view name) {
  builder_.blame({source_, offset}, name);
}

void ExpressionReader::evaluate(const Value& value, std::size_t offset) {
  if (value.is(Kind::Scalar)) builder_.scope().evaluate(value.term, {source_, offset});
}

Value ExpressionReader::folded(TermId term, std::initializer_list<TermId> operands) {
  const bool on_literals =
      std::ranges::all_of(operands, [&](TermId id) { return builder_.literal(id).has_value(); });
  return scalar(on_literals && !is_plain() ? builder_.fold(term) : term);
}

Value ExpressionReader::read(const Expr& expr) {
  rules::check_stack(source_, expr.offset);
  builder_.spend(1, source_, expr.offset);
  Value value = read_part(expr);
  give_memory(builder_, value);
  return value;
}

Value ExpressionReader::read_part(const Expr& expr) {
  switch (expr.kind) {
    case Expr::Kind::Integer:
      return scalar(scalars_.integer(expr));
    case Expr::Kind::Bool:
      return scalar(builder_.boolean(expr.integer != 0));
    case Expr::Kind::Float:
      blame(expr.offset);
      return tensor(builder_.add_real(expr.real));
    case Expr::Kind::String:
      return {.kind = Kind::Text, .text = expr.text};
    case Expr::Kind::Name:
      return read_name(expr);
    case Expr::Kind::None:
      return {};
    case Expr::Kind::Ellipsis:
      return {.kind = Kind::Ellipsis};
    case Expr::Kind::Tuple:
    case Expr::Kind::List:
      return read_sequence(expr);
    case Expr::Kind::Unary:
      return read_unary(expr);
    case Expr::Kind::Chain:
      return read_chain(expr);
    case Expr::Kind::Comparison:
      return read_comparison(expr);
    case Expr::Kind::Conditional:
      return read_conditional(expr);
    case Expr::Kind::Call:
      return read_call(expr);
    case Expr::Kind::Access:
      return read_access(expr);
    default:
      throw rules::Error({source_, expr.offset}, "expected a plain expression here");
  }
}

TermId ExpressionReader::read_condition(const Expr& expr) {
  const Value value = read_test(expr);
  blame(expr.offset);
  const TermId condition = to_condition(builder_, value);
  evaluate(scalar(condition), expr.offset);
  return condition;
}

void ExpressionReader::append_item(const Expr& item, std::vector<Value>& values) {
  if (item.kind != Expr::Kind::Starred) return values.push_back(read(item));
  const Value unpacked = read(item.operands[0]);
  blame(item.offset);
  if (!unpacked.is(Kind::Tuple)) reject(builder_, "a tuple to unpack", unpacked);
  check_item_count(builder_, values.size() + unpacked.items.size());
  builder_.spend(unpacked.items.size());
  values.insert(values.end(), unpacked.items.begin(), unpacked.items.end());
}

std::vector<Value> ExpressionReader::read_items(std::span<const Expr> items) {
  std::vector<Value> values;
  values.reserve(items.size());
  for (const Expr& item : items) append_item(item, values);
  return values;
}

Value ExpressionReader::read_sequence(const Expr& expr) {
  std::vector<Value> items = read_items(expr.operands);
  for (const Value& item : items) evaluate(item, expr.offset);
  blame(expr.offset);
  return tuple(builder_, std::move(items),
               expr.kind == Expr::Kind::List ? Sequence::List : Sequence::Tuple);
}

Value ExpressionReader::read_unary(const Expr& expr) {
  Expr::Link link = expr.links[0];
  Value a = link.op == Operator::Not ? read_test(expr.operands[0]) : read(expr.operands[0]);
  if (link.op == Operator::Unsigned) {
    blame(expr.offset);
    const TermId number = to_integer(builder_, a);
    const auto greatest = static_cast<std::int64_t>(expr.integer);
    if (greatest == 0) {
      builder_.require(builder_.compare(number, rules::Op::Ge, 0), {kWouldWrap});
    } else {
      builder_.require(builder_.both(builder_.compare(number, rules::Op::Ge,
                                                      greatest - std::int64_t{UINT32_MAX}),
                                     builder_.compare(number, rules::Op::Le, greatest)),
                       {kWouldNarrow});
    }
    return a;
  }
  if (a.is(Kind::Scalar) && !a.number.may_be_numpys)
    return folded(scalars_.unary(link, a.term), {a.term});
  blame(expr.offset);
  if (!a.is(Kind::Scalar) || link.op == Operator::Not) return unary_operation(builder_, link.op, a);
  if (may_be_bool(builder_, a)) {
    return unary_operation(builder_, link.op, tensor(to_tensor(builder_, a)));
  }
  Value result = folded(scalars_.unary(link, a.term), {a.term});
  result.number = class_of_result(a.number, a.number, true);
  return result;
}

Value ExpressionReader::binary_on_scalars(Expr::Link link, const Value& a, const Value& b) {
  // An exponent may be written `k - 1`, where `k` is bound to a literal.
  const bool needs_literal = link.op == Operator::Pow || link.op == Operator::ShiftLeft ||
                             link.op == Operator::ShiftRight || link.op == Operator::BitAnd;
  TermId right = b.term;
  if (needs_literal && !builder_.terms()[right].may_fail) right = builder_.fold(right);
  const NumberClass number = class_of_result(a.number, b.number, is_modular(link.op));
  if (link.op == Operator::Pow && !is_plain() && !number.may_be_numpys &&
      builder_.literal(right).value_or(0) < 0) {
    blame(link.offset, symbol(link.op));
    return binary_operation(builder_, link.op, to_float(builder_, a), b);
  }
  if (!number.may_be_numpys) return folded(scalars_.binary(link, a.term, right), {a.term, right});
  blame(link.offset, symbol(link.op));
  if (link.op >= Operator::Add && may_be_bool(builder_, a) && may_be_bool(builder_, b)) {
    return binary_operation(builder_, link.op, a, b);
  }
  if (!is_modular(link.op)) {
    require_exact(builder_, a);
    require_exact(builder_, b);
  }
  TermId term = scalars_.binary(link, a.term, right);
  if ((link.op == Operator::FloorDiv || link.op == Operator::Mod) && !number.may_be_pythons) {
    // NumPy's integers give 0 for a division by zero.
    evaluate(a, link.offset);
    const TermId divides = builder_.fold(builder_.terms().as_condition(right));
    term = builder_.choose(divides, term, builder_.integer(0));
  }
  Value result = folded(term, {a.term, right});
  result.number = number;
  return result;
}

Value ExpressionReader::binary(Expr::Link link, const Value& a, const Value& b) {
  const bool is_float = link.op == Operator::TrueDiv &&
                        (!is_plain() || a.number.may_be_numpys || b.number.may_be_numpys);
  if (a.is(Kind::Scalar) && b.is(Kind::Scalar) && !is_float) return binary_on_scalars(link, a, b);
  blame(link.offset, symbol(link.op));
  return binary_operation(builder_, link.op, a, b);
}

Value ExpressionReader::as_operand_of(Expr::Link link, const Value& value) {
  if (value.is(Kind::Scalar) && builder_.terms()[value.term].op == rules::Op::Var &&
      !rules::constant_advice(builder_.terms().variable_of(value.term).name).empty()) {
    scalars_.fail_not_bool(link, value.term);
  }
  if (!value.is(Kind::Tensor)) return value;
  const TensorType& type = builder_[value.node].type;
  if (type.shape != Extents{} || type.element != Element{DType::Bool}) return value;
  blame(link.offset, symbol(link.op));
  Value truth = scalar(to_condition(builder_, value));
  truth.number = kNumpys;
  return truth;
}

Value ExpressionReader::short_circuit(Expr::Link link, const Value& left,
                                      const std::function<Value()>& right) {
  const auto is_bool = [&](const Value& value) {
    return value.is(Kind::Scalar) && builder_.terms()[value.term].is_bool;
  };
  const bool is_and = link.op == Operator::And;
  Value settled = as_operand_of(link, left);
  blame(link.offset, symbol(link.op));
  const TermId first = to_condition(builder_, settled);
  if (const auto known = builder_.literal(first); known && !(is_plain() && is_bool(settled))) {
    return (*known != 0) == is_and ? right() : left;
  }
  if (is_bool(settled)) settled.term = builder_.boolean(!is_and);
  Value second = settled;
  const std::function<void()> go_on = [&] { second = as_operand_of(link, right()); };
  const std::function<void()> stop = [] {};
  Fork fork(builder_, first);
  if (fork.read(is_and ? go_on : stop, is_and ? stop : go_on) != Fork::Survivor::Both)
    return second;
  Value result = settled;
  if (is_bool(settled) && is_bool(second) && !fork.joiner().is_inside(second.term)) {
    join_classes(builder_, result, second);
    result.term = scalars_.binary(link, first, second.term);
  } else {
    result = fork.joiner().join(is_and ? second : settled, is_and ? settled : second, "test");
    if (result.is(Kind::Unusable)) {
      reject(builder_, "the two sides differ in kind or length: write `bool(...)` around each");
    }
    evaluate(scalar(first), link.offset);
  }
  fork.finish();
  return result;
}

Value ExpressionReader::read_test(const Expr& expr) {
  if (!is_lazy(expr)) return read(expr);
  rules::check_stack(source_, expr.offset);
  return read_chain(expr, /*is_test=*/true);
}

Value ExpressionReader::read_chain(const Expr& expr, bool is_test) {
  const auto operand = [&](std::size_t i) {
    if (!is_test) return read(expr.operands[i]);
    const Value value = as_operand_of(expr.links[0], read_test(expr.operands[i]));
    if (value.is(Kind::Scalar) && !value.number.may_wrap) {
      return scalar(builder_.terms().as_condition(value.term));
    }
    blame(expr.operands[i].offset);
    return scalar(to_condition(builder_, value));
  };
  Value result = operand(0);
  for (std::size_t i = 0; i < expr.links.size(); ++i) {
    const Expr::Link link = expr.links[i];
    const auto right = [&] { return operand(i + 1); };
    result = is_lazy(expr) ? short_circuit(link, result, right) : binary(link, result, right());
  }
  return result;
}

Value ExpressionReader::read_comparison(const Expr& expr) {
  Value left = read(expr.operands[0]);
  Value result;
  for (std::size_t i = 0; i < expr.links.size(); ++i) {
    const auto link = [&] {
      Value right = read(expr.operands[i + 1]);
      const Value before = std::exchange(left, right);
      return binary(expr.links[i], before, right);
    };
    result = i == 0 ? link() : short_circuit({Operator::And, expr.links[i].offset}, result, link);
  }
  return result;
}

Value ExpressionReader::read_conditional(const Expr& expr) {
  const Value test = read_test(expr.operands[0]);
  blame(expr.operands[0].offset);
  const TermId condition = to_condition(builder_, test);
  if (!is_plain()) {
    evaluate(scalar(condition), expr.offset);
    if (const std::optional<bool> known = builder_.scope().decide(condition)) {
      return read(expr.operands[*known ? 1 : 2]);
    }
  }
  return choose(
      builder_, condition, [&] { return read(expr.operands[1]); },
      [&] { return read(expr.operands[2]); });
}

}  // namespace shapesat::frontend

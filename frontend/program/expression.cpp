#include "frontend/program/expression.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

#include "frontend/program/flow.h"
#include "frontend/program/operations.h"
#include "frontend/program/read.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;
using rules::Expr;
using rules::Operator;

std::optional<double> named_float(std::string_view name) {
  if (name == "inf") return std::numeric_limits<double>::infinity();
  if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (name == "pi") return std::numbers::pi;
  return name == "e" ? std::optional(std::numbers::e) : std::nullopt;
}

bool has_numpy_prefix(const Expr& expr) { return expr.integer != 0; }

}  // namespace

std::optional<Value> builtin_value(Builder& builder, const Expr& name) {
  if (const auto dtype = find_dtype_name(name.text))
    return {{.kind = Kind::DType, .dtype = *dtype}};
  if (name.text == "cpu" || name.text == "cuda") {
    const Device device = to_device(builder, {.kind = Kind::Text, .text = name.text});
    return {{.kind = Kind::Device, .device = device}};
  }
  if (!has_numpy_prefix(name)) return std::nullopt;
  if (const std::optional<double> real = named_float(name.text)) {
    return tensor(builder.add_real(*real));
  }
  if (name.text != "newaxis") reject(builder, fmt::format("`np.{}` is not supported", name.text));
  return Value{};
}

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
  const Value value = read(expr);
  blame(expr.offset);
  const TermId condition = to_condition(builder_, value);
  evaluate(scalar(condition), expr.offset);
  return condition;
}

Value ExpressionReader::read_name(const Expr& expr) {
  const Binding* binding = has_numpy_prefix(expr) ? nullptr : names_.find(expr.text);
  if (binding != nullptr && binding->value.is(Kind::Scalar) && binding->defined_when == kNoTerm) {
    return binding->value;
  }
  blame(expr.offset);
  if (binding == nullptr) {
    std::optional<Value> builtin = builtin_value(builder_, expr);
    return builtin ? std::move(*builtin) : new_input_(expr.text, {source_, expr.offset});
  }
  if (binding->value.is(Kind::Unusable)) reject(builder_, binding->value.text);
  if (binding->defined_when != kNoTerm) {
    builder_.require(binding->defined_when, {fmt::format("`{}` has no value here", expr.text)});
  }
  return binding->value.is(Kind::Tensor) ? tensor(builder_.narrow(binding->value.node))
                                         : binding->value;
}

std::vector<Value> ExpressionReader::read_items(std::span<const Expr> items) {
  std::vector<Value> values;
  for (const Expr& item : items) {
    if (item.kind != Expr::Kind::Starred) {
      values.push_back(read(item));
      continue;
    }
    const Value unpacked = read(item.operands[0]);
    blame(item.offset);
    if (!unpacked.is(Kind::Tuple)) reject(builder_, "a tuple to unpack", unpacked);
    if (values.size() > kMaxItems) reject(builder_, "this unpacks more items than a tuple holds");
    values.insert(values.end(), unpacked.items.begin(), unpacked.items.end());
  }
  return values;
}

Value ExpressionReader::read_sequence(const Expr& expr) {
  std::vector<Value> items = read_items(expr.operands);
  for (const Value& item : items) evaluate(item, expr.offset);
  blame(expr.offset);
  return tuple(builder_, std::move(items), expr.kind == Expr::Kind::List);
}

Value ExpressionReader::read_unary(const Expr& expr) {
  const Value a = read(expr.operands[0]);
  if (a.is(Kind::Scalar)) return folded(scalars_.unary(expr.links[0], a.term), {a.term});
  blame(expr.offset);
  return unary_operation(builder_, expr.links[0].op, a);
}

Value ExpressionReader::binary(Expr::Link link, const Value& a, const Value& b) {
  const bool on_scalars = a.is(Kind::Scalar) && b.is(Kind::Scalar);
  if (on_scalars && (link.op != Operator::TrueDiv || is_plain())) {
    return folded(scalars_.binary(link, a.term, b.term), {a.term, b.term});
  }
  blame(link.offset, symbol(link.op));
  // A quotient of integers is written with a float, so that it reads back without any tensor.
  return binary_operation(builder_, link.op, on_scalars ? to_float(builder_, a) : a, b);
}

Value ExpressionReader::short_circuit(Expr::Link link, const Value& left,
                                      const std::function<Value()>& right) {
  const auto as_bool = [&](const Value& value) {
    blame(link.offset, symbol(link.op));
    const bool is_bool =
        value.is(Kind::Tensor)
            ? builder_[value.node].type.element.value_or(Element{}).dtype == DType::Bool
            : value.is(Kind::Scalar) && builder_.terms()[value.term].is_bool;
    if (!is_bool) {
      reject(builder_, fmt::format("`{}` takes bools only: compare the number, as in `n != 0`",
                                   symbol(link.op)));
    }
    return to_condition(builder_, value);
  };
  const bool is_and = link.op == Operator::And;
  const TermId first = as_bool(left);
  if (const auto known = builder_.literal(first); known && !is_plain()) {
    return scalar((*known != 0) == is_and ? as_bool(right()) : first);
  }
  const TermId settled = builder_.boolean(!is_and);
  TermId second = settled;
  const std::function<void()> go_on = [&] { second = as_bool(right()); };
  const std::function<void()> stop = [] {};
  Fork fork(builder_, first);
  if (fork.read(is_and ? go_on : stop, is_and ? stop : go_on) != Fork::Survivor::Both) {
    return scalar(second);
  }
  Value result = fork.joiner().is_inside(second)
                     ? fork.joiner().join(scalar(is_and ? second : settled),
                                          scalar(is_and ? settled : second), "test")
                     : scalar(scalars_.binary(link, first, second));
  fork.finish();
  return result;
}

Value ExpressionReader::read_chain(const Expr& expr) {
  Value result = read(expr.operands[0]);
  for (std::size_t i = 0; i < expr.links.size(); ++i) {
    const Expr::Link link = expr.links[i];
    const auto right = [&] { return read(expr.operands[i + 1]); };
    const bool is_lazy = link.op == Operator::And || link.op == Operator::Or;
    result = is_lazy ? short_circuit(link, result, right) : binary(link, result, right());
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
  const Value test = read(expr.operands[0]);
  blame(expr.operands[0].offset);
  const TermId condition = to_condition(builder_, test);
  if (!is_plain()) {
    evaluate(scalar(condition), expr.offset);
    if (const std::optional<bool> known = builder_.scope().decide(condition)) {
      return read(expr.operands[*known ? 1 : 2]);
    }
  }
  Value first;
  Value second;
  Fork fork(builder_, condition);
  const Fork::Survivor survivor =
      fork.read([&] { first = read(expr.operands[1]); }, [&] { second = read(expr.operands[2]); });
  if (survivor != Fork::Survivor::Both)
    return survivor == Fork::Survivor::WhenTrue ? first : second;
  Value result = fork.joiner().join(first, second, "choice");
  if (result.is(Kind::Unusable)) reject(builder_, "the two arms differ in kind or length");
  if (!result.is(Kind::Scalar)) evaluate(scalar(condition), expr.offset);
  if (result.is(Kind::Scalar) && first == second) {
    result.term = builder_.terms().apply(rules::Op::If, condition, first.term, second.term);
  }
  fork.finish();
  return result;
}

Value ExpressionReader::read_access(const Expr& expr) {
  const Expr& base = expr.operands[0];
  const bool is_math =
      base.kind == Expr::Kind::Name && base.text == "math" && names_.find(base.text) == nullptr;
  Value value = is_math ? read_math(expr.operands[1]) : read(base);
  for (const Expr& step : std::span(expr.operands).subspan(is_math ? 2 : 1)) {
    value = read_step(value, step);
  }
  return value;
}

Value ExpressionReader::read_math(const Expr& step) {
  const std::vector<Argument> arguments = read_arguments(step);
  blame(step.offset, step.text);
  if (const std::optional<double> real = named_float(step.text); real && arguments.empty()) {
    return tensor(builder_.add_real(*real));
  }
  if (step.text == "prod") return call_function(builder_, *find_function("prod"), arguments, false);
  if (step.text != "sqrt" || arguments.size() != 1) {
    reject(builder_, "of `math`, only `sqrt`, `prod` and the constants are supported");
  }
  return binary_operation(builder_, Operator::Pow, arguments[0].value,
                          tensor(builder_.add_real(0.5)));
}

Value ExpressionReader::read_step(const Value& base, const Expr& step) {
  if (step.kind == Expr::Kind::Subscript) {
    std::vector<Item> items;
    for (const Expr& item : step.operands) {
      if (item.kind == Expr::Kind::Slice) {
        items.push_back(
            {true, read(item.operands[0]), read(item.operands[1]), read(item.operands[2])});
      } else {
        items.push_back({false, read(item)});
      }
    }
    blame(step.offset, base.is(Kind::Tensor) ? "[]" : "");
    return subscript(builder_, base, items);
  }
  std::vector<Argument> arguments = read_arguments(step);
  blame(step.offset, step.text);
  if (step.kind == Expr::Kind::Attribute) return attribute(builder_, base, step.text);
  if (base.is(Kind::Tuple)) {
    reject(builder_, "methods of lists are not supported: write `parts = parts + [x]`");
  }
  if (!base.is(Kind::Tensor))
    reject(builder_, fmt::format("a tensor before `.{}`", step.text), base);
  const Function* function = find_function(step.text);
  if (function == nullptr) {
    reject(builder_, fmt::format("unknown method `{}`{}", step.text,
                                 rules::suggestion(step.text, function_names())));
  }
  arguments.insert(arguments.begin(), {{}, base});
  return call_function(builder_, *function, std::move(arguments), true);
}

std::vector<Argument> ExpressionReader::read_arguments(const Expr& call) {
  std::vector<Argument> arguments;
  for (const Expr& operand : call.operands) {
    if (operand.kind == Expr::Kind::Keyword) {
      arguments.push_back({operand.text, read(operand.operands[0])});
      continue;
    }
    for (Value& value : read_items({&operand, 1})) arguments.push_back({{}, std::move(value)});
  }
  return arguments;
}

/// Python's own `min`, `max`, `abs` and `sum`, and the `def`s. Nothing if the call is not that.
std::optional<Value> ExpressionReader::call_on_scalars(const Expr& call,
                                                       std::span<const Argument> arguments) {
  const bool reduces = call.text == "min" || call.text == "max" || call.text == "sum";
  const bool on_tuple = reduces && arguments.size() == 1 && arguments[0].value.is(Kind::Tuple);
  std::vector<TermId> terms;
  for (const Argument& argument : arguments) {
    const Value& given = argument.value;
    for (const Value& value : on_tuple ? std::span(given.items) : std::span(&given, 1)) {
      if (!value.is(Kind::Scalar) || !argument.name.empty()) return std::nullopt;
      terms.push_back(value.term);
    }
  }
  if (on_tuple && (call.text == "sum" || terms.size() == 1)) {
    TermId total = builder_.integer(0);
    for (const TermId term : terms) total = builder_.add(total, term);
    return scalar(total);
  }
  const TermId result = scalars_.call(call.text, call.offset, terms);
  if (result == kNoTerm) return std::nullopt;
  // A `def` may not use an argument, but Python evaluates it.
  for (const TermId term : terms) {
    if (!reduces && call.text != "abs") evaluate(scalar(term), call.offset);
  }
  const bool on_literals =
      std::ranges::all_of(terms, [&](TermId id) { return builder_.literal(id).has_value(); });
  return on_literals ? folded(result, {}) : scalar(result);
}

Value ExpressionReader::read_call(const Expr& expr) {
  if (expr.text == "assume" || expr.text == "require" || expr.text == "range") {
    throw rules::Error({source_, expr.offset},
                       expr.text == "range"
                           ? "`range` goes only in a `for`; see `arange`"
                           : fmt::format("`{}` goes on a line of its own", expr.text));
  }
  std::vector<Argument> arguments = read_arguments(expr);
  if (std::optional<Value> result = call_on_scalars(expr, arguments)) return std::move(*result);
  blame(expr.offset, expr.text);
  const Function* function = find_function(expr.text);
  if (function == nullptr) {
    if (builder_.rules().find_definition(expr.text) == nullptr) {
      scalars_.fail_unknown_function(expr, function_names());
    }
    reject(builder_, fmt::format("`{}` takes integers, and none by name", expr.text));
  }
  const bool is_python_own =
      !has_numpy_prefix(expr) && (expr.text == "min" || expr.text == "max" || expr.text == "sum");
  if (is_python_own) {
    reject(builder_, fmt::format("`{0}` takes integers; for a tensor write `x.{0}()`{1}", expr.text,
                                 expr.text == "sum" ? "" : " or `" + expr.text + "imum(x, y)`"));
  }
  return call_function(builder_, *function, std::move(arguments), false);
}

}  // namespace shapesat::frontend

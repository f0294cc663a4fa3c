#include "frontend/program/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

#include "frontend/program/flow.h"
#include "frontend/program/habits.h"
#include "frontend/program/operations.h"
#include "rules/text/stack.h"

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

/// `numpy:pi` as `numpy` and `pi`. A module has no second part.
std::pair<std::string_view, std::string_view> split_import(std::string_view name) {
  const std::size_t colon = name.find(':');
  return {name.substr(0, colon), colon == std::string_view::npos ? "" : name.substr(colon + 1)};
}

void check_module(const Builder& builder, std::string_view module, std::string_view member) {
  if (module != "numpy" && module != "math") reject(builder, other_library_message(module, member));
}

Value module_constant(Builder& builder, std::string_view module, std::string_view name) {
  check_module(builder, module, name);
  if (const std::optional<double> real = named_float(name)) return tensor(builder.add_real(*real));
  if (module == "math") reject(builder, "the constants of `math` are `pi`, `e`, `inf` and `nan`");
  if (const auto dtype = find_numpy_dtype(name)) return {.kind = Kind::DType, .dtype = *dtype};
  if (name == "newaxis") return {};
  const bool is_call = find_function(name) != nullptr;
  const bool is_dtype = !name.empty() && name.back() >= '0' && name.back() <= '9';
  reject(builder, fmt::format("`np.{}` {}{}", name, is_call ? "must be called" : "is not supported",
                              is_dtype ? dtype_advice(name) : ""));
}

bool is_reduction(std::string_view name) { return name == "min" || name == "max" || name == "sum"; }

}  // namespace

std::optional<Value> builtin_value(Builder& builder, const Expr& name) {
  if (name.text == "cpu" || name.text == "cuda") {
    const Device device = to_device(builder, {.kind = Kind::Text, .text = name.text});
    return {{.kind = Kind::Device, .device = device}};
  }
  if (has_numpy_prefix(name)) return module_constant(builder, "numpy", name.text);
  const std::optional<DType> dtype = find_dtype_name(name.text);
  if (!dtype) return std::nullopt;
  return {{.kind = Kind::DType, .dtype = *dtype}};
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
  rules::check_stack(source_, expr.offset);
  builder_.spend(1, source_, expr.offset);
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
    if (std::optional<Value> builtin = builtin_value(builder_, expr)) return std::move(*builtin);
    if (const std::string_view meant = rules::constant_advice(expr.text); !meant.empty()) {
      builder_.warn(builder_.place(), fmt::format("`{}` is taken as an input{}", expr.text, meant));
    }
    return new_input_(expr.text, {source_, expr.offset});
  }
  if (binding->value.is(Kind::Unusable)) reject(builder_, std::string(binding->value.text));
  if (binding->value.is(Kind::Imported)) {
    const auto [module, member] = split_import(binding->value.text);
    return member.empty() ? binding->value : module_constant(builder_, module, member);
  }
  if (binding->defined_when != kNoTerm) {
    builder_.require(binding->defined_when, {fmt::format("`{}` has no value here", expr.text)});
  }
  return binding->value.is(Kind::Tensor) ? tensor(builder_.narrow(binding->value.node))
                                         : binding->value;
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
    // An exponent may be written `k - 1`, where `k` is bound to a literal.
    const bool needs_literal = link.op == Operator::Pow || link.op == Operator::ShiftLeft ||
                               link.op == Operator::ShiftRight || link.op == Operator::BitAnd;
    TermId right = b.term;
    if (needs_literal && !builder_.terms()[right].may_fail) right = builder_.fold(right);
    return folded(scalars_.binary(link, a.term, right), {a.term, right});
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
    if (!is_bool) scalars_.fail_not_bool(link, value.term);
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

/// The module whose member `access` starts with, or nothing. `math` needs no import.
std::string_view ExpressionReader::module_of(const Expr& access) {
  const Expr& base = access.operands[0];
  const Expr& step = access.operands[1];
  if (base.kind != Expr::Kind::Name || step.kind == Expr::Kind::Subscript) return {};
  if (const Binding* binding = names_.find(base.text)) {
    const bool is_module =
        binding->value.is(Kind::Imported) && split_import(binding->value.text).second.empty();
    return is_module ? binding->value.text : "";
  }
  const bool is_module =
      base.text == "math" || (is_other_library(base.text) && !is_attribute(step.text));
  return is_module ? std::string_view(base.text) : "";
}

Value ExpressionReader::read_access(const Expr& expr) {
  const std::string_view module = module_of(expr);
  const Expr& first = expr.operands[module.empty() ? 0 : 1];
  Value value;
  if (module.empty()) {
    value = read(first);
  } else if (first.kind == Expr::Kind::Method) {
    value = read_member_call(module, first.text, first);
  } else {
    blame(first.offset);
    value = module_constant(builder_, module, first.text);
  }
  for (const Expr& step : std::span(expr.operands).subspan(module.empty() ? 1 : 2)) {
    value = read_step(value, step);
  }
  return value;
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
  return call_method(builder_, base, step.text, std::move(arguments));
}

std::vector<Argument> ExpressionReader::read_arguments(const Expr& call) {
  const auto keywords = std::ranges::find(call.operands, Expr::Kind::Keyword, &Expr::kind);
  std::vector<Argument> arguments;
  for (Value& value : read_items({call.operands.begin(), keywords})) {
    arguments.push_back({{}, std::move(value)});
  }
  for (const Expr& keyword : std::span(keywords, call.operands.end())) {
    arguments.push_back({keyword.text, read(keyword.operands[0])});
  }
  return arguments;
}

/// Python's own `min`, `max`, `abs` and `sum`, and the `def`s. Nothing if the call is not that.
std::optional<Value> ExpressionReader::call_on_scalars(std::string_view name, std::size_t offset,
                                                       std::span<const Argument> arguments) {
  const bool reduces = is_reduction(name);
  const bool on_tuple = reduces && arguments.size() == 1 && arguments[0].value.is(Kind::Tuple);
  std::vector<TermId> terms;
  for (const Argument& argument : arguments) {
    const Value& given = argument.value;
    for (const Value& value : on_tuple ? Values(given.items) : Values(&given, 1)) {
      if (!value.is(Kind::Scalar) || !argument.name.empty()) return std::nullopt;
      terms.push_back(value.term);
    }
  }
  builder_.spend(terms.size());
  if (on_tuple && name == "sum") {
    TermId total = builder_.integer(0);
    for (const TermId term : terms) total = builder_.add(total, term);
    return scalar(total);
  }
  if (on_tuple && terms.size() == 1) return scalar(terms[0]);
  const TermId result = scalars_.call(name, offset, terms);
  if (result == kNoTerm) return std::nullopt;
  if (const rules::Definition* definition = builder_.rules().find_definition(name)) {
    builder_.spend(definition->terms.count());
    // A `def` may not use an argument, but Python evaluates it.
    for (const TermId term : terms) evaluate(scalar(term), offset);
  }
  const bool on_literals =
      std::ranges::all_of(terms, [&](TermId id) { return builder_.literal(id).has_value(); });
  return on_literals ? folded(result, {}) : scalar(result);
}

Value ExpressionReader::read_call(const Expr& expr) {
  if (expr.text == "assume" || expr.text == "require") {
    throw rules::Error({source_, expr.offset},
                       fmt::format("`{}` goes on a line of its own", expr.text));
  }
  if (has_numpy_prefix(expr)) return read_member_call("numpy", expr.text, expr);
  const Binding* binding = names_.find(expr.text);
  if (binding == nullptr || !binding->value.is(Kind::Imported)) {
    return read_member_call("", expr.text, expr);
  }
  const auto [module, member] = split_import(binding->value.text);
  return read_member_call(module, member, expr);
}

/// `module` is empty for a plain name.
Value ExpressionReader::read_member_call(std::string_view module, std::string_view name,
                                         const Expr& call) {
  blame(call.offset);
  if (!module.empty()) check_module(builder_, module, name);
  const Function* function = find_function(name);
  const bool is_defined = builder_.rules().find_definition(name) != nullptr;
  const std::optional<DType> dtype =
      module.empty() ? find_dtype_name(name) : find_numpy_dtype(name);
  // Before the arguments are read, as in `ceil(a / b)` this is the better place for advice.
  if (function == nullptr && !is_defined && !dtype) {
    const std::string advice = advice_for_function(name);
    if (advice.empty()) scalars_.fail_unknown_function(name, call.offset, callable_names());
    reject(builder_, fmt::format("unknown function `{}`{}", name, advice));
  }
  std::vector<Argument> arguments = read_arguments(call);
  blame(call.offset, name);
  if (module == "math" && name != "prod") return call_math(builder_, name, arguments);
  if (std::optional<Value> result = call_on_scalars(name, call.offset, arguments)) {
    if (module == "numpy" && is_reduction(name) && arguments.size() > 1) {
      builder_.warn(
          builder_.place(),
          fmt::format("NumPy's `{0}` takes an array and an axis; this is read as `{0}(a, b)`",
                      name));
    }
    return std::move(*result);
  }
  if (function == nullptr && is_defined) {
    reject(builder_, fmt::format("`{}` takes integers, and none by name{}", name,
                                 name == "clamp" ? "; for a tensor write `clip`" : ""));
  }
  if (function == nullptr) {
    rules::check_argument_count(builder_.place(), name, arguments.size(), 1);
    return tensor(to_array(builder_, arguments[0].value, dtype));
  }
  if (module.empty() && is_reduction(name)) {
    reject(builder_, fmt::format("`{0}` takes {1}; for a tensor write `x.{0}()`{2}", name,
                                 name == "sum" ? "one tuple of integers" : "integers",
                                 name == "sum" ? "" : fmt::format(" or `{}imum(x, y)`", name)));
  }
  return call_function(builder_, *function, std::move(arguments));
}

}  // namespace shapesat::frontend

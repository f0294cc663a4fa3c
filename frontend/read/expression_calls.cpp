// The expression reader's names, attributes, subscripts and calls.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

#include "frontend/limits.h"
#include "frontend/read/advice.h"
#include "frontend/read/dtype_names.h"
#include "frontend/read/expression.h"
#include "frontend/read/operations.h"
#include "frontend/read/pytorch.h"
#include "frontend/read/statement.h"
#include "frontend/read/subscripts.h"
#include "frontend/read/updates.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;
using rules::Expr;

/// What asks only for the type of a tensor, which no update changes.
constexpr std::string_view kTypeQuestions =
    " device dim dtype full_like is_cuda itemsize len nbytes ndim numel ones_like rank shape size "
    "zeros_like ";
/// What programs have without a prefix, and NumPy lacks.
constexpr std::string_view kNotInNumpy =
    " bf16 cat dim enumerate f16 f32 f64 flatten float i32 i64 int item len list range reversed "
    "tuple "
    "u8 zip ";

bool is_c_division(std::string_view name) { return name == "tdiv" || name == "tmod"; }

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

std::string other_library_message(std::string_view library, std::string_view member) {
  std::string advice = advice_for_function(member);
  if (const Function* function = find_function(member)) {
    advice = fmt::format("; write `np.{}`", function->name);
  } else if (find_numpy_dtype(member)) {
    advice = fmt::format("; write `np.{}`", member);
  } else if (find_method(member) != nullptr) {
    advice = fmt::format("; write `x.{}(...)`", member);
  }
  return fmt::format(
      "`{}` is not supported: programs have only `numpy`, with its dtypes and promotion, and "
      "`math`{}",
      library, advice);
}

void check_module(const Builder& builder, std::string_view module, std::string_view member) {
  if (module != "numpy" && module != "math" && module != "builtins")
    reject(builder, other_library_message(module, member));
}

Value module_constant(Builder& builder, std::string_view module, std::string_view name) {
  check_module(builder, module, name);
  const std::optional<double> real = named_float(name);
  if (real && module != "builtins") return tensor(builder.add_real(*real));
  if (module == "numpy" && !is_among(name, kNotInNumpy)) {
    if (const auto dtype = find_numpy_dtype(name)) {
      return {.kind = Kind::DType, .text = "numpy", .dtype = *dtype};
    }
    if (name == "newaxis") return {};
  }
  if (find_function(name) != nullptr && !is_among(name, kNotInNumpy)) {
    return {.kind = Kind::Imported, .text = builder.keep(fmt::format("{}:{}", module, name))};
  }
  if (module == "math") reject(builder, "the constants of `math` are `pi`, `e`, `inf` and `nan`");
  const bool is_dtype = find_dtype_name(name) || (name.back() >= '0' && name.back() <= '9');
  reject(builder, fmt::format("`{}.{}` is not supported{}", module == "numpy" ? "np" : module, name,
                              is_dtype ? dtype_advice(name) : ""));
}

/// What `np.float32(value)` gives, say.
Value convert(Builder& builder, const Value& value, DType dtype) {
  if (value.is(Kind::Scalar) && (dtype == DType::I64 || dtype == DType::Bool)) {
    const TermId term =
        dtype == DType::I64 ? to_integer(builder, value) : to_condition(builder, value);
    builder.scope().evaluate(term, builder.place());
    return tensor(builder.add_scalar(term, /*is_numpys=*/true));
  }
  const Value result = tensor(to_array(builder, value, dtype));
  return builder[result.node].type.shape == Extents{} ? result : as_view(builder, result, value);
}

}  // namespace

std::optional<Value> builtin_value(Builder& builder, const Expr& name) {
  if (name.text == "cpu" || name.text == "cuda") {
    const Device device = to_device(builder, {.kind = Kind::Text, .text = name.text});
    return {{.kind = Kind::Device, .device = device}};
  }
  if (has_numpy_prefix(name)) return module_constant(builder, "numpy", name.text);
  const std::optional<DType> dtype = find_dtype_name(name.text);
  if (!dtype) return std::nullopt;
  const bool is_builtin = find_builtin(name.text) != nullptr;
  return {{.kind = Kind::DType, .text = is_builtin ? "builtins" : "numpy", .dtype = *dtype}};
}

Value ExpressionReader::read_name(const Expr& expr, bool only_for_type) {
  const Binding* binding = has_numpy_prefix(expr) ? nullptr : names_.find(expr.text);
  if (binding != nullptr && binding->value.is(Kind::Scalar) && binding->defined_when == kNoTerm) {
    return binding->value;
  }
  blame(expr.offset);
  if (has_numpy_prefix(expr)) check_numpy_prefix(expr);
  if (binding == nullptr) {
    if (std::optional<Value> builtin = builtin_value(builder_, expr)) return std::move(*builtin);
    if (const std::string_view meant = rules::constant_advice(expr.text); !meant.empty()) {
      builder_.warn(builder_.place(), fmt::format("`{}` is taken as an input{}", expr.text, meant));
    }
    const Value input = new_input_(expr.text, {source_, expr.offset});
    if (input.is(Kind::Unusable)) reject(builder_, std::string(input.text));
    return input;
  }
  if (binding->value.is(Kind::Unusable)) reject(builder_, std::string(binding->value.text));
  if (binding->value.is(Kind::Imported)) {
    const auto [module, member] = split_import(binding->value.text);
    return member.empty() ? binding->value : module_constant(builder_, module, member);
  }
  if (binding->defined_when != kNoTerm) {
    builder_.require(binding->defined_when, {fmt::format("`{}` has no value here", expr.text)});
  }
  Value value = binding->value;
  if (!binding->stale.empty() && !(only_for_type && value.is(Kind::Tensor))) {
    reject(builder_, std::string(binding->stale));
  }
  if (value.is(Kind::Tensor)) value.node = builder_.narrow(value.node);
  return value;
}

Value ExpressionReader::read_for_type(const Expr& expr) {
  return expr.kind == Expr::Kind::Name ? read_name(expr, true) : read(expr);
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
    value = is_among(expr.operands[1].text, kTypeQuestions) ? read_for_type(first) : read(first);
  } else if (first.kind == Expr::Kind::Method) {
    value = read_call({module, first.text}, first);
  } else {
    blame(first.offset);
    value = module_constant(builder_, module, first.text);
  }
  for (std::size_t i = module.empty() ? 1 : 2; i < expr.operands.size(); ++i) {
    give_memory(builder_, value);
    const Expr* next = i + 1 < expr.operands.size() ? &expr.operands[i + 1] : nullptr;
    value = read_step(value, expr.operands[i], next);
  }
  return value;
}

Value ExpressionReader::read_step(const Value& base, const Expr& step, const Expr* next) {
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
    // The comma matters only after a tuple, or in the index of one.
    const std::string& text = source_->text;
    const bool may_matter =
        items.size() == 1 && (base.is(Kind::Tensor) ? items[0].start.is(Kind::Tuple)
                                                    : text.find_first_of(",]", step.offset) !=
                                                          text.find(']', step.offset));
    if (may_matter) builder_.spend((text.size() - step.offset) / kCopiedBytesPerStep);
    return subscript(builder_, base, items, may_matter && ends_with_comma(builder_.place()));
  }
  std::vector<Argument> arguments = read_arguments(step);
  blame(step.offset, step.text);
  const Value receiver = as_receiver(builder_, base);
  if (step.kind == Expr::Kind::Attribute) return attribute(builder_, receiver, step.text);
  if (receiver.is(Kind::Tensor)) reconcile_method(builder_, step.text, arguments, next);
  return call_method(builder_, receiver, step.text, std::move(arguments));
}

std::vector<Argument> ExpressionReader::read_arguments(const Expr& call, bool first_for_type) {
  const auto keywords = std::ranges::find(call.operands, Expr::Kind::Keyword, &Expr::kind);
  std::vector<Argument> arguments;
  auto first = call.operands.begin();
  if (first_for_type && first != keywords && first->kind == Expr::Kind::Name) {
    arguments.push_back({{}, read_for_type(*first++)});
  }
  for (Value& value : read_items({first, keywords})) {
    arguments.push_back({{}, std::move(value)});
  }
  for (const Expr& keyword : std::span(keywords, call.operands.end())) {
    arguments.push_back({keyword.text, read(keyword.operands[0])});
  }
  return arguments;
}

/// Python's own `min`, `max` and `abs` on integers, C's divisions, and the `def`s. Nothing if the
/// call is not that.
std::optional<Value> ExpressionReader::call_on_scalars(std::string_view name, std::size_t offset,
                                                       std::span<const Argument> arguments) {
  const rules::Definition* definition = builder_.rules().find_definition(name);
  const bool picks = definition == nullptr && (name == "min" || name == "max");
  const bool on_tuple = picks && arguments.size() == 1 && arguments[0].value.is(Kind::Tuple);
  std::vector<Value> values;
  for (const Argument& argument : arguments) {
    const Value& given = argument.value;
    for (const Value& value : on_tuple ? Values(given.items) : Values(&given, 1)) {
      if (!value.is(Kind::Scalar) || !argument.name.empty()) return std::nullopt;
      values.push_back(value);
    }
  }
  builder_.spend(values.size());
  if (on_tuple && values.size() == 1) return values[0];
  const auto is_bool = [&](const Value& value) { return builder_.terms()[value.term].is_bool; };
  Value result = values.empty() ? scalar(kNoTerm) : values[0];
  std::vector<TermId> terms;
  for (const Value& value : values) {
    require_exact(builder_, value);
    join_classes(builder_, result, value);
    terms.push_back(value.term);
  }
  result.number.may_wrap = false;
  if (picks && values.size() > 1 && std::ranges::all_of(values, is_bool)) {
    const Expr::Link link{name == "max" ? rules::Operator::BitOr : rules::Operator::BitAnd, offset};
    for (const TermId term : std::span(terms).subspan(1)) {
      result.term = scalars_.binary(link, result.term, term);
    }
    return result;
  }
  if (name == "abs" && result.number.may_be_numpys && definition == nullptr) return std::nullopt;
  result.term = scalars_.call(name, offset, terms);
  if (result.term == kNoTerm) return std::nullopt;
  result.number.may_be_bool &= picks;
  if (definition != nullptr) {
    builder_.spend(definition->terms.count());
    // A `def` may not use an argument, but Python evaluates it.
    for (const TermId term : terms) evaluate(scalar(term), offset);
    result.number.may_be_pythons = true;
  }
  if (std::ranges::all_of(terms, [&](TermId id) { return builder_.literal(id).has_value(); })) {
    result.term = folded(result.term, {}).term;
  }
  return result;
}

ExpressionReader::Callee ExpressionReader::callee_of(const Expr& call) {
  blame(call.offset);
  if (has_numpy_prefix(call)) {
    check_numpy_prefix(call);
    return {"numpy", call.text};
  }
  const Binding* binding = names_.find(call.text);
  if (binding == nullptr) return {"", call.text};
  const Value& bound = binding->value;
  if (bound.is(Kind::Unusable)) reject(builder_, "a function", bound);
  if (bound.is(Kind::DType) && bound.text == "numpy") return {"numpy", numpy_name(bound.dtype)};
  // A `def` of a rule file is no name of the program's, so none hides it.
  if ((is_c_division(call.text) || builder_.rules().find_definition(call.text) != nullptr) &&
      !bound.is(Kind::Imported)) {
    return {"", call.text};
  }
  if (!bound.is(Kind::Imported)) {
    reject(
        builder_,
        fmt::format("`{0}` is a value here, which hides the function: give it another "
                    "name{1}",
                    call.text,
                    find_builtin(call.text) != nullptr ? "" : ", or write `np.` before the call"));
  }
  const auto [module, member] = split_import(bound.text);
  return {module, member};
}

void ExpressionReader::check_numpy_prefix(const Expr& expr) {
  const std::string prefix = source_->text.compare(expr.offset, 2, "np") == 0 ? "np" : "numpy";
  const Binding* binding = names_.find(prefix);
  if (binding != nullptr && !binding->value.is(Kind::Imported)) {
    reject(builder_,
           fmt::format("`{}` is a value here, which hides NumPy: give it another name", prefix));
  }
}

bool ExpressionReader::is_range(const Expr& expr) {
  if (expr.kind != Expr::Kind::Call) return false;
  const Callee callee = callee_of(expr);
  return callee.name == "range" && callee.is_plain();
}

Value ExpressionReader::read_call(const Expr& expr) {
  if (expr.text == "assume" || expr.text == "require") {
    throw rules::Error({source_, expr.offset},
                       fmt::format("`{}` goes on a line of its own", expr.text));
  }
  const rules::FunctionType* type =
      has_numpy_prefix(expr) ? nullptr : names_.find_function(expr.text);
  if (type != nullptr) {
    const Value function = new_input_(expr.text, {source_, expr.offset});
    if (names_.find(expr.text)->value == function) return call_unknown(function, *type, expr);
  }
  return read_call(callee_of(expr), expr);
}

Value ExpressionReader::call_unknown(const Value& function, rules::FunctionType type,
                                     const Expr& call) {
  const std::vector<Value> values = read_items(call.operands);
  blame(call.offset, call.text);
  rules::check_argument_count(builder_.place(), call.text, values.size(), type.parameters);
  std::vector<TermId> arguments;
  arguments.reserve(values.size());
  for (const Value& value : values) arguments.push_back(to_integer(builder_, value));
  if (function.node == kNoNode) return scalar(builder_.terms().call(function.term, arguments));
  std::vector<Item> items;
  for (const TermId index : arguments) {
    builder_.require(builder_.compare(index, rules::Op::Ge, 0), {"a table has no negative index"});
    items.push_back({.start = scalar(index)});
  }
  const Value element = subscript(builder_, tensor(function.node), items);
  const TermId result = to_item(builder_, element.node, DType::I64);
  if (type.result == rules::Sort::Dim)
    builder_.require(builder_.compare(result, rules::Op::Ge, 0), {"a dim cannot be negative"});
  return scalar(result);
}

// Calls nest, so all but the reading of the arguments has stack frames of its own.
Value ExpressionReader::read_call(Callee callee, const Expr& call) {
  // Before the arguments are read, as in `ceil(a / b)` this is the better place for advice.
  resolve(callee, call.offset);
  return apply(callee, call.offset, read_arguments(call, is_among(callee.name, kTypeQuestions)));
}

void ExpressionReader::resolve(Callee& callee, std::size_t offset) {
  auto& [module, name, function, dtype] = callee;
  blame(offset);
  if (!module.empty()) check_module(builder_, module, name);
  if (module == "numpy" && is_among(name, kNotInNumpy)) {
    reject(builder_, fmt::format("NumPy has no `{}`: write it without the prefix", name));
  }
  function = callee.is_plain() ? find_builtin(name) : nullptr;
  if (function == nullptr)
    dtype = callee.is_plain() ? find_dtype_name(name) : find_numpy_dtype(name);
  if (function == nullptr && !dtype) function = find_function(name);
  const bool is_defined =
      module.empty() && (is_c_division(name) || builder_.rules().find_definition(name) != nullptr);
  if (function == nullptr && !is_defined && !dtype) {
    const std::string advice =
        source_->syntax == rules::Syntax::C
            ? fmt::format("; if it is pure, declare it, as in `{}: Callable[[int], int]`", name)
            : advice_for_function(name);
    if (advice.empty()) scalars_.fail_unknown_function(name, offset, callable_names());
    reject(builder_, fmt::format("unknown function `{}`{}", name, advice));
  }
  // From the first float on, `/` gives one.
  if (is_plain() && (name == "float" || module == "math") && name != "prod") builder_.add_real(0);
}

Value ExpressionReader::apply(const Callee& callee, std::size_t offset,
                              std::vector<Argument> arguments) {
  const auto& [module, name, function, dtype] = callee;
  blame(offset, name);
  if (module == "math") return call_math(builder_, name, arguments);
  if (callee.is_plain()) {
    if (std::optional<Value> result = call_on_scalars(name, offset, arguments)) return *result;
  }
  if (function != nullptr) return call_function(builder_, *function, name, std::move(arguments));
  if (!dtype) {
    reject(builder_, fmt::format("`{}` takes integers, and none by name{}", name,
                                 name == "clamp" ? "; for a tensor write `clip`" : ""));
  }
  rules::check_argument_count(builder_.place(), name, arguments.size(), 1);
  return convert(builder_, arguments[0].value, *dtype);
}

}  // namespace shapesat::frontend

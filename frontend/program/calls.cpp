#include "frontend/program/calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "frontend/program/habits.h"
#include "frontend/program/operations.h"
#include "frontend/program/read.h"
#include "rules/text/advice.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;
using Words = std::vector<std::string_view>;
using Synonym = std::pair<std::string_view, std::string_view>;

constexpr auto kSynonyms = std::to_array<Synonym>({{"absolute", "abs"},
                                                   {"amax", "max"},
                                                   {"amin", "min"},
                                                   {"asarray", "array"},
                                                   {"cat", "concatenate"},
                                                   {"concat", "concatenate"},
                                                   {"permute_dims", "transpose"},
                                                   {"ravel", "flatten"}});
constexpr auto kMethodSynonyms = std::to_array<Synonym>(
    {{"permute", "transpose"}, {"unsqueeze", "expand_dims"}, {"view", "reshape"}});
/// Other names for parameters. They count where a function lacks a parameter of that name.
constexpr auto kKeywordSynonyms = std::to_array<Synonym>({{"dim", "axis"},
                                                          {"dims", "axis"},
                                                          {"dims", "axes"},
                                                          {"keepdim", "keepdims"},
                                                          {"shifts", "shift"},
                                                          {"newshape", "shape"},
                                                          {"array", "a"},
                                                          {"a", "x"},
                                                          {"a_min", "min"},
                                                          {"a_max", "max"}});

std::string_view resolve(std::span<const Synonym> synonyms, std::string_view name) {
  const auto found = std::ranges::find(synonyms, name, &Synonym::first);
  return found == synonyms.end() ? name : found->second;
}

const Function* find_in(std::span<const Function> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Function::name);
  return found == table.end() ? nullptr : &*found;
}

Words parameter_names(const Function& function) {
  Words names;
  for (std::string_view rest = function.parameters; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    names.push_back(word.substr(word.find_first_not_of("*+")));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
  return names;
}

/// The number of names, if `keyword` is none of them.
std::size_t position_of(const Words& names, std::string_view keyword) {
  auto found = std::ranges::find(names, keyword);
  for (const auto& [other, name] : kKeywordSynonyms) {
    if (found == names.end() && other == keyword) found = std::ranges::find(names, name);
  }
  return static_cast<std::size_t>(found - names.begin());
}

/// Makes one tuple of the arguments without a name, from `first` on, if there are `least` or more.
void gather(Builder& builder, std::vector<Argument>& arguments, std::ptrdiff_t first,
            std::ptrdiff_t least) {
  const auto start = arguments.begin() + first;
  const auto end =
      std::find_if(start, arguments.end(), [](const Argument& each) { return !each.name.empty(); });
  if (end - start < least) return;
  std::vector<Value> items;
  for (Argument& argument : std::span(start, end)) items.push_back(std::move(argument.value));
  start->value = tuple(builder, std::move(items));
  arguments.erase(start + 1, end);
}

/// A value for each parameter, or nothing for one that is left out.
std::vector<std::optional<Value>> match(Builder& builder, const Function& function,
                                        std::vector<Argument> arguments) {
  const Words names = parameter_names(function);
  std::vector<std::optional<Value>> values(names.size());
  const auto fail = [&](const std::string& problem) {
    std::string signature;
    for (const std::string_view name : names) (signature += signature.empty() ? "" : ", ") += name;
    reject(builder, fmt::format("`{}({})` {}", function.name, signature, problem));
  };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view name = arguments[i].name;
    const std::size_t at = name.empty() ? i : position_of(names, name);
    if (at >= names.size()) {
      fail(name.empty() ? "has too many arguments"
                        : fmt::format("has no `{}`{}", name, rules::suggestion(name, names)));
    }
    if (values[at]) fail(fmt::format("is given `{}` twice", name));
    values[at] = std::move(arguments[i].value);
  }
  for (std::size_t i = 0; i < function.required; ++i) {
    if (!values[i]) fail(fmt::format("needs `{}`", names[i]));
  }
  return values;
}

}  // namespace

const Function* find_function(std::string_view name) {
  name = resolve(kSynonyms, name);
  for (const auto table : {tensor_functions(), python_functions(), derived_functions()}) {
    if (const Function* found = find_in(table, name)) return found;
  }
  return nullptr;
}

const Function* find_method(std::string_view name) {
  const Function* own = find_in(torch_methods(), name);
  return own != nullptr ? own : find_function(resolve(kMethodSynonyms, name));
}

std::vector<std::string_view> function_names() {
  Words names{"assume", "require"};
  for (const auto table : {tensor_functions(), python_functions()}) {
    for (const Function& function : table) names.push_back(function.name);
  }
  return names;
}

std::vector<std::string_view> callable_names() {
  Words names = function_names();
  for (const Function& function : derived_functions()) names.push_back(function.name);
  for (const Synonym& synonym : kSynonyms) names.push_back(synonym.first);
  return names;
}

Value call_function(Builder& builder, const Function& function, std::vector<Argument> arguments) {
  check_function_habits(builder, function.name, arguments);
  if (function.parameters.starts_with('+')) gather(builder, arguments, 0, 1);
  const auto given = match(builder, function, std::move(arguments));
  std::vector<Value> values;
  for (const std::optional<Value>& value : given) values.push_back(value.value_or(Value{}));
  // Here alone, `None` does not mean that the argument was left out.
  if (function.name == "concatenate" && given[1] == Value{} && values[0].is(Kind::Tuple)) {
    std::vector<Value> parts;
    for (const Value& part : values[0].items) parts.push_back(call(builder, "flatten", {part}));
    values[0] = tuple(builder, std::move(parts));
  }
  return function.apply(builder, values);
}

Value call_method(Builder& builder, const Value& base, std::string_view name,
                  std::vector<Argument> arguments) {
  if (base.is(Kind::Tuple)) {
    reject(builder, name == "append" || name == "extend" || name == "insert"
                        ? "methods of lists are not supported: write `parts = parts + [x]`"
                        : "methods of tuples and lists are not supported: index or slice it");
  }
  if (!base.is(Kind::Tensor)) reject(builder, fmt::format("a tensor before `.{}`", name), base);
  const Function* function = find_method(name);
  if (function == nullptr) {
    Words known = callable_names();
    for (const Function& method : torch_methods()) known.push_back(method.name);
    for (const Synonym& synonym : kMethodSynonyms) known.push_back(synonym.first);
    const std::string advice = advice_for_function(name);
    reject(builder, fmt::format("unknown method `{}`{}", name,
                                advice.empty() ? rules::suggestion(name, known) : advice));
  }
  check_method_habits(builder, name, arguments);
  arguments.insert(arguments.begin(), {{}, base});
  // `x.reshape(a, b)` means `x.reshape((a, b))`.
  if (function->parameters.find('*') != std::string_view::npos) gather(builder, arguments, 1, 2);
  return call_function(builder, *function, std::move(arguments));
}

Value call_math(Builder& builder, std::string_view name, std::span<const Argument> arguments) {
  const bool is_known = name == "sqrt" || name == "log" || name == "exp" || name == "tanh";
  if (!is_known || arguments.size() != 1) {
    reject(builder, "`math` has `prod`, and `sqrt`, `exp`, `log` and `tanh` of one number");
  }
  const Value& given = arguments[0].value;
  const bool is_number = given.is(Kind::Scalar) || is_python_float(builder, given);
  if (name == "sqrt" && given.is(Kind::Scalar)) {
    builder.require(builder.compare(given.term, rules::Op::Ge, 0),
                    {"the number must not be negative"});
  }
  if (name == "sqrt") {
    if (!is_number) {
      builder.warn(builder.place(),
                   "this is read as `** 0.5`, which gives a tensor and not a Python float");
    }
    return binary_operation(builder, rules::Operator::Pow, given, tensor(builder.add_real(0.5)));
  }
  const Node& number =
      builder[is_number ? to_float(builder, given).node : to_tensor(builder, given)];
  if (number.op != TensorOp::Real) {
    builder.warn(
        builder.place(),
        fmt::format("this is read as `np.{}`, which gives an f64 tensor and not a Python float",
                    name));
    return call(builder, name, {given});
  }
  const double x = number.real;
  if (name == "log" && x <= 0) builder.refuse({"the number must be positive"});
  if (name == "log") return tensor(builder.add_real(std::log(x)));
  if (name == "exp" && std::isfinite(x) && std::isinf(std::exp(x)))
    builder.refuse({"the result is too large for a float"});
  return tensor(builder.add_real(name == "exp" ? std::exp(x) : std::tanh(x)));
}

Value call(Builder& builder, std::string_view name, std::initializer_list<Value> arguments) {
  const Function& function = *find_function(name);
  std::vector<Value> values(arguments);
  values.resize(parameter_names(function).size());
  return function.apply(builder, values);
}

}  // namespace shapesat::frontend

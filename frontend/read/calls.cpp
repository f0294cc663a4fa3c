#include "frontend/read/calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "frontend/read/advice.h"
#include "frontend/read/dtype_names.h"
#include "frontend/read/operations.h"
#include "frontend/read/updates.h"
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

constexpr auto kAttributes = std::to_array<std::string_view>(
    {"shape", "ndim", "size", "is_cuda", "T", "mT", "dtype", "device", "itemsize", "nbytes"});

using MathFunction = std::pair<std::string_view, TensorOp>;
constexpr auto kMath = std::to_array<MathFunction>({{"exp", TensorOp::Exp},
                                                    {"log", TensorOp::Log},
                                                    {"sqrt", TensorOp::Sqrt},
                                                    {"tanh", TensorOp::Tanh}});

std::string_view resolve(std::span<const Synonym> synonyms, std::string_view name) {
  const auto found = std::ranges::find(synonyms, name, &Synonym::first);
  return found == synonyms.end() ? name : found->second;
}

const Function* find_in(std::span<const Function> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Function::name);
  return found == table.end() ? nullptr : &*found;
}

const Function* find_in_numpy(std::string_view name) {
  name = resolve(kSynonyms, name);
  const Function* found = find_in(tensor_functions(), name);
  return found != nullptr ? found : find_in(derived_functions(), name);
}

Words parameter_names(const Function& function) {
  Words names;
  for (std::string_view rest = function.parameters; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    names.push_back(word.substr(word.find_first_not_of("*+=")));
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
    if (name.empty() &&
        function.parameters.find('=') <
            static_cast<std::size_t>(names[at].data() - function.parameters.data())) {
      fail(fmt::format("takes `{0}` only by name: write `{0}=...`", names[at]));
    }
    if (values[at]) fail(fmt::format("is given `{}` twice", name));
    values[at] = std::move(arguments[i].value);
  }
  for (std::size_t i = 0; i < function.required; ++i) {
    if (!values[i]) fail(fmt::format("needs `{}`", names[i]));
  }
  return values;
}

/// The parts of `concatenate(..., axis=None)`, where a Python number takes the others' dtype.
Value flattened(Builder& builder, const Items& items) {
  const std::vector<NodeId> nodes = to_tensors(builder, items);
  std::vector<Element> elements;
  for (const NodeId node : nodes) {
    if (const auto element = builder[node].type.element) elements.push_back(*element);
  }
  std::vector<Value> parts;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    NodeId part = nodes[i];
    if (may_be_number(builder[part].type)) {
      if (elements.size() < nodes.size()) reject(builder, "this needs known dtypes: declare them");
      part = builder.build(
          {.op = TensorOp::Cast, .operands = {part}, .dtype = promote(elements).dtype});
    }
    parts.push_back(call(builder, "flatten", {tensor(part)}));
  }
  return tuple(builder, std::move(parts));
}

}  // namespace

const Function* find_builtin(std::string_view name) { return find_in(python_functions(), name); }

const Function* find_function(std::string_view name) {
  const Function* found = find_in_numpy(name);
  return found != nullptr ? found : find_builtin(name);
}

const Function* find_method(std::string_view name) {
  const Function* own = find_in(torch_methods(), name);
  return own != nullptr ? own : find_in_numpy(resolve(kMethodSynonyms, name));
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

Value call_function(Builder& builder, const Function& function, std::string_view name,
                    std::vector<Argument> arguments) {
  if (name == "split" && std::ranges::count(arguments, "dim", &Argument::name) > 0) {
    reject(builder, "PyTorch's `split` takes sizes; write `split(x, count, axis=...)`");
  }
  if (function.parameters.starts_with('+')) gather(builder, arguments, 0, 1);
  const auto given = match(builder, function, std::move(arguments));
  std::vector<Value> values;
  for (const std::optional<Value>& value : given) values.push_back(value.value_or(Value{}));
  if (&function == find_builtin(name)) return function.apply(builder, values);
  for (const Value& value : values) refuse_iterator(builder, value);
  // Here alone, `None` does not mean that the argument was left out.
  if (function.name == "concatenate" && given[1] == Value{} && values[0].is(Kind::Tuple)) {
    values[0] = flattened(builder, values[0].items);
  }
  return as_result_of(builder, name, function.apply(builder, values), values[0]);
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
  if (name == "shape" && !arguments.empty() && arguments[0].name.empty()) {
    reject(builder, "a shape is indexed: write `x.shape[0]`");
  }
  if (name == "cuda") reject(builder, "a device is declared, as in `x: f32[n] @ cuda`");
  arguments.insert(arguments.begin(), {{}, base});
  // `x.reshape(a, b)` means `x.reshape((a, b))`.
  if (function->parameters.find('*') != std::string_view::npos) gather(builder, arguments, 1, 2);
  return call_function(builder, *function, name, std::move(arguments));
}

bool is_attribute(std::string_view name) { return std::ranges::count(kAttributes, name) > 0; }

Value attribute(Builder& builder, const Value& base, std::string_view name) {
  if (!base.is(Kind::Tensor)) reject(builder, fmt::format("a tensor before `.{}`", name), base);
  const NodeId node = base.node;
  if (name == "shape") return shape_value(builder, node, false);
  if (name == "ndim") return scalar(builder.query(node, Probe::Kind::Rank));
  if (name == "size") return scalar(builder.query(node, Probe::Kind::Size));
  if (name == "is_cuda") return scalar(builder.query(node, Probe::Kind::OnGpu, -1));
  // These would show that a sum is unsigned.
  static_cast<void>(to_tensor(builder, base));
  if (name == "T") {
    return as_view(builder, tensor(builder, {.op = TensorOp::Transpose, .operands = {node}}), base);
  }
  const TensorType& type = builder[node].type;
  const bool folds = builder.scope().folds();
  if (name == "dtype") {
    if (folds && type.element) return {.kind = Kind::DType, .dtype = type.element->dtype};
    return {.kind = Kind::DType, .node = node};
  }
  if (name == "device") {
    const bool known = type.device.kind == Device::Kind::Cpu || type.device.index;
    if (folds && known) return {.kind = Kind::Device, .device = type.device};
    return {.kind = Kind::Device, .node = node};
  }
  if (name == "mT") {
    const Value last = scalar(builder.integer(-1));
    return as_view(builder, call(builder, "swapaxes", {base, last, scalar(builder.integer(-2))}),
                   base);
  }
  if (name == "itemsize" || name == "nbytes") {
    const DType dtype = *to_dtype(builder, {.kind = Kind::DType, .node = node});
    const TermId bytes = builder.integer(static_cast<std::int64_t>(backend::width(dtype)));
    return scalar(name == "itemsize" ? bytes
                                     : builder.mul(bytes, builder.query(node, Probe::Kind::Size)));
  }
  if (find_method(name) != nullptr) {
    reject(builder, fmt::format("`{0}` is a method: write `.{0}()`", name));
  }
  reject(builder,
         fmt::format("unknown attribute `{}`{}", name, rules::suggestion(name, kAttributes)));
}

Value call_math(Builder& builder, std::string_view name, std::span<const Argument> arguments) {
  const auto* const function = std::ranges::find(kMath, name, &MathFunction::first);
  if ((function == kMath.end() && name != "prod") || arguments.size() != 1 ||
      !arguments[0].name.empty()) {
    reject(builder, "`math` has `prod`, and `sqrt`, `exp`, `log` and `tanh` of one number");
  }
  const Value& given = arguments[0].value;
  if (name == "prod")
    return fold_items(builder, rules::Operator::Mul, given, scalar(builder.integer(1)));
  require_exact(builder, given);
  const NodeId number =
      given.is(Kind::Scalar)
          ? to_tensor(builder, scalar(given.term))
          : to_number(builder, given.is(Kind::Tensor) ? given.node : to_float(builder, given).node);
  return tensor(builder, {.op = function->second, .operands = {number}, .is_pythons = true});
}

Value call(Builder& builder, std::string_view name, std::initializer_list<Value> arguments) {
  const Function& function = *find_function(name);
  std::vector<Value> values(arguments);
  values.resize(parameter_names(function).size());
  return function.apply(builder, values);
}

}  // namespace shapesat::frontend

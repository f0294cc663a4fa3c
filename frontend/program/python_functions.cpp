// Python's own functions, on scalars and tuples.
#include <algorithm>
#include <array>
#include <utility>

#include "frontend/program/calls.h"
#include "frontend/program/operations.h"
#include "rules/text/literal.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;

const Items& to_items(Builder& builder, const Value& value) {
  if (!value.is(Kind::Tuple)) reject(builder, "a tuple", value);
  return value.items;
}

Value len(Builder& builder, Values args) { return scalar(length(builder, args[0])); }

Value prod(Builder& builder, Values args) {
  if (args[0].is(Kind::OpenShape)) return scalar(builder.query(args[0].node, Probe::Kind::Size));
  if (args[0].is(Kind::Tensor)) reject(builder, "`prod` takes a tuple or a shape, not a tensor");
  return scalar(builder.product(to_integers(builder, args[0])));
}

Value as_int(Builder& builder, Values args) {
  if (!args[0].is(Kind::Tensor)) return scalar(to_integer(builder, args[0]));
  refuse_python_float(builder, args[0]);
  return scalar(to_item(builder, args[0].node, DType::I64));
}

Value as_bool(Builder& builder, Values args) { return scalar(to_condition(builder, args[0])); }

Value item(Builder& builder, Values args) {
  const DType dtype =
      *to_dtype(builder, {.kind = Kind::DType, .node = to_tensor(builder, args[0])});
  if (is_float(dtype)) reject(builder, "`item` takes integers and bools; use the tensor itself");
  return dtype == DType::Bool ? as_bool(builder, args) : as_int(builder, args);
}

Value as_float(Builder& builder, Values args) {
  if (args[0].is(Kind::Text)) {
    const std::optional<double> value = rules::float_value(args[0].text);
    if (value) return tensor(builder.add_real(*value));
  }
  return to_float(builder, args[0]);
}

template <bool kIsList>
Value sequence(Builder& builder, Values args) {
  return {.kind = Kind::Tuple, .items = to_items(builder, args[0]), .is_list = kIsList};
}

Value divmod(Builder& builder, Values args) {
  if (args[0].is(Kind::Tensor) || args[1].is(Kind::Tensor)) {
    return tuple(builder, {binary_operation(builder, rules::Operator::FloorDiv, args[0], args[1]),
                           binary_operation(builder, rules::Operator::Mod, args[0], args[1])});
  }
  const TermId a = to_integer(builder, args[0]);
  const TermId b = to_integer(builder, args[1]);
  const TermId quotient = builder.terms().apply(rules::Op::Div, a, b);
  builder.scope().evaluate(quotient, builder.place());
  return tuple(builder, {scalar(quotient), scalar(builder.terms().apply(rules::Op::Mod, a, b))});
}

Value iterator(Builder& builder, std::vector<Value> items) {
  Value result = tuple_like(builder, std::move(items), {.is_list = true, .is_vague = true});
  result.is_iterator = true;
  return result;
}

Value range(Builder& builder, Values args) {
  const auto [start, stop, step] = range_bounds(builder, args[0]);
  const std::optional<std::int64_t> count =
      builder.constant(range_length(builder, start, stop, step));
  if (!count) {
    reject(builder,
           "outside a `for`, a `range` needs a known length: write `arange`, `range_len`, or "
           "`0 <= i < n`");
  }
  // Each item is likely to become several terms.
  constexpr std::size_t kStepsPerItem = 200;
  check_item_count(builder, static_cast<std::size_t>(*count));
  builder.spend(static_cast<std::size_t>(*count) * kStepsPerItem);
  return list_range(builder, start, step, *count);
}

Value reversed(Builder& builder, Values args) {
  const Items& items = to_items(builder, args[0]);
  return iterator(builder,
                  {std::reverse_iterator(items.end()), std::reverse_iterator(items.begin())});
}

Value zip(Builder& builder, Values args) {
  std::size_t count = kMaxItems;
  for (const Value& column : args[0].items)
    count = std::min(count, to_items(builder, column).size());
  std::vector<Value> rows;
  for (std::size_t i = 0; i < count && !args[0].items.empty(); ++i) {
    std::vector<Value> row;
    for (const Value& column : args[0].items) row.push_back(column.items[i]);
    rows.push_back(tuple(builder, std::move(row)));
  }
  return iterator(builder, std::move(rows));
}

Value enumerate(Builder& builder, Values args) {
  const TermId start = args[1].is(Kind::None) ? builder.integer(0) : to_integer(builder, args[1]);
  const Value counters =
      list_range(builder, start, builder.integer(1), std::ssize(to_items(builder, args[0])));
  return zip(builder, std::array{tuple(builder, {counters, args[0]})});
}

/// `all`, or else `any`. On a tensor it is NumPy's.
template <bool kAll>
Value quantify(Builder& builder, Values args) {
  const auto is_scalar = [](const Value& item) { return item.is(Kind::Scalar); };
  builder.spend(args[0].items.size());
  if (args[0].is(Kind::Tuple) && args[1].is(Kind::None) && args[2].is(Kind::None) &&
      std::ranges::all_of(args[0].items, is_scalar)) {
    TermId result = builder.boolean(kAll);
    for (const Value& item : args[0].items) {
      const TermId test = to_condition(builder, item);
      result = kAll ? builder.both(result, test) : builder.either(result, test);
    }
    return scalar(result);
  }
  const Value as_bools{.kind = Kind::DType, .dtype = DType::Bool};
  const auto flip = [&](const Value& bools) {
    return kAll ? unary_operation(builder, rules::Operator::Invert, bools) : bools;
  };
  const Value witnesses = flip(call(builder, "astype", {args[0], as_bools}));
  return flip(call(builder, "sum", {witnesses, args[1], as_bools, args[2]}));
}

constexpr auto kFunctions = std::to_array<Function>({
    {"all", "x axis keepdims", 1, quantify<true>},
    {"any", "x axis keepdims", 1, quantify<false>},
    {"bool", "x", 1, as_bool},
    {"divmod", "x y", 2, divmod},
    {"enumerate", "iterable start", 1, enumerate},
    {"float", "x", 1, as_float},
    {"int", "x", 1, as_int},
    {"item", "a", 1, item},
    {"len", "a", 1, len},
    {"list", "x", 1, sequence<true>},
    {"prod", "x", 1, prod},
    {"range", "+bounds", 1, range},
    {"reversed", "sequence", 1, reversed},
    {"tuple", "x", 1, sequence<false>},
    {"zip", "+iterables", 1, zip},
});

}  // namespace

std::span<const Function> python_functions() { return kFunctions; }

}  // namespace shapesat::frontend

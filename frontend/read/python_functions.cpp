// Python's builtins.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "frontend/limits.h"
#include "frontend/read/calls.h"
#include "frontend/read/flow.h"
#include "frontend/read/operations.h"
#include "rules/text/literal.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;

const Items& to_items(Builder& builder, const Value& value) {
  if (value.is(Kind::Tensor)) {
    reject(builder, "this takes no tensor: write `for i in range(len(x))`, with `x[i]`");
  }
  if (!value.is(Kind::Tuple)) reject(builder, "a tuple", value);
  return value.items;
}

Value len(Builder& builder, Values args) { return scalar(length(builder, args[0])); }

Value as_int(Builder& builder, Values args) {
  require_exact(builder, args[0]);
  if (!args[0].is(Kind::Tensor)) return scalar(to_integer(builder, args[0]));
  refuse_python_float(builder, args[0]);
  return scalar(to_item(builder, to_number(builder, args[0].node), DType::I64));
}

Value as_bool(Builder& builder, Values args) { return scalar(to_condition(builder, args[0])); }

Value abs(Builder& builder, Values args) {
  if (args[0].is(Kind::Scalar) && !args[0].number.may_be_pythons)
    return call(builder, "abs", {args[0]});
  if (!args[0].is(Kind::Scalar) && !args[0].is(Kind::Tensor)) reject(builder, "a number", args[0]);
  return tensor(builder, {.op = TensorOp::Abs, .operands = {to_tensor(builder, args[0])}});
}

/// `max`, or else `min`, where not all are integers. It gives one of its arguments.
template <bool kMax>
Value extreme(Builder& builder, Values args) {
  const Value& items = args[0].items.size() == 1 ? args[0].items[0] : args[0];
  const auto is_number = [&](const Value& item) {
    return item.is(Kind::Scalar) ||
           (item.is(Kind::Tensor) && builder[item.node].type.shape == Extents{});
  };
  if (items.items.empty() || !std::ranges::all_of(items.items, is_number)) {
    reject(builder,
           fmt::format("`{0}` takes numbers; for a tensor write `x.{0}()` or `{0}imum(x, y)`",
                       kMax ? "max" : "min"));
  }
  Value best = items.items[0];
  for (const Value& item : Values(items.items).subspan(1)) {
    const auto beats = kMax ? rules::Operator::Gt : rules::Operator::Lt;
    const TermId wins = to_condition(builder, binary_operation(builder, beats, item, best));
    best = choose(builder, wins, [&] { return item; }, [&] { return best; });
  }
  return best;
}

Value sum(Builder& builder, Values args) {
  const Value zero = scalar(builder.integer(0));
  if (!args[0].is(Kind::Tensor)) {
    return fold_items(builder, rules::Operator::Add, args[0],
                      args[1].is(Kind::None) ? zero : args[1]);
  }
  const std::optional<Element> element = builder[args[0].node].type.element;
  if (!args[1].is(Kind::None) || !element) {
    reject(builder, "Python's `sum` takes no axis and needs a dtype here: write `x.sum(axis=...)`");
  }
  builder.require(builder.compare(length(builder, args[0]), rules::Op::Gt, 0),
                  {"Python's `sum` of no rows is the number 0: write `x.sum(axis=0)`"});
  const Value own{.kind = Kind::DType,
                  .dtype = element->dtype == DType::Bool ? DType::I64 : element->dtype};
  return call(builder, "sum", {args[0], zero, own});
}

Value as_float(Builder& builder, Values args) {
  if (args[0].is(Kind::Text)) {
    const std::optional<double> value = rules::float_value(args[0].text);
    if (value) return tensor(builder.add_real(*value));
  }
  return to_float(builder, args[0]);
}

template <Sequence kSequence>
Value sequence(Builder& builder, Values args) {
  return {.kind = Kind::Tuple, .items = to_items(builder, args[0]), .sequence = kSequence};
}

Value divmod(Builder& builder, Values args) {
  const auto is_pythons = [](const Value& each) {
    return each.is(Kind::Scalar) && !each.number.may_be_numpys;
  };
  if (!std::ranges::all_of(args, is_pythons)) {
    return tuple(builder, {binary_operation(builder, rules::Operator::FloorDiv, args[0], args[1]),
                           binary_operation(builder, rules::Operator::Mod, args[0], args[1])});
  }
  const TermId a = to_integer(builder, args[0]);
  const TermId b = to_integer(builder, args[1]);
  const TermId quotient = builder.terms().apply(rules::Op::Div, a, b);
  builder.scope().evaluate(quotient, builder.place());
  return tuple(builder, {scalar(quotient), scalar(builder.terms().apply(rules::Op::Mod, a, b))});
}

/// It has the memory of the lists that it goes through, so that a loop notices their updates.
Value iterator(Builder& builder, std::vector<Value> items, Values sources) {
  Value result = tuple(builder, std::move(items), Sequence::Iterator);
  for (const Value& source : sources) {
    result.memory = builder.aliases().join(result.memory, source.memory);
  }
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
  check_item_count(builder, static_cast<std::size_t>(*count));
  builder.spend(static_cast<std::size_t>(*count) * kStepsPerRangeItem);
  return list_range(builder, start, step, *count);
}

Value reversed(Builder& builder, Values args) {
  refuse_iterator(builder, args[0]);
  const Items& items = to_items(builder, args[0]);
  return iterator(builder,
                  {std::reverse_iterator(items.end()), std::reverse_iterator(items.begin())}, args);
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
  return iterator(builder, std::move(rows), args[0].items);
}

Value enumerate(Builder& builder, Values args) {
  const TermId start = args[1].is(Kind::None) ? builder.integer(0) : to_integer(builder, args[1]);
  const Value counters =
      list_range(builder, start, builder.integer(1), std::ssize(to_items(builder, args[0])));
  return zip(builder, std::array{tuple(builder, {counters, args[0]})});
}

/// `all`, or else `any`.
template <bool kAll>
Value quantify(Builder& builder, Values args) {
  const char* const name = kAll ? "all" : "any";
  const bool is_vector = args[0].is(Kind::Tensor) && builder[args[0].node].type.shape &&
                         shape_of(builder[args[0].node]).size() == 1;
  if ((!is_vector && !args[0].is(Kind::Tuple)) || args[1] != Value{} || args[2] != Value{}) {
    reject(builder, fmt::format("Python's `{0}` takes a tuple or one axis: write `np.{0}`", name));
  }
  if (is_vector) return scalar(to_condition(builder, call(builder, name, {args[0]})));
  builder.spend(args[0].items.size());
  TermId result = builder.boolean(kAll);
  for (const Value& item : args[0].items) {
    const TermId test = to_condition(builder, item);
    result = kAll ? builder.both(result, test) : builder.either(result, test);
  }
  return scalar(result);
}

constexpr auto kFunctions = std::to_array<Function>({
    {"abs", "x", 1, abs},
    {"all", "x axis keepdims", 1, quantify<true>},
    {"any", "x axis keepdims", 1, quantify<false>},
    {"bool", "x", 1, as_bool},
    {"divmod", "x y", 2, divmod},
    {"enumerate", "iterable start", 1, enumerate},
    {"float", "x", 1, as_float},
    {"int", "x", 1, as_int},
    {"len", "a", 1, len},
    {"list", "x", 1, sequence<Sequence::List>},
    {"max", "+items", 1, extreme<true>},
    {"min", "+items", 1, extreme<false>},
    {"range", "+bounds", 1, range},
    {"reversed", "sequence", 1, reversed},
    {"sum", "a start", 1, sum},
    {"tuple", "x", 1, sequence<Sequence::Tuple>},
    {"zip", "+iterables", 1, zip},
});

}  // namespace

std::span<const Function> python_functions() { return kFunctions; }

}  // namespace shapesat::frontend

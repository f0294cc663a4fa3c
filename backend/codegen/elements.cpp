#include "backend/codegen/elements.h"

#include <algorithm>
#include <limits>
#include <map>

#include "backend/codegen/text.h"

namespace shapesat::backend {
namespace {

/// `{0}` and `{1}` are the operands, `{2}` is their type, and `{3}` is `f` for `f32`.
struct Spelling {
  std::string_view on_floats;
  std::string_view on_integers = on_floats;
  std::string_view on_bools = on_integers;
};

const Spelling& spelling_of(Operation operation) {
  static const std::map<Operation, Spelling> spellings{
      {Operation::Neg, {"-{0}", "minus<{2}>(0, {0})"}},
      {Operation::Abs, {"fabs{3}({0})", "i64({0}) < 0 ? minus<{2}>(0, {0}) : {0}"}},
      {Operation::Invert, {"", "{2}(~{0})", "{0} ^ 1"}},
      {Operation::Exp, {"exp{3}({0})"}},
      {Operation::Log, {"log{3}({0})"}},
      {Operation::Sqrt, {"sqrt{3}({0})"}},
      {Operation::Tanh, {"tanh{3}({0})"}},
      {Operation::Add, {"{0} + {1}", "plus({0}, {1})", "{0} | {1}"}},
      {Operation::Sub, {"{0} - {1}", "minus({0}, {1})"}},
      {Operation::Mul, {"{0} * {1}", "times({0}, {1})"}},
      {Operation::Div, {"{0} / {1}"}},
      {Operation::FloorDiv, {"real_floor_div({0}, {1})", "floor_div({0}, {1})"}},
      {Operation::Mod, {"real_mod({0}, {1})", "floor_mod({0}, {1})"}},
      {Operation::Pow, {"pow{3}({0}, {1})", "power({0}, {1})"}},
      {Operation::Min, {"minimum({0}, {1})", "least({0}, {1})"}},
      {Operation::Max, {"maximum({0}, {1})", "greatest({0}, {1})"}},
      {Operation::And, {"{0} & {1}"}},
      {Operation::Or, {"{0} | {1}"}},
      {Operation::Xor, {"{0} ^ {1}"}},
      {Operation::Lt, {"{0} < {1}"}},
      {Operation::Le, {"{0} <= {1}"}},
      {Operation::Gt, {"{0} > {1}"}},
      {Operation::Ge, {"{0} >= {1}"}},
      {Operation::Eq, {"{0} == {1}"}},
      {Operation::Ne, {"{0} != {1}"}},
  };
  return spellings.at(operation);
}

std::string spell(Operation operation, DType dtype, const std::string& a, const std::string& b) {
  const Spelling& spelling = spelling_of(operation);
  std::string_view pattern = is_float(dtype) ? spelling.on_floats : spelling.on_integers;
  if (dtype == DType::Bool) pattern = spelling.on_bools;
  return fmt::format(fmt::runtime(pattern), a, b, type_name(dtype), dtype == DType::F32 ? "f" : "");
}

}  // namespace

std::string element_expression(Operation operation, DType dtype,
                               std::span<const std::string> operands) {
  if (operation == Operation::Select) {
    return fmt::format("{} ? {} : {}", operands[0], operands[1], operands[2]);
  }
  if (!is_short_float(dtype)) return spell(operation, dtype, operands.front(), operands.back());
  const std::string wide =
      spell(operation, DType::F32, cast_expression(dtype, DType::F32, operands.front()),
            cast_expression(dtype, DType::F32, operands.back()));
  return operation >= Operation::Lt ? wide : cast_expression(DType::F32, dtype, wide);
}

std::string cast_expression(DType from, DType to, const std::string& value) {
  if (from == to) return value;
  if (is_short_float(from))
    return cast_expression(DType::F32, to, fmt::format("from_{}({})", name(from), value));
  if (to == DType::Bool) return value + " != 0";
  if (is_short_float(to)) {
    // An `f32` holds every integer that an `f16` does not overflow at.
    const bool is_exact =
        from == DType::F32 || width(from) == 1 || (to == DType::F16 && !is_float(from));
    if (is_exact)
      return fmt::format("to_{}({})", name(to), cast_expression(from, DType::F32, value));
    return fmt::format("to_{}(rounded_to_odd(f64({})))", name(to), value);
  }
  if (!is_float(from) || is_float(to)) return fmt::format("{}({})", type_name(to), value);
  return fmt::format("{}(truncated<{}>({}))", type_name(to), type_name(std::max(to, DType::I32)),
                     value);
}

std::string identity_element(Operation combine, DType dtype) {
  if (combine == Operation::Add) return "0";
  const bool lowest = combine == Operation::Max;
  if (is_float(dtype)) return lowest ? "-infinity()" : "infinity()";
  if (width(dtype) == 1) return lowest ? "0" : "255";
  const std::int64_t highest = dtype == DType::I32 ? std::numeric_limits<std::int32_t>::max()
                                                   : std::numeric_limits<std::int64_t>::max();
  return integer_literal(lowest ? -highest - 1 : highest);
}

}  // namespace shapesat::backend

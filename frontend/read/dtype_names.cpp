#include "frontend/read/dtype_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "rules/text/advice.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;

using NamedDType = std::pair<std::string_view, DType>;
using enum DType;

// clang-format off
/// NumPy's own name for a dtype comes first.
constexpr auto kOtherNames = std::to_array<NamedDType>({
    {"float16", F16}, {"float32", F32}, {"float64", F64}, {"uint8", U8}, {"int32", I32},
    {"int64", I64}, {"bool_", Bool}, {"bfloat16", BF16}, {"float", F64}, {"int", I64}});
constexpr auto kNumpyNames = std::to_array<NamedDType>({
    {"half", F16}, {"single", F32}, {"double", F64}, {"intp", I64}, {"int_", I64}});
constexpr auto kTypeCodes = std::to_array<NamedDType>({
    {"f2", F16}, {"f4", F32}, {"f8", F64}, {"u1", U8}, {"i4", I32}, {"i8", I64}, {"b1", Bool},
    {"e", F16}, {"f", F32}, {"d", F64}, {"B", U8}, {"i", I32}, {"q", I64}, {"?", Bool}});
// clang-format on

DType dtype_of_string(Builder& builder, std::string_view name) {
  const std::string_view code = name.substr(name.starts_with('<') || name.starts_with('=') ? 1 : 0);
  const auto* const found = std::ranges::find(kTypeCodes, code, &NamedDType::first);
  if (found != kTypeCodes.end()) return found->second;
  if (name != "bool" && backend::find_dtype(name)) {
    reject(builder, fmt::format("in a NumPy string the number counts bytes: write `{}` without "
                                "quotes, or '{}'",
                                name, numpy_name(*backend::find_dtype(name))));
  }
  const std::optional<DType> dtype = find_numpy_dtype(name);
  if (!dtype) reject(builder, fmt::format("unknown dtype '{}'{}", name, dtype_advice(name)));
  return *dtype;
}

}  // namespace

std::optional<DType> find_dtype_name(std::string_view name) {
  for (const auto& [other, dtype] : kOtherNames) {
    if (other == name) return dtype;
  }
  return backend::find_dtype(name);
}

std::optional<DType> find_numpy_dtype(std::string_view name) {
  for (const auto& [other, dtype] : kNumpyNames) {
    if (other == name) return dtype;
  }
  return find_dtype_name(name);
}

std::string_view numpy_name(DType dtype) {
  return std::ranges::find(kOtherNames, dtype, &NamedDType::second)->first;
}

std::string dtype_advice(std::string_view name) {
  // `int16` is no slip for `int64`, but a dtype that is missing.
  const bool is_missing = std::ranges::any_of(
      std::array{"int", "uint"}, [&](const char* kind) { return name.starts_with(kind); });
  std::vector<std::string_view> known{"bool"};
  for (const auto& [other, dtype] : kOtherNames) known.push_back(other);
  const std::string meant = is_missing ? "" : rules::suggestion(name, known);
  return meant.empty() ? "; the dtypes are f16, bf16, f32, f64, u8, i32, i64 and bool" : meant;
}

std::optional<DType> to_dtype(Builder& builder, const Value& value) {
  if (value.is(Kind::None)) return std::nullopt;
  if (value.is(Kind::Text)) return dtype_of_string(builder, value.text);
  if (value.is(Kind::Scalar) && builder.terms()[value.term].op == rules::Op::Var) {
    const std::string& name = builder.terms().variable_of(value.term).name;
    reject(builder, fmt::format("`{}` is not a dtype{}", name.substr(0, name.find('#')),
                                dtype_advice(name)));
  }
  if (!value.is(Kind::DType)) reject(builder, "f16, bf16, f32, f64, u8, i32, i64 or bool", value);
  if (value.node == kNoNode) return value.dtype;
  const std::optional<Element> element = builder[value.node].type.element;
  if (!element) reject(builder, "this dtype is not known: declare the inputs' dtypes");
  return element->dtype;
}

}  // namespace shapesat::frontend

#include "frontend/read/pytorch.h"

#include <fmt/format.h>

#include <algorithm>

#include "frontend/read/advice.h"

namespace shapesat::frontend {
namespace {

using rules::Expr;

/// The methods of tensors that arrays lack, and those that take `keepdim` after the axis.
constexpr std::string_view kMethods =
    " abs absolute amax amin bool broadcast_to clamp clone contiguous detach dim double exp flip "
    "float half int log long matmul maximum minimum moveaxis numel permute roll size sqrt tanh "
    "tile to unsqueeze view where ";
constexpr std::string_view kReductions = " all amax amin any mean sum ";
constexpr std::string_view kKeywords = " dim dims end_dim keepdim shifts start_dim ";

bool is_pytorchs_method(const Expr& call) {
  const std::vector<Expr>& arguments = call.operands;
  if (call.text == "flatten") return !arguments.empty() && arguments[0].kind == Expr::Kind::Integer;
  if (is_among(call.text, kReductions) && arguments.size() > 1) {
    if (arguments[1].kind == Expr::Kind::Bool) return true;
  }
  return is_among(call.text, kMethods);
}

/// `modules` are names whose members are no methods.
const Expr* find_in(const Expr& expr, const std::string& modules) {
  if ((expr.kind == Expr::Kind::Keyword && is_among(expr.text, kKeywords)) ||
      (expr.kind == Expr::Kind::Call && expr.text == "cat")) {
    return &expr;
  }
  for (std::size_t i = 0; i < expr.operands.size(); ++i) {
    const Expr& operand = expr.operands[i];
    if (operand.kind == Expr::Kind::Method && is_pytorchs_method(operand) &&
        (i > 1 || !is_among(expr.operands[0].text, modules))) {
      return &operand;
    }
    if (const Expr* found = find_in(operand, modules)) return found;
  }
  return nullptr;
}

std::string find_in(std::span<const Statement> statements, std::string& modules) {
  for (const Statement& statement : statements) {
    if (statement.kind == Statement::Kind::Import) modules += statement.targets[0].text + ' ';
    if (const Expr* found = find_in(statement.value, modules)) {
      return fmt::format("`{}` at {}", found->text,
                         to_string(rules::Place{statement.place.source, found->offset}));
    }
    for (const auto* block : {&statement.body, &statement.otherwise}) {
      if (std::string found = find_in(*block, modules); !found.empty()) return found;
    }
  }
  return {};
}

bool is_either(Builder& builder, const Argument& argument, std::int64_t one, std::int64_t other) {
  if (!argument.value.is(Value::Kind::Scalar)) return false;
  const std::optional<std::int64_t> value = builder.constant(argument.value.term);
  return value == one || value == other;
}

/// Whether it could pick the values or the indices from PyTorch's pair.
bool picks_from_pair(const Expr* step) {
  if (step == nullptr || step->kind != Expr::Kind::Subscript) return false;
  const Expr& index = step->operands[0];
  return step->operands.size() == 1 && index.kind == Expr::Kind::Integer && index.integer >= -2 &&
         index.integer < 2;
}

}  // namespace

std::string find_pytorch_spelling(std::span<const Statement> statements) {
  std::string modules = " math ";
  return find_in(statements, modules);
}

void reconcile_method(Builder& builder, std::string_view name, std::vector<Argument>& arguments,
                      const Expr* next) {
  if (name == "split") {
    reject(builder,
           "PyTorch's `x.split` takes sizes, and NumPy's `split` a count or positions: write "
           "`split(x, count, axis)` or `split(x, [a, a + b], axis)`, or slices such as `x[:size]`");
  }
  if (arguments.empty()) return;
  if (name == "max" || name == "min") {
    const bool is_pair =
        arguments[0].name.empty() && (builder.is_pytorch() || picks_from_pair(next));
    if (is_pair || std::ranges::count(arguments, "dim", &Argument::name) > 0) {
      reject(builder, fmt::format("PyTorch's `{0}` of an axis gives values and indices, and "
                                  "NumPy's only values: write `x.{0}(axis=...)` for the values, "
                                  "and `x.{0}(axis=...)[0]` for the first of them",
                                  name));
    }
  }
  if (arguments.size() != 2) return;
  if (name == "transpose" && is_either(builder, arguments[0], 0, -2) &&
      is_either(builder, arguments[1], 1, -1)) {
    reject(builder,
           "PyTorch exchanges these two axes, and NumPy keeps their order: write `swapaxes(x, i, "
           "j)` to exchange them, or `x` alone");
  }
  const Value& second = arguments[1].value;
  if (is_among(name, kReductions) && arguments[1].name.empty() && second.is(Value::Kind::Scalar) &&
      builder.terms()[second.term].op == rules::Op::Bool) {
    arguments[1].name = "keepdims";
  }
}

}  // namespace shapesat::frontend

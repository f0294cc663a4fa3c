#include "frontend/read/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "frontend/limits.h"
#include "frontend/read/dtype_names.h"
#include "frontend/read/updates.h"

namespace shapesat::frontend {
namespace {

using rules::Expr;
using rules::Sort;

/// What `from ... import *` binds, of the names that mean something else or nothing without it.
constexpr auto kStarredMembers = std::to_array<std::pair<std::string_view, const char*>>({
    // clang-format off
    {"numpy", "abs"}, {"numpy", "all"}, {"numpy", "any"}, {"numpy", "bool"}, {"numpy", "divmod"},
    {"numpy", "max"}, {"numpy", "min"}, {"numpy", "sum"}, {"numpy", "newaxis"}, {"numpy", "half"},
    {"numpy", "single"}, {"numpy", "double"}, {"numpy", "intp"}, {"numpy", "int_"},
    {"numpy", "e"}, {"numpy", "inf"}, {"numpy", "nan"}, {"numpy", "pi"}, {"numpy", "exp"},
    {"numpy", "log"}, {"numpy", "prod"}, {"numpy", "sqrt"}, {"numpy", "tanh"},
    {"math", "e"}, {"math", "inf"}, {"math", "nan"}, {"math", "pi"}, {"math", "exp"},
    {"math", "log"}, {"math", "prod"}, {"math", "sqrt"}, {"math", "tanh"},
    // clang-format on
});

std::optional<Sort> declared_sort(const Expr& annotation) {
  if (annotation.kind != Expr::Kind::Name) return std::nullopt;
  if (annotation.text == "dim") return Sort::Dim;
  if (annotation.text == "int") return Sort::Int;
  return annotation.text == "bool" ? std::optional(Sort::Bool) : std::nullopt;
}

bool has_device(const Expr& annotation) {
  return annotation.kind == Expr::Kind::Chain && annotation.links.size() == 1 &&
         annotation.links[0].op == rules::Operator::MatMul;
}

bool same_text(const Expr& first, const Expr& next) {
  return first.kind == next.kind && first.integer == next.integer && first.text == next.text &&
         std::ranges::equal(first.links, next.links, {}, &Expr::Link::op, &Expr::Link::op) &&
         std::ranges::equal(first.operands, next.operands, same_text);
}

}  // namespace

Inputs::Inputs(Builder& builder, Names& names, std::span<const Statement> statements,
               const Arguments* arguments, bool has_tables)
    : builder_(builder),
      names_(names),
      arguments_(arguments),
      has_tables_(has_tables),
      new_input_(
          [this](const std::string& name, const rules::Place& place) { return get(name, place); }) {
  for (const Statement& statement : statements) {
    if (statement.kind == Statement::Kind::Declare) {
      note_declaration(statement);
    } else {
      note_uses(statement);
    }
  }
  for (const auto& [name, declaration] : declarations_) {
    if (const auto type = function_type(declaration->value, declaration->place.source)) {
      names_.add_function(name, *type);
    } else if (!declared_sort(declaration->value)) {
      for_each_name(declaration->value, [&](const std::string& dim) { dims_.insert(dim); });
    }
  }
  for (const auto& [name, input] : builder_.program().c.inputs) {
    if (input.subscripts > 0 && !declarations_.contains(name))
      names_.add_function(name, {input.subscripts});
  }
  for (const Statement& statement : statements) {
    if (statement.kind == Statement::Kind::Parameter) parameters_.insert(statement.targets[0].text);
  }
}

ExpressionReader Inputs::reader(const std::shared_ptr<const rules::Source>& source) {
  return {builder_, names_, new_input_, source};
}

void Inputs::note_declaration(const Statement& declaration) {
  const std::string& name = declaration.targets[0].text;
  const Statement*& known = declarations_[name];
  if (known != nullptr && known->place.source == declaration.place.source &&
      !same_text(known->value, declaration.value)) {
    throw rules::Error(declaration.place, fmt::format("`{}` is already declared, at {}", name,
                                                      to_string(known->place)));
  }
  known = &declaration;
}

void Inputs::import(const Statement& statement) {
  const auto bind = [&](const std::string& name, std::string_view full_name) {
    names_.assign(name, {{.kind = Value::Kind::Imported, .text = full_name}});
  };
  const std::string& from = statement.value.text;
  if (statement.targets[0].text != "*") return bind(statement.targets[0].text, from);
  for (const auto& [module, member] : kStarredMembers) {
    const bool is_input =
        declarations_.contains(member) || dims_.contains(member) || parameters_.contains(member);
    if (module == from && !is_input)
      bind(member, builder_.keep(fmt::format("{}:{}", module, member)));
  }
}

void Inputs::note_assignments(const Statement& statement) {
  for (const Expr& target : statement.targets) {
    for_each_name(target, [&](const std::string& name) { assigned_.insert(name); });
  }
  for (const Statement& inner : statement.body) note_assignments(inner);
  for (const Statement& inner : statement.otherwise) note_assignments(inner);
}

void Inputs::note_uses(const Statement& statement) {
  note_uses(statement.value);
  for (const Statement& inner : statement.body) note_uses(inner);
  for (const Statement& inner : statement.otherwise) note_uses(inner);
}

void Inputs::note_uses(const Expr& expr) {
  if (expr.operands.empty()) return;
  // A user's `def` goes before a function of the same name, which may be newer than it.
  const bool is_built_in =
      expr.kind == Expr::Kind::Call &&
      (has_numpy_prefix(expr) || builder_.rules().find_definition(expr.text) == nullptr);
  const Function* function = is_built_in ? find_function(expr.text) : nullptr;
  if ((expr.kind == Expr::Kind::Access || (function != nullptr && function->takes_tensor())) &&
      expr.operands[0].kind == Expr::Kind::Name) {
    tensors_.insert(expr.operands[0].text);
  }
  for (const Expr& operand : expr.operands) note_uses(operand);
}

Extents Inputs::declared_shape(std::span<const Expr> items, const rules::Place& place) {
  Extents shape;
  for (const Value& item : reader(place.source).read_items(items)) {
    builder_.blame(place);
    for (const Value& part :
         item.is(Value::Kind::Tuple) ? std::span(item.items) : std::span(&item, 1)) {
      shape.push_back(part.is(Value::Kind::None) ? kNoTerm : to_integer(builder_, part));
    }
  }
  if (shape.size() > backend::kMaxRank) {
    reject(builder_, fmt::format("a tensor is limited to {} axes", backend::kMaxRank));
  }
  for (const TermId extent : shape) {
    if (extent == kNoTerm || builder_.is_natural(extent)) continue;
    if (builder_.literal(extent)) reject(builder_, "an extent must not be negative");
    builder_.scope().check(
        {rules::Check::Kind::Assume, builder_.compare(extent, rules::Op::Ge, 0), place});
  }
  if (std::ranges::any_of(shape, [&](TermId extent) {
        return extent != kNoTerm && builder_.scope().moment_of(extent) > 0;
      })) {
    reject(builder_, "an input's extents cannot depend on what the program computes");
  }
  return shape;
}

TensorType Inputs::declared_type(const Statement& declaration) {
  const Expr& annotation = declaration.value;
  const Expr& written = has_device(annotation) ? annotation.operands[0] : annotation;
  const rules::Place place{declaration.place.source, annotation.offset};
  const bool well_formed = written.kind == Expr::Kind::Access && written.operands.size() == 2 &&
                           written.operands[1].kind == Expr::Kind::Subscript;
  const std::string& dtype_name = well_formed ? written.operands[0].text : written.text;
  const std::optional<DType> dtype = find_dtype_name(dtype_name);
  if (!well_formed || (!dtype && dtype_name != "any")) {
    throw rules::Error(place,
                       "expected `dim`, `int`, `bool`, or a tensor type such as `f32[n, 3]`; the "
                       "dtypes are f16, bf16, f32, f64, u8, i32, i64, bool and any");
  }
  TensorType type;
  if (dtype) type.element = Element{*dtype};
  const std::vector<Expr>& items = written.operands[1].operands;
  if (items.size() > 1 || items[0].kind != Expr::Kind::Ellipsis) {
    type.shape = declared_shape(items, place);
  }
  if (has_device(annotation)) {
    const Expr& device = annotation.operands[1];
    builder_.blame({place.source, device.offset});
    const Value value =
        device.kind == Expr::Kind::Name
            ? builtin_value(builder_, device).value_or(Value{.kind = Value::Kind::Text})
            : reader(place.source).read(device);
    type.device = to_device(builder_, value);
  }
  return type;
}

Value Inputs::function_input(Input input, rules::FunctionType type) {
  if (has_tables_) {
    TensorType table;
    table.element = Element{DType::I64};
    table.shape = Extents(type.parameters, kNoTerm);
    if (arguments_ != nullptr && arguments_->contains(input.name)) {
      const DType given = arguments_->at(input.name).dtype();
      if (!is_float(given)) table.element = Element{given};
    }
    builder_.blame(input.place);
    input.value.tensor = builder_.add_target(TensorOp::Input, std::move(table), input.name);
  } else {
    input.value.scalar = builder_.terms().variable(input.name, type.result, type.parameters);
  }
  const Value value{.kind = Value::Kind::Unusable,
                    .term = input.value.scalar,
                    .node = input.value.tensor,
                    .text = builder_.keep(fmt::format("`{}` is a function: call it", input.name))};
  names_.add_input(input.name, value);
  builder_.program().inputs.push_back(std::move(input));
  return value;
}

Value Inputs::get(const std::string& name, const rules::Place& place) {
  if (const Binding* known = names_.find_input(name)) return known->value;
  const auto found = declarations_.find(name);
  const Statement* declaration = found == declarations_.end() ? nullptr : found->second;
  Input input{.name = name, .value = {}, .origin = Input::Origin::Undeclared, .place = place};
  std::optional<Sort> sort;
  if (declaration != nullptr) {
    input.origin = Input::Origin::Declared;
    input.place = declaration->place;
    sort = declared_sort(declaration->value);
  } else if (const auto in_c = builder_.program().c.inputs.find(name);
             in_c != builder_.program().c.inputs.end()) {
    sort = is_unsigned(in_c->second.type) ? Sort::Dim : Sort::Int;
  } else if (dims_.contains(name)) {
    input.origin = parameters_.contains(name) ? Input::Origin::Declared : Input::Origin::Implied;
    sort = Sort::Dim;
  } else if (assigned_.contains(name)) {
    throw CertainFailure(
        place,
        fmt::format("`{}` has no value here: it is assigned only where the program never goes",
                    name));
  } else if (!tensors_.contains(name)) {
    sort = Sort::Int;
  }
  if (const rules::FunctionType* type = names_.find_function(name))
    return function_input(std::move(input), *type);
  if (sort) {
    input.value.scalar = builder_.terms().variable(name, *sort);
  } else {
    if (name == "np" || name == "numpy") {
      throw rules::Error(input.place,
                         fmt::format("`{}` is NumPy: give the tensor another name", name));
    }
    if (!being_declared_.insert(name).second || being_declared_.size() > kMaxForwardReferences) {
      throw rules::Error(place, fmt::format("`{}` is used before it is declared", name));
    }
    TensorType type = declaration != nullptr ? declared_type(*declaration) : TensorType{};
    being_declared_.erase(name);
    if (arguments_ != nullptr && arguments_->contains(name)) {
      const backend::Tensor& given = arguments_->at(name);
      if (!type.element) type.element = Element{given.dtype()};
      if (!type.shape) type.shape = Extents(given.rank(), kNoTerm);
    }
    builder_.blame(input.place);
    input.value.tensor = builder_.add_target(TensorOp::Input, std::move(type), name);
  }
  Value value = sort ? scalar(input.value.scalar) : tensor(input.value.tensor);
  give_memory(builder_, value, /*at_any_rank=*/true);
  value.memory.may_be_scalar = false;
  note_name(builder_, name, value);
  builder_.program().inputs.push_back(std::move(input));
  names_.add_input(name, value);
  return value;
}

void Inputs::warn() {
  Program& program = builder_.program();
  std::vector<std::string_view> declared;
  for (const Input& input : program.inputs) {
    if (input.origin != Input::Origin::Undeclared) declared.emplace_back(input.name);
  }
  for (const Input& input : program.inputs) {
    if (declared.empty() || program.warnings.size() >= kMaxWarnings) return;
    if (input.origin != Input::Origin::Undeclared || input.place.source != program.source ||
        program.c.inputs.contains(input.name)) {
      continue;
    }
    program.warnings.emplace_back(
        input.place, fmt::format("warning: `{}` is not declared, so it is taken as {}{}",
                                 input.name, input.value.scalar != kNoTerm ? "an int" : "a tensor",
                                 rules::suggestion(input.name, declared)));
  }
}

}  // namespace shapesat::frontend

// `shapesat.Expr`, which is the C++ class with Python's operators.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <string>

#include "frontend/api/expr_terms.h"
#include "frontend/python/binding/engine.h"
#include "rules/text/term_builder.h"

namespace shapesat::python {
namespace {

constexpr std::int64_t kMaxExponent = 64;

[[noreturn]] void raise_type_error(const std::string& message) {
  throw nb::type_error(message.c_str());
}

std::string name_of_type(nb::handle value) {
  return nb::cast<std::string>(value.type().attr("__name__"));
}

std::string text_of(const Expr& expr) {
  return with_large_stack([&] { return expr.text(); });
}

/// An expression, or a bool or integer of any library.
std::optional<Expr> try_expr(nb::handle value) {
  if (nb::isinstance<Expr>(value)) return nb::cast<const Expr&>(value);
  if (PyBool_Check(value.ptr())) return value.ptr() == Py_True;
  if (!PyLong_CheckExact(value.ptr())) {
    const nb::object plain = nb::module_::import_("shapesat._arguments").attr("as_literal")(value);
    return plain.is_none() ? std::nullopt : try_expr(plain);
  }
  std::int64_t number = 0;
  if (!nb::try_cast(value, number))
    throw std::overflow_error("expected an integer that fits int64");
  return number;
}

Expr combine(Op op, std::span<const Expr> operands) {
  const bool is_bitwise = op == Op::BitAnd || op == Op::BitOr || op == Op::BitXor;
  if (operands.size() != 2 || !(is_bitwise || op == Op::ShiftLeft || op == Op::ShiftRight))
    return {op, operands};
  const Expr& a = operands[0];
  const Expr& b = operands[1];
  if (!is_bitwise) return op == Op::ShiftLeft ? a << b : a >> b;
  if (a.is_condition() != b.is_condition()) {
    raise_type_error(
        "`&`, `|` and `^` take two numbers, or two conditions in brackets: (a < b) & (b < c)");
  }
  return op == Op::BitAnd ? a & b : op == Op::BitOr ? a | b : a ^ b;
}

void def_binary(nb::class_<Expr>& type, const char* name, Op op, bool is_reflected = false) {
  const auto method = [op, is_reflected](const Expr& self, nb::handle other) -> nb::object {
    if (const std::optional<Expr> operand = try_expr(other)) {
      return nb::cast(
          combine(op, is_reflected ? std::array{*operand, self} : std::array{self, *operand}));
    }
    // Python would answer `n == 2.0` with a plain False.
    if (nb::isinstance(other, nb::module_::import_("numbers").attr("Number"))) {
      raise_type_error("expected an integer, not the " + name_of_type(other) + ' ' +
                       nb::str(other).c_str());
    }
    return nb::not_implemented();
  };
  type.def(name, method, nb::arg().none());
}

Expr raised(const Expr& base, std::int64_t exponent) {
  // Even for an exponent of 0, the base is evaluated.
  if (exponent <= 1) return exponent == 1 ? base : where(base, 1, 1);
  const Expr half = raised(base, exponent / 2);
  return exponent % 2 == 1 ? half * half * base : half * half;
}

Expr power(const Expr& base, nb::handle exponent) {
  std::int64_t count = -1;
  if (PyIndex_Check(exponent.ptr()) != 0) count = PyNumber_AsSsize_t(exponent.ptr(), nullptr);
  if (count < 0 || count > kMaxExponent) {
    PyErr_Clear();
    raise_type_error("`**` takes an integer exponent from 0 to 64");
  }
  return raised(base, count);
}

/// Only what needs no reasoning has a truth value: `a == a`, or literals.
bool truth(const Expr& expr) {
  if (const auto value = expr.value()) return *value != 0;
  if (expr.op() == Op::Eq || expr.op() == Op::Ne) {
    const Expr& a = expr.operands()[0];
    const Expr& b = expr.operands()[1];
    if (a.value() && b.value()) return (a.value() == b.value()) == (expr.op() == Op::Eq);
    if (a.is_same(b)) return expr.op() == Op::Eq;
  }
  raise_type_error('`' + text_of(expr) +
                   "` is symbolic, so it has no truth value; use shapesat.prove, "
                   "or `&`, `|`, `~`, shapesat.minimum, shapesat.maximum and shapesat.where");
}

std::int64_t literal_value(const Expr& expr) {
  if (const auto value = expr.value()) return *value;
  raise_type_error('`' + text_of(expr) + "` is not a literal");
}

/// A literal hashes like the number that it equals.
Py_hash_t hash_of(const Expr& expr) {
  const auto value = expr.value();
  return value ? nb::hash(nb::int_(*value)) : static_cast<Py_hash_t>(expr.hash());
}

/// A pickle holds the nodes, which refer to earlier ones by position. The root is last.
nb::tuple reduce(const Expr& root) {
  nb::list nodes;
  api::ExprWalker().walk(root, [&](const Expr& expr, const std::array<egraph::Id, 3>& operands) {
    const auto& node = api::Access::of(expr);
    nodes.append(node_tuple(node.op, node.value, operands, node.name, node.sort));
    return static_cast<egraph::Id>(nodes.size() - 1);
  });
  return nb::make_tuple(nb::module_::import_("shapesat._expr").attr("_unflatten"),
                        nb::make_tuple(nodes));
}

Expr build(std::string_view symbol, const nb::args& operands) {
  const std::vector<Expr> exprs = as_exprs(operands);
  if (symbol == "checked" && !exprs.empty())
    return api::checked(exprs[0], std::span(exprs).subspan(1));
  return {static_cast<Op>(find_operator(symbol)), exprs};
}

}  // namespace

Expr as_expr(nb::handle value) {
  if (std::optional<Expr> expr = try_expr(value)) return std::move(*expr);
  raise_type_error("expected a shapesat.Expr or an integer, not " + name_of_type(value));
}

std::vector<Expr> as_exprs(nb::handle values) {
  std::vector<Expr> exprs;
  for (const nb::handle value : values) exprs.push_back(as_expr(value));
  return exprs;
}

Expr as_condition(nb::handle value) {
  Expr expr = as_expr(value);
  if (!expr.is_condition())
    raise_type_error("expected a condition, not the number `" + text_of(expr) + '`');
  return expr;
}

void bind_expr(nb::module_& module) {
  nb::class_<Expr> type(
      module, "Expr",
      "An immutable expression over exact integers. Start from `dim` or `integer`.\n\n"
      "It has `+ - * // % ** << >>`, `abs`, comparisons, and `& | ^ ~` on bits or on conditions.");
  type.attr("__module__") = "shapesat";
  // NumPy's integers then leave `np.int64(2) * n` to this class.
  type.attr("__array_ufunc__") = nb::none();
  for (const auto& [name, op] : {std::pair("add", Op::Add),
                                 {"sub", Op::Sub},
                                 {"mul", Op::Mul},
                                 {"floordiv", Op::FloorDiv},
                                 {"mod", Op::FloorMod},
                                 {"and", Op::BitAnd},
                                 {"or", Op::BitOr},
                                 {"xor", Op::BitXor},
                                 {"lshift", Op::ShiftLeft},
                                 {"rshift", Op::ShiftRight}}) {
    def_binary(type, ("__" + std::string(name) + "__").c_str(), op);
    def_binary(type, ("__r" + std::string(name) + "__").c_str(), op, true);
  }
  for (const auto& [name, op] : {std::pair("__lt__", Op::Lt),
                                 {"__le__", Op::Le},
                                 {"__gt__", Op::Gt},
                                 {"__ge__", Op::Ge},
                                 {"__eq__", Op::Eq},
                                 {"__ne__", Op::Ne}}) {
    def_binary(type, name, op);
  }
  const auto divide = [](const Expr&, nb::handle) {
    raise_type_error("`/` gives a float; write `//` to divide sizes");
  };
  type.def("__init__",
           [](Expr*, const nb::args&) {
             raise_type_error("build an expression from shapesat.dim or shapesat.integer");
           })
      .def("__neg__", [](const Expr& a) { return -a; })
      .def("__pos__", [](const Expr& a) { return a; })
      .def("__abs__", [](const Expr& a) { return abs(a); })
      .def("__invert__", [](const Expr& a) { return ~a; })
      .def("__pow__", power)
      .def("__truediv__", divide)
      .def("__rtruediv__", divide)
      .def("__bool__", truth)
      .def("__int__", literal_value)
      .def("__hash__", hash_of)
      .def("__reduce__", reduce)
      .def("__repr__", text_of);
  module.attr("max_exponent") = kMaxExponent;
  module.def("dim", dim).def("integer", integer).def("apply", build);
  module.attr("max_parameters") = rules::kMaxParameters;
  module.def("function", [](std::string_view name, bool gives_dim, std::size_t parameters) {
    return api::variable(name, gives_dim ? rules::Sort::Dim : rules::Sort::Int, parameters);
  });
  module.def("as_expr", as_expr, nb::arg().none());
}

}  // namespace shapesat::python

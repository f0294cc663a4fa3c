// The term graph, for adapters that translate another system's expressions.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <memory>
#include <unordered_set>

#include "frontend/api/expr_terms.h"
#include "frontend/python/binding/engine.h"
#include "rules/term/evaluate.h"
#include "rules/text/parser.h"
#include "rules/text/printer.h"
#include "rules/text/term_builder.h"

namespace shapesat::python {
namespace {

using rules::Check;
using rules::kNoTerm;
using rules::Op;
using rules::Sort;
using rules::TermId;
using Ids = std::vector<TermId>;

constexpr std::size_t kOperators = static_cast<std::size_t>(Op::If) + 1;

Sort find_sort(std::string_view name) {
  for (const Sort sort : {Sort::Int, Sort::Dim, Sort::Bool}) {
    if (rules::name(sort) == name) return sort;
  }
  throw nb::value_error("expected the sort int, dim or bool");
}

/// `None` stands for infinity.
nb::object to_python(rules::Wide end) {
  if (end <= -rules::kInfinity || end >= rules::kInfinity) return nb::none();
  const nb::int_ high(static_cast<std::int64_t>(end >> 64U));
  return (high << nb::int_(64)) | nb::int_(static_cast<std::uint64_t>(end));
}

nb::tuple to_python(const rules::Interval& range) {
  return nb::make_tuple(to_python(range.low), to_python(range.high));
}

/// Checks every id that Python hands it. It is for one thread: the work that runs without the GIL
/// adds terms.
class Graph {
 public:
  explicit Graph(Engine& engine) : engine_(engine) {}

  TermId integer(std::int64_t value) { return terms_.integer(value); }
  TermId boolean(bool value) { return terms_.boolean(value); }
  TermId variable(std::string_view name, std::string_view sort, std::size_t parameters) {
    return terms_.variable(name, find_sort(sort), parameters);
  }

  TermId apply(std::string_view symbol, TermId a, TermId b, TermId c) {
    const Op op = find_operator(symbol);
    const std::array operands{a, b, c};
    if (std::ranges::count(operands, kNoTerm) != std::ssize(operands) - std::ptrdiff_t(arity(op))) {
      throw nb::value_error("wrong number of operands");
    }
    check(std::span(operands).first(arity(op)));
    return terms_.apply(op, a, b, c);
  }

  TermId fold(std::string_view symbol, const Ids& operands) {
    const Op op = find_operator(symbol);
    if (arity(op) != 2 || operands.empty()) throw nb::value_error("wrong number of operands");
    TermId result = check(operands)[0];
    for (const TermId next : std::span(operands).subspan(1))
      result = terms_.apply(op, result, next);
    return result;
  }

  TermId call(std::string_view name, const Ids& arguments) {
    const TermId result = builder(nullptr).call(name, 0, check(arguments));
    if (result == kNoTerm) throw nb::value_error("unknown function");
    return result;
  }

  TermId parse(const std::string& text, const std::string& name) {
    return with_large_stack([&] { return read(text, name); });
  }

  std::pair<Ids, Ids> add_outputs(nb::handle values) {
    const std::vector<Expr> exprs = as_exprs(values);
    api::ExprWalker walker;
    Ids outputs;
    Ids required;
    std::unordered_set<TermId> seen;
    for (const Expr& expr : exprs) {
      const auto [value, conditions] = api::split_checks(expr);
      outputs.push_back(walker.write(value, terms_));
      for (const Expr& condition : conditions) {
        const TermId id = walker.write(condition, terms_);
        if (seen.insert(id).second) required.push_back(id);
      }
    }
    return {std::move(outputs), std::move(required)};
  }

  TermId add_condition(nb::handle value) {
    return api::ExprWalker().write(as_condition(value), terms_);
  }

  [[nodiscard]] nb::tuple node(TermId id) const {
    const rules::Term& term = terms_[check(id)];
    if (term.op != Op::Var) return node_tuple(term.op, term.value, term.args, {}, {});
    const rules::Variable& named = terms_.variable_of(id);
    return node_tuple(term.op, static_cast<std::int64_t>(named.parameters), term.args, named.name,
                      named.sort);
  }

  [[nodiscard]] nb::dict nodes(const Ids& roots) const {
    nb::dict all;
    for (const TermId id : terms_.reached(check(roots))) all[nb::int_(id)] = node(id);
    return all;
  }

  [[nodiscard]] std::optional<std::int64_t> value(TermId id) const {
    const rules::Term& term = terms_[check(id)];
    if (term.op != Op::Int && term.op != Op::Bool) return std::nullopt;
    return term.value;
  }

  [[nodiscard]] bool is_bool(TermId id) const { return terms_[check(id)].is_bool; }
  [[nodiscard]] bool may_fail(TermId id) const { return terms_[check(id)].may_fail; }
  [[nodiscard]] std::size_t size(const Ids& roots) const { return terms_.size(check(roots)); }
  [[nodiscard]] std::string line(TermId id, std::size_t operators) const {
    return with_large_stack([&, root = check(id)] {
      return to_line(terms_, root, std::min<std::size_t>(operators, rules::kMaxNesting));
    });
  }
  [[nodiscard]] std::string source(const Ids& outputs, const Ids& assume,
                                   const Ids& require) const {
    const rules::ScalarProgram program = program_of(outputs, assume, require);
    return with_large_stack([&] { return to_source(terms_, program); });
  }

  std::pair<Ids, Ids> simplify(const Ids& outputs, const Ids& assume, const Ids& require) {
    const rules::ScalarProgram program = program_of(outputs, assume, require);
    const rules::ScalarProgram result =
        engine_.worker.compute([&] { return core().simplify(terms_, program).program; });
    return {result.outputs, api::requirements(terms_, result)};
  }

  auto prove(const Ids& claims, const Ids& assume) {
    const rules::ScalarProgram program = program_of(claims, assume, {});
    const rules::Decision decision =
        engine_.worker.compute([&] { return core().prove(terms_, program); });
    return python::to_python(api::to_public(decision, terms_, roots_of(program)));
  }

  rules::Context context() {
    return engine_.worker.compute([&] { return core().context(terms_); });
  }

  [[nodiscard]] TermId check(TermId id) const {
    if (id >= terms_.count()) throw nb::index_error("no such term");
    return id;
  }

 private:
  std::span<const TermId> check(std::span<const TermId> ids) const {
    for (const TermId id : ids) static_cast<void>(check(id));
    return ids;
  }

  TermId read(const std::string& text, const std::string& name) {
    rules::Parser parser(api::decode({name, text}));
    const rules::Expr expr = parser.expression();
    if (!parser.at_end()) parser.expect_newline();
    if (!parser.at_end()) parser.fail_expected("the end of the expression");
    return builder(parser.source()).read(expr, [&](const rules::Expr& word) {
      if (const auto known = terms_.find_variable(word.text)) return *known;
      std::vector<std::string_view> names;
      for (const rules::Variable& other : terms_.variables()) names.emplace_back(other.name);
      parser.fail(word.offset, "unknown name `" + std::string(word.text) + '`' +
                                   rules::suggestion(word.text, names));
    });
  }

  [[nodiscard]] rules::Simplifier& core() const {
    return api::Access::of(engine_.simplifier).simplifier;
  }

  rules::TermBuilder builder(std::shared_ptr<const rules::Source> text) {
    return {terms_, *api::Access::of(engine_.rules).set, std::move(text)};
  }

  [[nodiscard]] rules::ScalarProgram program_of(const Ids& outputs, const Ids& assume,
                                                const Ids& require) const {
    rules::ScalarProgram program{.checks = {}, .outputs = outputs};
    check(outputs);
    const auto add = [&](Check::Kind kind, const Ids& conditions) {
      for (const TermId id : conditions) {
        if (!is_bool(id)) throw nb::type_error("expected a condition, not a number");
        program.checks.push_back({kind, id});
      }
    };
    add(Check::Kind::Assume, assume);
    add(Check::Kind::Require, require);
    return program;
  }

  Engine& engine_;
  rules::Terms terms_;
};

/// A context for the terms of a graph. Its questions are short, so they keep the GIL.
class GraphContext {
 public:
  explicit GraphContext(Graph& graph) : graph_(graph), core_(graph.context()) {}

  void push() { core_.push(); }
  void pop() {
    if (core_.depth() == 0) throw nb::value_error("no scope is open");
    core_.pop();
  }
  bool learn(TermId condition) { return ask(&rules::Context::learn, condition); }
  bool holds(TermId claim) { return ask(&rules::Context::decide, claim) == rules::Verdict::Holds; }
  TermId rewrite(TermId term) { return ask(&rules::Context::rewrite, term); }
  nb::tuple range(TermId term) { return to_python(ask(&rules::Context::range, term)); }

 private:
  template <class Answer>
  Answer ask(Answer (rules::Context::*question)(TermId), TermId term) {
    return with_large_stack([&, id = graph_.check(term)] { return (core_.*question)(id); });
  }

  Graph& graph_;
  rules::Context core_;
};

}  // namespace

rules::Op find_operator(std::string_view symbol) {
  for (auto index = static_cast<std::size_t>(rules::Op::Neg); index < kOperators; ++index) {
    if (rules::symbol(static_cast<rules::Op>(index)) == symbol)
      return static_cast<rules::Op>(index);
  }
  throw nb::value_error("unknown operator");
}

nb::tuple node_tuple(rules::Op op, std::int64_t value, const std::array<TermId, 3>& operands,
                     std::string_view name, Sort sort) {
  const auto [a, b, c] = operands;
  const std::string_view kind = rules::symbol(op);
  if (op == rules::Op::Int) return nb::make_tuple(kind, value);
  if (op == rules::Op::Bool) return nb::make_tuple(kind, value != 0);
  if (op == rules::Op::Var && value > 0)
    return nb::make_tuple(kind, name, rules::name(sort), value);
  if (op == rules::Op::Var) return nb::make_tuple(kind, name, rules::name(sort));
  if (arity(op) == 1) return nb::make_tuple(kind, a);
  return arity(op) == 2 ? nb::make_tuple(kind, a, b) : nb::make_tuple(kind, a, b, c);
}

void bind_graph(nb::module_& module) {
  using nb::literals::operator""_a;
  module.attr("max_line_operators") = rules::kMaxNesting;
  nb::class_<Graph>(module, "Graph")
      .def(nb::init<Engine&>(), nb::keep_alive<1, 2>())
      .def("integer", &Graph::integer)
      .def("boolean", &Graph::boolean)
      .def("variable", &Graph::variable, "name"_a, "sort"_a, "parameters"_a = 0)
      .def("apply", &Graph::apply, "op"_a, "a"_a, "b"_a = kNoTerm, "c"_a = kNoTerm)
      .def("fold", &Graph::fold)
      .def("call", &Graph::call)
      .def("parse", &Graph::parse)
      .def("add_outputs", &Graph::add_outputs)
      .def("add_condition", &Graph::add_condition)
      .def("node", &Graph::node)
      .def("nodes", &Graph::nodes)
      .def("value", &Graph::value)
      .def("is_bool", &Graph::is_bool)
      .def("may_fail", &Graph::may_fail)
      .def("size", &Graph::size)
      .def("line", &Graph::line, "term"_a, "operators"_a = 200)
      .def("source", &Graph::source, "outputs"_a, "assume"_a = Ids(), "require"_a = Ids())
      .def("simplify", &Graph::simplify, "outputs"_a, "assume"_a = Ids(), "require"_a = Ids())
      .def("prove", &Graph::prove, "claims"_a, "assume"_a = Ids());
  nb::class_<GraphContext>(module, "GraphContext")
      .def(nb::init<Graph&>(), nb::keep_alive<1, 2>())
      .def("push", &GraphContext::push)
      .def("pop", &GraphContext::pop)
      .def("learn", &GraphContext::learn)
      .def("holds", &GraphContext::holds)
      .def("rewrite", &GraphContext::rewrite)
      .def("range", &GraphContext::range);
}

}  // namespace shapesat::python

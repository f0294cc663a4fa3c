// The module's entry, errors, and the façade for source text.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <exception>

#include "frontend/api/expr_terms.h"
#include "frontend/python/binding/engine.h"

namespace shapesat::python {
namespace {

nb::object lenient_text(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

void raise_in_python(const Error& error) {
  const nb::object type = nb::module_::import_("shapesat._error").attr("Error");
  const nb::object raised = type(lenient_text(error.what()));
  raised.attr("message") = lenient_text(error.message());
  if (error.place().line != 0) {
    raised.attr("file") = lenient_text(error.place().file);
    raised.attr("line") = error.place().line;
    raised.attr("column") = error.place().column;
  }
  PyErr_SetObject(type.ptr(), raised.ptr());
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise_in_python(error);
  } catch (const rules::Error& error) {
    raise_in_python(api::to_public(error));
  }
}

void bind_rules(nb::module_& module) {
  nb::class_<Rules>(module, "Rules")
      .def_static("standard", [] { return with_large_stack(Rules::standard); })
      .def_static("standard_definitions",
                  [] { return with_large_stack(Rules::standard_definitions); })
      .def("with_file", [](const Rules& rules, const nb::bytes& path, bool is_trusted) {
        const std::string name(path.c_str(), path.size());
        Worker worker;
        return worker.compute([&] {
          return rules.with(read_source(name), is_trusted ? Trust::Trusted : Trust::Proved,
                            worker.interrupt());
        });
      });
}

Program parse(Engine& engine, const std::string& text, const std::vector<std::string>& assume,
              Syntax syntax) {
  std::vector<Source> assumptions;
  assumptions.reserve(assume.size());
  for (const std::string& condition : assume) assumptions.push_back({"<assume>", condition});
  return engine.worker.compute(
      [&] { return engine.simplifier.parse({"<text>", text, syntax}, assumptions); });
}

Result simplify(Engine& engine, const Program& program, bool explain) {
  return engine.worker.compute([&] {
    Options options = engine.options;
    options.explain = explain;
    engine.simplifier.set_options(options);
    return engine.simplifier.simplify(program);
  });
}

/// The inputs that can be given by position.
std::vector<std::string> parameters(const Program& program) {
  std::vector<std::string> names;
  for (const frontend::Input& input : api::Access::of(program).program.inputs) {
    if (input.origin != frontend::Input::Origin::Implied) names.push_back(input.name);
  }
  return names;
}

std::vector<Expr> outputs(const Program& program) {
  const frontend::Program& whole = api::Access::of(program).program;
  const rules::ScalarProgram scalars = scalar_program(whole);
  rules::Terms terms = whole.terms;
  const std::vector<rules::TermId> required = api::requirements(terms, scalars);
  return api::to_exprs(terms, scalars.outputs, required);
}

void bind_engine(nb::module_& module) {
  nb::enum_<Effort>(module, "Effort")
      .value("none", Effort::None)
      .value("fast", Effort::Fast)
      .value("default", Effort::Default)
      .value("max", Effort::Max);
  nb::enum_<Cost>(module, "Cost").value("size", Cost::Size).value("gpu", Cost::Gpu);
  nb::enum_<Syntax>(module, "Syntax").value("text", Syntax::Python).value("c", Syntax::C);
  nb::class_<Program>(module, "Program")
      .def("text",
           [](const Program& program, Syntax syntax) {
             return with_large_stack(
                 [&] { return program.text(syntax == Syntax::C ? Format::C : Format::Text); });
           })
      .def("outputs", outputs)
      .def("parameters", parameters)
      .def("warnings", &Program::warnings);
  nb::class_<Claim>(module, "Claim")
      .def(nb::init<std::vector<std::string>, std::optional<int>>(), nb::arg(), nb::arg().none());
  nb::class_<Engine>(module, "Engine")
      .def(nb::init<Rules, Effort, std::optional<double>, Cost>(), nb::arg("rules"),
           nb::arg("effort") = Effort::Default, nb::arg("timeout") = nb::none(),
           nb::arg("cost") = Cost::Size)
      .def("parse", parse)
      .def("simplify",
           [](Engine& engine, const Program& program) {
             return simplify(engine, program, false).program();
           })
      .def("explain",
           [](Engine& engine, const Program& program) {
             const Result result = simplify(engine, program, true);
             return with_large_stack([&] { return result.explanation(); });
           })
      .def("prove",
           [](Engine& engine, const Program& program, const Claim& claim) {
             return to_python(
                 engine.worker.compute([&] { return engine.simplifier.prove(program, claim); }));
           })
      .def(
          "suggest",
          [](Engine& engine, const Program& program, const Claim& claim) {
            return engine.worker.compute([&] { return engine.simplifier.suggest(program, claim); });
          })
      .def("bounds_over",
           [](Engine& engine, const Program& program, const std::vector<std::string>& over) {
             std::vector<std::pair<std::optional<Expr>, std::optional<Expr>>> ends;
             for (const auto& [low, high] :
                  engine.worker.compute([&] { return engine.simplifier.bounds(program, over); })) {
               ends.emplace_back(low, high);
             }
             return ends;
           })
      .def("bounds", [](Engine& engine, const Program& program) {
        std::vector<std::pair<std::optional<std::int64_t>, std::optional<std::int64_t>>> ranges;
        for (const auto& [low, high] :
             engine.worker.compute([&] { return engine.simplifier.bounds(program); })) {
          ranges.emplace_back(low, high);
        }
        return ranges;
      });
}

}  // namespace

Options options_of(Effort effort, std::optional<double> timeout, Cost cost, const Worker& worker) {
  Options options{.effort = effort, .interrupt = worker.interrupt(), .cost = cost};
  if (timeout) options.timeout = std::chrono::duration<double>(*timeout);
  return options;
}

Engine::Engine(Rules rule_files, Effort effort, std::optional<double> timeout, Cost cost)
    : rules(std::move(rule_files)),
      options(options_of(effort, timeout, cost, worker)),
      simplifier(options, rules) {}

std::optional<bool> to_python(Verdict verdict) {
  if (verdict == Verdict::Unknown) return std::nullopt;
  return verdict == Verdict::True;
}

}  // namespace shapesat::python

NB_MODULE(_core, module) {
  namespace python = shapesat::python;
  // Cached engines live until the interpreter ends.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::translate_error);
  module.attr("version") = shapesat::version();
  python::bind_rules(module);
  python::bind_engine(module);
  python::bind_expr(module);
  python::bind_context(module);
  python::bind_graph(module);
  python::bind_executable(module);
}

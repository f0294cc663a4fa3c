// The module's entry, errors, Ctrl-C, and the façade for source text.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <csignal>
#include <exception>

#include "frontend/api/access.h"
#include "frontend/python/binding/engine.h"

namespace shapesat::python {
namespace {

/// While it lives, Ctrl-C sets a flag and then goes on to Python's own handler. As in Python, only
/// the main thread is interrupted, so at most one of these is active.
class InterruptScope {
 public:
  explicit InterruptScope(std::atomic<bool>& flag) {
    if (gettid() != getpid() || sigaction(SIGINT, nullptr, &previous_) != 0) return;
    const auto handler = previous_.sa_handler;
    if ((previous_.sa_flags & SA_SIGINFO) != 0 || handler == SIG_DFL || handler == SIG_IGN) return;
    flag_ = &flag;
    struct sigaction action = previous_;
    action.sa_handler = on_interrupt;
    is_active_ = sigaction(SIGINT, &action, nullptr) == 0;
  }
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope() {
    if (!is_active_) return;
    sigaction(SIGINT, &previous_, nullptr);
    flag_ = nullptr;
  }

 private:
  static void on_interrupt(int signal) {
    previous_.sa_handler(signal);
    if (std::atomic<bool>* flag = flag_) *flag = true;
  }

  static inline struct sigaction previous_{};
  static inline std::atomic<std::atomic<bool>*> flag_ = nullptr;
  bool is_active_ = false;
};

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

Options with_interrupt(Options options, const Worker& worker) {
  options.interrupt = worker.interrupt();
  return options;
}

void bind_rules(nb::module_& module) {
  nb::class_<Rules>(module, "Rules")
      .def_static("standard", &Rules::standard)
      .def_static("standard_definitions", &Rules::standard_definitions)
      .def("with_file", [](const Rules& rules, const nb::bytes& path, bool is_trusted) {
        const std::string name(path.c_str(), path.size());
        Worker worker;
        return worker.compute([&] {
          return rules.with(read_source(name), is_trusted ? Trust::Trusted : Trust::Proved,
                            worker.interrupt());
        });
      });
}

void construct_engine(Engine* engine, const Rules& rules, Effort effort,
                      std::optional<double> timeout) {
  Options options{.effort = effort};
  if (timeout) options.timeout = std::chrono::duration<double>(*timeout);
  new (engine) Engine(rules, options);
}

Program parse(Engine& engine, const std::string& text, const std::vector<std::string>& assume) {
  std::vector<Source> assumptions;
  assumptions.reserve(assume.size());
  for (const std::string& condition : assume) assumptions.push_back({"<assume>", condition});
  return engine.worker.compute(
      [&] { return engine.simplifier.parse({"<text>", text}, assumptions); });
}

Result simplify(Engine& engine, const Program& program, bool explain) {
  return engine.worker.compute([&] {
    Options options = engine.options;
    options.explain = explain;
    engine.simplifier.set_options(options);
    return engine.simplifier.simplify(program);
  });
}

void bind_engine(nb::module_& module) {
  nb::enum_<Effort>(module, "Effort")
      .value("none", Effort::None)
      .value("fast", Effort::Fast)
      .value("default", Effort::Default)
      .value("max", Effort::Max);
  nb::class_<Program>(module, "Program")
      .def("text", [](const Program& program) { return program.text(); })
      .def("warnings", &Program::warnings);
  nb::class_<Engine>(module, "Engine")
      .def("__init__", construct_engine, nb::arg("rules"), nb::arg("effort") = Effort::Default,
           nb::arg("timeout") = nb::none())
      .def("parse", parse)
      .def("simplify",
           [](Engine& engine, const Program& program) {
             return simplify(engine, program, false).program();
           })
      .def("explain",
           [](Engine& engine, const Program& program) {
             return simplify(engine, program, true).explanation();
           })
      .def("prove",
           [](Engine& engine, const Program& program) {
             Proof proof = engine.worker.compute([&] { return engine.simplifier.prove(program); });
             return std::pair(to_python(proof.verdict), std::move(proof.counterexample));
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

void Worker::run(const std::function<void()>& work) {
  while (true) {
    std::exception_ptr failure;
    bool was_interrupted = false;
    {
      const nb::gil_scoped_release released;
      const std::scoped_lock turn(mutex_);
      try {
        const InterruptScope scope(interrupted_);
        work();
      } catch (...) {
        failure = std::current_exception();
      }
      was_interrupted = interrupted_.exchange(false);
    }
    if (!was_interrupted) {
      if (failure) std::rethrow_exception(failure);
      return;
    }
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

Engine::Engine(Rules rule_files, const Options& wanted)
    : rules(std::move(rule_files)),
      options(with_interrupt(wanted, worker)),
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
  python::bind_graph(module);
  python::bind_executable(module);
}

// The part of `shapesat.Context` that a compiler calls too often for a frame of Python.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <functional>
#include <memory>
#include <stdexcept>
#include <thread>

#include "frontend/python/binding/engine.h"

namespace shapesat::python {
namespace {

/// A context that refuses a call which could see another thread's facts, or meet its work. The GIL
/// guards the members.
class GuardedContext {
 public:
  GuardedContext(const Rules& rules, Effort effort, std::optional<double> timeout, Cost cost)
      : context_(options_of(effort, timeout, cost, worker_), rules) {}

  /// For a short call, which keeps the GIL.
  template <class Work>
  auto ask(const Work& work) {
    check_turn();
    return with_large_stack([&] { return work(context_); });
  }

  /// For a long one, which lets other threads run and Ctrl-C stop it.
  template <class Work>
  auto search(const Work& work) {
    check_turn();
    is_searching_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> reset(&is_searching_,
                                                       [](bool* flag) { *flag = false; });
    return worker_.compute([&] { return work(context_); });
  }

  /// Gives a key for `leave`.
  std::uint64_t enter(std::span<const Expr> conditions) {
    scopes_.push_back(
        {++last_key_, ask([&](Context& context) { return context.scope(conditions); })});
    owner_ = std::this_thread::get_id();
    return last_key_;
  }

  /// Does nothing if an outer scope has closed this one.
  void leave(std::uint64_t key) {
    const auto is_own = [&](const OpenScope& scope) { return scope.key == key; };
    const auto own = std::find_if(scopes_.rbegin(), scopes_.rend(), is_own);
    if (own == scopes_.rend()) return;
    const auto inner = own - scopes_.rbegin();
    for (auto count = inner; count >= 0; --count) scopes_.pop_back();
    if (inner > 0) {
      throw std::runtime_error(
          "a scope was left before the scopes inside it, which are now closed too");
    }
  }

  void check_idle() const {
    if (is_searching_) {
      throw std::runtime_error(
          "another thread is using this context, or was when the process forked; give each its "
          "own");
    }
  }

 private:
  struct OpenScope {
    std::uint64_t key;
    Context::Scope guard;
  };

  void check_turn() const {
    check_idle();
    if (!scopes_.empty() && owner_ != std::this_thread::get_id()) {
      throw std::runtime_error(
          "another thread has a scope open in this context; give each its own");
    }
  }

  Worker worker_;
  Context context_;
  std::vector<OpenScope> scopes_;
  std::uint64_t last_key_ = 0;
  std::thread::id owner_;
  bool is_searching_ = false;
};

/// What `Context.scope` gives. Its facts are in force only between `enter` and `leave`.
class Scope {
 public:
  Scope(nb::pointer_and_handle<GuardedContext> context, std::span<PyObject* const> conditions)
      : context_(context.p), owner_(nb::borrow(context.h)) {
    for (PyObject* condition : conditions) conditions_.push_back(as_condition(condition));
  }

  void enter() {
    if (key_ != 0) throw std::runtime_error("this scope is open already");
    key_ = context_->enter({conditions_.data(), conditions_.size()});
  }

  void leave() {
    context_->check_idle();
    context_->leave(std::exchange(key_, 0));
  }

 private:
  GuardedContext* context_;
  nb::object owner_;
  boost::container::small_vector<Expr, 2> conditions_;
  /// 0 unless it is open.
  std::uint64_t key_ = 0;
};

}  // namespace

void bind_context(nb::module_& module) {
  using Self = nb::pointer_and_handle<GuardedContext>;
  const auto any = nb::arg().none();
  nb::class_<Scope>(module, "Scope")
      .def("__enter__", &Scope::enter)
      .def(
          "__exit__", [](Scope& scope, nb::handle, nb::handle, nb::handle) { scope.leave(); }, any,
          any, any);
  nb::class_<GuardedContext>(module, "Context")
      .def(nb::init<const Rules&, Effort, std::optional<double>, Cost>(), nb::arg(), nb::arg(), any,
           nb::arg())
      .def(
          "scope",
          [](Self self, const nb::args& conditions) {
            return Scope(self, {PySequence_Fast_ITEMS(conditions.ptr()), conditions.size()});
          },
          "A context manager, in which `conditions` and what is assumed there are facts.")
      .def(
          "assume",
          [](GuardedContext& self, nb::handle condition) {
            self.ask([fact = as_condition(condition)](Context& context) {
              context.assume(fact);
              return true;
            });
          },
          nb::arg("condition").none(),
          "Takes `condition` as a fact, until the innermost open scope ends.")
      .def(
          "holds",
          [](GuardedContext& self, nb::handle claim) {
            return self.ask(
                [expr = as_condition(claim)](Context& context) { return context.holds(expr); });
          },
          nb::arg("claim").none(),
          "Whether the cheap provers show that `claim` is defined and true. Never calls Z3.")
      .def(
          "is_consistent",
          [](GuardedContext& self) { return self.ask(std::mem_fn(&Context::is_consistent)); },
          "False if the facts were found to contradict each other. Every claim then holds.")
      .def(
          "_prove",
          [](GuardedContext& self, nb::handle claim) {
            return to_python(self.search(
                [expr = as_condition(claim)](Context& context) { return context.prove(expr); }));
          },
          any)
      .def(
          "_suggest",
          [](GuardedContext& self, nb::handle claim) {
            return self.search(
                [expr = as_condition(claim)](Context& context) { return context.suggest(expr); });
          },
          any)
      .def(
          "_fits",
          [](GuardedContext& self, nb::handle value, int bits) {
            return to_python(self.search(
                [&, expr = as_expr(value)](Context& context) { return context.fits(expr, bits); }));
          },
          any, nb::arg())
      .def("_injective",
           [](GuardedContext& self, nb::handle values, nb::handle over) {
             return to_python(self.search(
                 [exprs = as_exprs(values), variables = as_exprs(over)](Context& context) {
                   return context.injective(exprs, variables);
                 }));
           })
      .def(
          "_bounds_over",
          [](GuardedContext& self, nb::handle value, nb::handle over) {
            const auto [low, high] =
                self.search([expr = as_expr(value), variables = as_exprs(over)](Context& context) {
                  return context.bounds(expr, variables);
                });
            return std::pair(low, high);
          },
          any, nb::arg())
      .def("_simplify",
           [](GuardedContext& self, nb::handle values) {
             return self.search(
                 [exprs = as_exprs(values)](Context& context) { return context.simplify(exprs); });
           })
      .def(
          "_bounds",
          [](GuardedContext& self, nb::handle value) {
            const auto [low, high] = self.search(
                [expr = as_expr(value)](Context& context) { return context.bounds(expr); });
            return std::pair(low, high);
          },
          any);
}

}  // namespace shapesat::python

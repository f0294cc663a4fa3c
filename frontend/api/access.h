// What lies behind the façade's handles, for the façade itself and the program built with it.
#pragma once

#include <chrono>
#include <memory>
#include <utility>
#include <vector>

#include "backend/tensor.h"
#include "egraph/budget.h"
#include "frontend/read/read.h"
#include "frontend/tensor/program.h"
#include "rules/context/simplifier.h"
#include "shapesat/shapesat.h"

namespace shapesat {

struct Rules::State {
  std::shared_ptr<const rules::RuleSet> set;
};

struct Program::State {
  frontend::Program program;
  /// How it was read.
  frontend::ReadOptions options;
};

struct Result::State {
  Program program;
  std::shared_ptr<const rules::RuleSet> set;
  /// What the simplifier took and gave. Their terms are those of `program`.
  rules::ScalarProgram input;
  rules::Simplified simplified;
  std::chrono::duration<double> time;
  /// Those that it was made with.
  Options options;
};

struct Simplifier::State {
  std::shared_ptr<const rules::RuleSet> set;
  rules::Simplifier simplifier;
  Options options;
};

namespace api {

struct Access {
  template <class Handle>
  [[nodiscard]] static auto& of(const Handle& handle) {
    return *handle.state_;
  }

  /// A handle that shares a new state, made of `fields`.
  template <class Handle, class... Fields>
  [[nodiscard]] static Handle make(Fields&&... fields) {
    using State = typename Handle::State;
    return Handle(std::make_shared<const State>(State{std::forward<Fields>(fields)...}));
  }

  /// Likewise, with a state that `fill` sets up in place.
  template <class Handle, class Fill>
  [[nodiscard]] static Handle build(const Fill& fill) {
    auto state = std::make_shared<typename Handle::State>();
    fill(*state);
    return Handle(std::move(state));
  }
};

[[nodiscard]] Error to_public(const rules::Error& error);
[[nodiscard]] Bounds to_public(const rules::Interval& range);
[[nodiscard]] Tensor to_public(const backend::Tensor& tensor);
[[nodiscard]] backend::Tensor to_internal(const Tensor& tensor);
[[nodiscard]] std::shared_ptr<const rules::Source> decode(const Source& source);

/// Calls `work`, and turns the layers' errors into the façade's.
template <class Work>
auto guarded(const Work& work) {
  try {
    return work();
  } catch (const rules::Error& error) {
    throw to_public(error);
  }
}

/// Outputs have no place in the shape graph, so an error about one gets that of the `return`.
template <class Work>
auto at_return(const frontend::Program& program, const Work& work) {
  try {
    return work();
  } catch (const rules::Error& error) {
    if (error.place().source) throw;
    throw rules::Error(program.returns_at, error.message());
  }
}

template <class Work>
auto blaming_return(const Program& program, const Work& work) {
  return guarded([&] { return at_return(Access::of(program).program, work); });
}

[[nodiscard]] rules::Error no_outputs(const frontend::Program& program);

/// `Simplifier::parse`, with all the reader's options.
[[nodiscard]] Program parse(Simplifier& simplifier, const Source& source,
                            frontend::ReadOptions options);

/// `verdict` and, with `Fails`, the values of the variables that `roots` reach.
[[nodiscard]] Proof to_public(const rules::Decision& decision, const rules::Terms& terms,
                              std::span<const rules::TermId> roots);

/// No limit on work: only the backstops of `options`.
[[nodiscard]] egraph::Budget backstops(const Options& options);

}  // namespace api
}  // namespace shapesat

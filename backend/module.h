// A whole program for the backend: the host's steps, with kernels among them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "backend/kernel.h"
#include "rules/term/diagnostic.h"

namespace shapesat::backend {

/// An index into `Module::failures`. 0 means that nothing failed.
using FailureId = std::uint32_t;
inline constexpr FailureId kOverflow = 1;
/// A kernel reports the first point that failed as `point << kFailureBits | failure`.
inline constexpr unsigned kFailureBits = 20;

struct Failure {
  std::string message;
  rules::Place place{};
};

struct Step;
using Block = std::vector<Step>;

/// Stops the run if `condition` is false or divides by zero. Later steps rely on it.
struct Require {
  TermId condition = kNoTerm;
  FailureId failure = 0;
};

/// Sets variables and makes buffers share others' memory, all at once.
struct Assign {
  std::vector<std::pair<TermId, TermId>> variables{};
  std::vector<std::pair<BufferId, BufferId>> buffers{};
};

struct Allocate {
  BufferId buffer = 0;
  std::vector<TermId> shape;
};

struct Upload {
  BufferId buffer = 0;
  Tensor constant;
};

/// Waits for the one element of an `i64` buffer. Only control flow that depends on data needs it.
struct Read {
  TermId variable = kNoTerm;
  BufferId buffer = 0;
};

/// `result[b] = left[b] @ right[b]` for each `b < batch`, all of one dtype.
struct Product {
  struct Operand {
    BufferId buffer = 0;
    /// Whether each matrix is stored column by column.
    bool transposed = false;
    /// If not, one matrix serves the whole batch.
    bool batched = true;
  };

  Operand left;
  Operand right;
  BufferId result = 0;
  TermId batch = kNoTerm;
  TermId rows = kNoTerm;
  TermId columns = kNoTerm;
  TermId depth = kNoTerm;
};

struct Branch {
  TermId condition = kNoTerm;
  Block then;
  Block otherwise;
};

struct While {
  TermId condition = kNoTerm;
  Block body;
};

/// Only planning makes this step.
struct Release {
  BufferId buffer = 0;
};

struct Argument {
  enum class Kind : std::uint8_t {
    /// The address of buffer `id`, which the kernel loads from or stores to.
    Source,
    Destination,
    /// Where the kernel reports a failure.
    Status,
    /// Term `id`, which must fit int64.
    Integer,
    /// Term `id`, as part of the index arithmetic. `Launch::reach` covers it wherever it matters.
    Index,
    /// Term `id`, which is positive, with the multipliers that divide by it.
    Divisor,
  };

  Kind kind = Kind::Source;
  std::uint32_t id = 0;

  friend bool operator==(const Argument&, const Argument&) = default;
};

/// What planning turns a `Kernel` into: a call of the generated function `kernel_<number>`.
struct Launch {
  std::size_t number = 0;
  std::vector<Argument> arguments{};
  /// At least 1: the thread blocks on a GPU, or the range that threads share on a CPU.
  TermId items = kNoTerm;
  /// Roughly how many elements it visits.
  TermId work = kNoTerm;
  /// No number in its index arithmetic is larger in magnitude. This picks the index width.
  TermId reach = kNoTerm;
};

struct Step : std::variant<Require, Assign, Allocate, Upload, Read, Kernel, Product, Branch, While,
                           Release, Launch> {
  using variant::variant;
};

template <class Visitor>
void visit_step(Visitor& visitor, const Step& step) {
  std::visit(visitor, static_cast<const Step::variant&>(step));
}

/// Calls `visit` on every step, nested ones included.
void for_each_step(const Block& block, const std::function<void(const Step&)>& visit);

/// A scalar program that a kernel evaluates at each of its points, exactly or not at all.
struct Formula {
  std::vector<TermId> parameters;
  /// That the dims among them are not negative, which all other terms rely on.
  std::vector<Require> signs;
  std::vector<Require> checks;
  std::vector<TermId> outputs;
};

/// Names reach generated code only in comments, and only their harmless characters.
struct Input {
  std::string name;
  BufferId buffer = 0;
  std::size_t rank = 0;
  /// Empty if it is dense. Those that are variables are set from the tensor that is given.
  std::vector<TermId> strides{};
};

/// A variable that the caller sets.
struct Parameter {
  std::string name;
  TermId variable = kNoTerm;
};

/// A buffer that the steps allocated for this output alone, or else one number from the host.
struct Output {
  std::optional<BufferId> buffer{};
  std::vector<TermId> shape{};
  TermId scalar = kNoTerm;
};

struct Module {
  Terms terms;
  std::vector<Parameter> parameters;
  std::vector<Input> inputs;
  /// The dtype of each buffer.
  std::vector<DType> buffers;
  Block steps;
  std::vector<Output> outputs;
  /// What the kernels `Call`. They share their parameters, and each gives some of the outputs.
  std::vector<Formula> formulas;
  std::vector<Failure> failures{{},
                                {"a size or index overflows int64"},
                                {std::string(failure_of(Op::Div))},
                                {std::string(failure_of(Op::ShiftLeft))}};

  BufferId add_buffer(DType dtype);
  FailureId add_failure(Failure failure);
};

}  // namespace shapesat::backend

// A program once it is read: checks and terms for its scalars, and typed nodes for its tensors.
//
// A run binds the variables of the inputs, makes `checks`, runs `body`, and gives `outputs`. Terms
// are pure, and are evaluated where they are used. A node's terms are defined, and its extents
// true, whenever its step is reached.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "backend/tensor.h"
#include "frontend/tensor/c_notation.h"
#include "frontend/tensor/type.h"
#include "rules/explain/derivation.h"
#include "rules/term/diagnostic.h"
#include "rules/term/scalar_program.h"
#include "rules/term/term.h"

namespace shapesat::frontend {

/// An index into `Program::nodes`.
using NodeId = std::uint32_t;
inline constexpr NodeId kNoNode = egraph::kNoId;

/// Each has one entry in the operator table. The comments name the fields of `Node` that it uses.
enum class TensorOp : std::uint8_t {
  /// These four have no step: an input, the target of a `Transfer`, the integer or bool `sizes[0]`,
  /// which is Python's or NumPy's, and the Python float `real`.
  Input,
  Joined,
  Scalar,
  Real,
  /// `constant`.
  Constant,
  /// `sizes` are start, stop and step; `dtype`.
  Arange,
  /// The operand, converted to `dtype` and broadcast to `sizes`.
  Full,
  /// Like `Full`, with the shape of a second operand, whose rank or dtype is unknown.
  FullLike,
  /// `subscripts`.
  Index,
  /// `sizes`, of which one may be negative.
  Reshape,
  /// `axes`; without them, all are reversed.
  Transpose,
  /// `sizes`.
  BroadcastTo,
  /// The operand itself, checked against `sizes`, where `kNoTerm` allows any extent.
  SpecifyShape,
  /// Drops every axis whose extent turns out to be 1, so its rank is unknown.
  Squeeze,
  /// Along `axes[0]`.
  Concatenate,
  Stack,
  /// `sizes` are the widths before and after each axis, or one pair for all. The second operand
  /// is the value to pad with.
  Pad,
  /// Axis `axes[i]` by `sizes[i]`; without `axes`, the flattened tensor by `sizes[0]`.
  Roll,
  /// `sizes`.
  Tile,
  /// The second operand indexes axis `axes[0]` of the first.
  Take,
  /// To `dtype`.
  Cast,
  // clang-format off
  Neg, Abs, Invert, Exp, Log, Sqrt, Tanh,
  Add, Sub, Mul, TrueDiv, FloorDiv, Mod, Pow, BitAnd, BitOr, BitXor, Maximum, Minimum,
  Lt, Le, Gt, Ge, Eq, Ne, Where,
  /// Over `axes`, or without them over all; `keepdims`.
  Sum, Mean, Max, Min,
  // clang-format on
  MatMul,
};

/// One item between square brackets, as it was written.
struct Subscript {
  enum class Kind : std::uint8_t { Slice, At, NewAxis, Ellipsis };

  Kind kind = Kind::Slice;
  /// `kNoTerm` where it is left out. `At` has only a start.
  TermId start = kNoTerm;
  TermId stop = kNoTerm;
  TermId step = kNoTerm;

  friend bool operator==(const Subscript&, const Subscript&) = default;
};

struct Node {
  TensorOp op = TensorOp::Input;
  std::vector<NodeId> operands{};
  std::vector<TermId> sizes{};
  /// A negative axis counts from the end.
  std::optional<std::vector<std::int64_t>> axes{};
  std::vector<Subscript> subscripts{};
  std::optional<DType> dtype{};
  bool keepdims = false;
  /// It is Python's form of the operator. `Cast` is then `int(x)` or `float(x)`, and `Exp` to
  /// `Tanh` are those of `math`: all give a Python number. `Index` is `x[...]`, which fails on a
  /// number. `Take` is `x[:, i]`, which checks the indices even if it reads nothing.
  bool is_pythons = false;
  double real = 0;
  std::shared_ptr<const backend::Tensor> constant{};
  rules::Place place{};
  /// The first name that the program gave it, if any. Names may repeat.
  std::string name{};

  // The rest is inferred.
  TensorType type{};
  /// What the operands are converted to first, the condition of `Where` aside.
  DType computes_in = DType::F32;
  /// For `Index`, the first position read on each axis of the operand.
  std::vector<TermId> firsts{};
  /// It can fail in a way that no check states, so it runs even if nothing uses it.
  bool may_fail = false;
};

/// The shape of a node whose rank is known.
[[nodiscard]] const Extents& shape_of(const Node& node);

/// The node's `axes`, counted from the front of `rank`. Without any: all, in order.
[[nodiscard]] std::vector<std::size_t> axes_of(const Node& node, std::size_t rank);

/// The axis of a node that has one.
[[nodiscard]] inline std::int64_t axis_of(const Node& node) {
  return node.axes ? node.axes->front() : 0;
}

/// A variable that is set from a tensor whenever that tensor gets a value.
struct Probe {
  enum class Kind : std::uint8_t {
    /// Of axis `argument`, which may be negative. It is 0 if there is no such axis.
    Extent,
    Rank,
    Size,
    /// Whether its dtype is `DType(argument)`.
    HasDType,
    /// Whether it is on GPU `argument`, or with -1 on any.
    OnGpu,
    /// Its one element, an integer or a bool. This alone reads the tensor's data.
    Item,
  };

  TermId variable = kNoTerm;
  NodeId node = kNoNode;
  Kind kind = Kind::Extent;
  std::int64_t argument = 0;
  /// An equal term, where folding was turned off.
  TermId known = kNoTerm;
  /// Whether that was for this use, by `optimize=False`.
  bool opted_out = false;
};

/// A scalar or a tensor.
struct Slot {
  TermId scalar = kNoTerm;
  NodeId tensor = kNoNode;

  friend bool operator==(const Slot&, const Slot&) = default;
};

/// Sets a variable or a `Joined` node. The transfers of one step happen at once.
struct Transfer {
  Slot target;
  /// After a branch's `when_true`, or before a loop.
  Slot first;
  /// After a branch's `when_false`, or after each pass of a loop.
  Slot second;
};

struct Step;
using Block = std::vector<Step>;

struct Branch {
  TermId condition = kNoTerm;
  Block when_true;
  Block when_false;
  std::vector<Transfer> transfers{};
};

/// `for counter in range(start, stop, step)`, or without a counter `while condition`. After it,
/// the targets of its transfers keep their last values.
struct Loop {
  TermId counter = kNoTerm;
  TermId start = kNoTerm;
  TermId stop = kNoTerm;
  TermId step = kNoTerm;
  TermId condition = kNoTerm;
  Block body;
  std::vector<Transfer> transfers{};
  /// It is not proved to end, so it runs even if nothing uses it.
  bool may_not_end = false;
};

struct Step {
  /// A check is a step only if it depends on what the body computes.
  std::variant<NodeId, rules::Check, Branch, Loop> action;
  rules::Place place{};
};

struct Input {
  enum class Origin : std::uint8_t {
    Declared,
    /// A dim that a tensor's declaration names.
    Implied,
    Undeclared,
  };

  std::string name;
  Slot value;
  Origin origin = Origin::Declared;
  rules::Place place{};
  /// For a tensor of unknown rank, how many axes the program always needs.
  std::size_t least_rank = 0;
};

struct Output {
  Slot value;
  /// For what is neither scalar nor tensor, such as `f32`, how it is written. With a tensor, it
  /// is an attribute that could not be folded, such as `.dtype`.
  std::string text{};
};

struct Program {
  rules::Terms terms;
  std::vector<Input> inputs;
  /// The checks that depend on the inputs' types and scalars alone. Those of branches and loops
  /// are here too, under their conditions.
  std::vector<rules::Check> checks;
  /// Those that no step, transfer or input names are left over from reading, and never run.
  std::vector<Node> nodes;
  std::vector<Probe> probes;
  Block body;
  std::vector<Output> outputs;

  std::shared_ptr<const rules::Source> source;
  /// Where it gives its outputs; unknown if it has no `return` and no last expression.
  rules::Place returns_at;
  /// Whether the source is one bare expression.
  bool is_expression = false;
  std::vector<rules::Error> warnings;
  /// The names that have a value at its end, sorted.
  std::vector<std::string> names;
  /// The time that reading spent on symbolic questions: none for scalar and static programs.
  std::chrono::nanoseconds reasoning{};
  /// Filled only for an explanation.
  rules::EarlyWork early_work{};
  CNotation c{};
};

/// The values of the inputs, by name. A scalar is a host tensor of rank 0, with an integer or bool
/// dtype.
using Arguments = std::map<std::string, backend::Tensor, std::less<>>;

/// Whether it computes no tensor and gives only scalars. It may still take tensors' shapes.
[[nodiscard]] bool is_scalar(const Program& program);

/// Whether an input is an unknown function.
[[nodiscard]] bool has_functions(const Program& program);

/// Its checks and outputs. Throws `rules::Error` unless `is_scalar`.
[[nodiscard]] rules::ScalarProgram scalar_program(const Program& program);

/// How `probe` is written, if its tensor is called `tensor`. The text needs no brackets.
[[nodiscard]] std::string to_string(const Probe& probe, std::string_view tensor);

/// Calls `visit` on each step, those of branches and loops after their own.
template <class Steps, class Visit>
void for_each_step(Steps& block, const Visit& visit) {
  for (auto& step : block) {
    visit(step);
    if (auto* branch = std::get_if<Branch>(&step.action)) {
      for_each_step(branch->when_true, visit);
      for_each_step(branch->when_false, visit);
    } else if (auto* loop = std::get_if<Loop>(&step.action)) {
      for_each_step(loop->body, visit);
    }
  }
}

/// Calls `visit` on each term that was written as an argument of `node`.
template <class AnyNode, class Visit>
void for_each_argument(AnyNode& node, const Visit& visit) {
  for (auto& size : node.sizes) {
    if (size != kNoTerm) visit(size);
  }
  for (auto& item : node.subscripts) {
    for (auto* bound : {&item.start, &item.stop, &item.step}) {
      if (*bound != kNoTerm) visit(*bound);
    }
  }
}

}  // namespace shapesat::frontend

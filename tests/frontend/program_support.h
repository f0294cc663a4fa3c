// Reading, running and comparing programs in tests, and making random ones.
#pragma once

#include <fmt/core.h>

#include <array>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "frontend/program/elements.h"
#include "frontend/program/interpreter.h"
#include "frontend/program/optimize.h"
#include "frontend/program/print.h"
#include "frontend/program/read.h"
#include "rules/evaluate.h"
#include "rules/load/loader.h"
#include "rules/text/source.h"

namespace shapesat::frontend::support {

inline rules::Simplifier& simplifier(rules::Effort effort = rules::Effort::Default) {
  static rules::Simplifier shared(std::make_shared<const rules::RuleSet>(
      rules::load_standard_rules(rules::Keep::Everything, SHAPESAT_SOURCE_DIR "/rules")));
  shared.set_options({.effort = effort});
  return shared;
}

inline Program read(const std::string& text, rules::Effort effort = rules::Effort::Default) {
  return read_program(rules::decode_source("test", text), simplifier(effort));
}

inline Program optimized(const std::string& text) {
  Program program = read(text);
  optimize(program, simplifier());
  return program;
}

/// Small values for the inputs, 0 and 1 among them. What a declaration leaves open is drawn too.
inline Arguments draw_arguments(const Program& program, std::mt19937& random) {
  const auto below = [&](unsigned end) { return static_cast<std::int64_t>(random() % end); };
  Arguments arguments;
  rules::Point point(program.terms.variables().size());
  for (const rules::Variable& variable : program.terms.variables()) {
    std::int64_t& value = point[static_cast<std::size_t>(program.terms[variable.term].value)];
    value = variable.sort == rules::Sort::Int ? below(11) - 5 : below(6);
    if (variable.sort == rules::Sort::Bool) value %= 2;
  }
  for (const Input& input : program.inputs) {
    const auto value_of = [&](TermId id) {
      return rules::evaluate(program.terms, id, point)->small;
    };
    if (input.value.scalar != kNoTerm) {
      arguments.emplace(input.name, backend::Tensor::integer(value_of(input.value.scalar)));
      continue;
    }
    const TensorType& type = program.nodes[input.value.tensor].type;
    backend::Shape shape(type.shape ? type.shape->size() : static_cast<std::size_t>(below(4)));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] =
          type.shape ? std::max<std::int64_t>(0, value_of((*type.shape)[axis])) : below(5);
    }
    const backend::Tensor tensor(type.element ? type.element->dtype : static_cast<DType>(below(7)),
                                 shape);
    for (std::size_t i = 0; i < tensor.size(); ++i) store(tensor, i, below(9) - 3);
    arguments.emplace(input.name, tensor);
  }
  return arguments;
}

inline std::string show(const backend::Tensor& tensor) {
  std::string text = backend::describe(tensor.dtype(), tensor.shape());
  for (std::size_t i = 0; i < tensor.size(); ++i) text += fmt::format(" {}", real_at(tensor, i));
  return text;
}

/// The outputs as text, or `fails`.
inline std::string outcome(const Program& program, Arguments arguments,
                           const Observer& observer = {}) {
  // A name that only a dead branch uses is no input once that branch is folded away.
  std::erase_if(arguments, [&](const auto& argument) {
    return std::ranges::count(program.inputs, argument.first, &Input::name) == 0;
  });
  try {
    std::string text;
    for (const backend::Tensor& output : interpret(program, arguments, observer))
      text += show(output) + "; ";
    return text;
  } catch (const rules::Error&) {
    return "fails";
  }
}

/// How the optimized program, or either's text when it is read again, differs from the program
/// with nothing folded. Empty if none does.
inline std::string find_difference(const std::string& text, std::mt19937& random, int runs) {
  const Program plain = read(text, rules::Effort::None);
  const Program better = optimized(text);
  const std::array<Program, 3> others{better, read(to_source(better)),
                                      read(to_source(plain), rules::Effort::None)};
  for (int run = 0; run < runs; ++run) {
    const Arguments arguments = draw_arguments(plain, random);
    const std::string expected = outcome(plain, arguments);
    for (const Program& other : others) {
      const std::string found = outcome(other, arguments);
      if (found == expected) continue;
      std::string inputs;
      for (const auto& [name, value] : arguments)
        inputs += fmt::format("{} = {}\n", name, show(value));
      return fmt::format("{}\nbecame\n{}\nwith\n{}it gives {}\ninstead of {}", text,
                         to_source(other), inputs, found, expected);
    }
  }
  return {};
}

/// Fills in patterns at random, and keeps each line that leaves the program readable.
class RandomProgram {
 public:
  explicit RandomProgram(std::mt19937& random) : random_(random) {}

  std::string make() {
    std::string text = pick({"x: f32[n, m]\ny: i32[m]\n", "x: i64[n, 2 * m, 3]\ny: f16[n, 1, 1]\n",
                             "x: f32[4, m]\ny: u8[n]\n", "x: f32[...]\ny: f32[n, m]\n",
                             "x: any[n, None]\ny: bool[m]\n"});
    text += "k: int\nj: dim\nv = x\nw = y\ns = j\n";
    for (unsigned lines = 1 + random_() % 4; lines > 0;) {
      const std::string longer = text + expand("L");
      if (!is_readable(longer)) continue;
      text = longer;
      --lines;
    }
    return text +
           pick({"return v, w, s", "return v", "return v.size, w.ndim, s", "return w, v.ndim"});
  }

 private:
  static bool is_readable(const std::string& text) {
    try {
      return read(text + "return v.ndim, w.ndim, s", rules::Effort::None).outputs.size() == 3;
    } catch (const rules::Error&) {
      return false;
    }
  }

  std::string pick(std::initializer_list<const char*> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  /// A Line, Update, Variable, Expression, Integer, Bound, step K, Axis or Condition.
  std::string pattern(char letter) {
    switch (letter) {
      case 'L':
        return pick({"U\n", "U\n", "U\n", "U\n", "require(C)\n", "if C:\n  U\n",
                     "if C:\n  U\nelse:\n  U\n  U\n", "if C:\n  t = E\nelif C:\n  t = E\nv = t\n",
                     "for i in range(I % 4):\n  U\n  U\n",
                     "for i in range(I, I, K):\n  if i > I:\n    v = V[i:]\n  s = s + len(v)\n",
                     "for i in range(j):\n  t = E\nw = t\n",
                     "c = 0\nwhile c < 3 and C:\n  U\n  c += 1\n"});
      case 'U':
        return pick({"v = E", "v = E", "w = E", "v, w = w, E", "s = I + I"});
      case 'V':
        return pick({"v", "v", "w", "x"});
      case 'E':
        return pick({"V[B:B]",
                     "V[B:B:K]",
                     "V[B:B][B:B:K]",
                     "V[::-1][B:B:K]",
                     "V[:, B:B][B:, :B]",
                     "V[..., B:B]",
                     "V[I]",
                     "V[B:B][I]",
                     "V[None, B:]",
                     "V.reshape(-1)",
                     "V.reshape(I, -1)",
                     "V.reshape(I, I)",
                     "V.reshape(V.shape)",
                     "V.transpose()",
                     "V.transpose(1, 0).transpose()",
                     "V + V",
                     "V * I",
                     "V * 0.5",
                     "V - V[B:B]",
                     "where(V > 0, V, I)",
                     "maximum(V, V)",
                     "matmul(V, V)",
                     "V.sum(axis=A)",
                     "V.max(axis=A, keepdims=1)",
                     "V.astype(f32)",
                     "concatenate([V, V[B:B]], axis=A)",
                     "stack([V, V], axis=A)",
                     "split(V, 2, axis=A)[1]",
                     "pad(V, (I, 1))",
                     "roll(V, I, axis=A)",
                     "roll(V, I)",
                     "flip(V, A)",
                     "tile(V, (I, 2))",
                     "take(V, arange(I), axis=A)",
                     "take(V, [0, -2], axis=A)",
                     "broadcast_to(V, (I, I))",
                     "expand_dims(V, A)",
                     "squeeze(V, A)",
                     "squeeze(V)",
                     "zeros_like(V)",
                     "ones((I, I))",
                     "arange(I, I, K)",
                     "specify_shape(V, (None, I))",
                     "(V[B:] if C else V)"});
      case 'I':
        return pick({"0", "1", "2", "3", "-1", "-2", "k", "j", "n", "m", "s", "-j", "len(V)",
                     "V.shape[-1]", "(n - 1)", "(m // 2)", "(n // k)"});
      case 'B':
        return pick({"", "", "1", "2", "-1", "-2", "I", "I"});
      case 'K':
        return pick({"1", "2", "-1", "-2", "k"});
      case 'A':
        return pick({"0", "0", "1", "-1"});
      default:
        return pick({"I < I", "I == I", "len(V) > 1", "V.ndim == 2", "V.dtype == f32",
                     "V.sum() > 2", "(k != 0 and n % k == 0)"});
    }
  }

  std::string expand(const std::string& text) {
    std::string result;
    for (const char c : text) {
      result += std::string_view("LUVEIBKAC").find(c) == std::string_view::npos
                    ? std::string(1, c)
                    : expand(pattern(c));
    }
    return result;
  }

  std::mt19937& random_;
};

}  // namespace shapesat::frontend::support

// Reading, running and comparing programs in tests.
#pragma once

#include <fmt/format.h>

#include <array>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "frontend/interpret/interpreter.h"
#include "frontend/passes/optimize.h"
#include "frontend/print/print.h"
#include "frontend/read/read.h"
#include "frontend/tensor/elements.h"
#include "rules/load/loader.h"
#include "rules/term/evaluate.h"
#include "rules/text/source.h"

namespace shapesat::frontend::support {

inline rules::Simplifier new_simplifier() {
  return rules::Simplifier(std::make_shared<const rules::RuleSet>(
      rules::load_standard_rules(rules::Keep::Everything, SHAPESAT_SOURCE_DIR "/rules/standard")));
}

inline rules::Simplifier& simplifier(rules::Effort effort = rules::Effort::Default) {
  static rules::Simplifier shared = new_simplifier();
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

}  // namespace shapesat::frontend::support

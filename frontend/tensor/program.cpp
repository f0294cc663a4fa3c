#include "frontend/tensor/program.h"

#include <fmt/format.h>

#include <algorithm>

namespace shapesat::frontend {

const Extents& shape_of(const Node& node) {
  if (!node.type.shape) throw rules::Error(node.place, "the rank of this tensor is not known");
  return *node.type.shape;
}

std::vector<std::size_t> axes_of(const Node& node, std::size_t rank) {
  std::vector<std::size_t> axes(node.axes ? node.axes->size() : rank);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t axis = node.axes ? (*node.axes)[i] : static_cast<std::int64_t>(i);
    axes[i] = static_cast<std::size_t>(axis) + (axis < 0 ? rank : 0);
  }
  return axes;
}

bool is_scalar(const Program& program) {
  return program.body.empty() && std::ranges::all_of(program.outputs, [](const Output& output) {
           return output.value.scalar != kNoTerm;
         });
}

bool has_functions(const Program& program) {
  return std::ranges::any_of(program.inputs, [&](const Input& input) {
    return input.value.scalar != kNoTerm && program.terms.is_function(input.value.scalar);
  });
}

rules::ScalarProgram scalar_program(const Program& program) {
  rules::ScalarProgram scalars{.checks = program.checks, .outputs = {}};
  for (const Output& output : program.outputs) {
    if (output.value.scalar == kNoTerm) {
      throw rules::Error(program.returns_at, "only integer and bool outputs will do here");
    }
    scalars.outputs.push_back(output.value.scalar);
  }
  if (!program.body.empty()) {
    throw rules::Error(program.body.front().place,
                       "only scalar arithmetic will do here, but this step has to run");
  }
  return scalars;
}

std::string to_string(const Probe& probe, std::string_view tensor) {
  const auto property = [&](std::string_view attribute, std::string_view function) {
    return probe.opted_out ? fmt::format("{}({}, optimize=False)", function, tensor)
                           : fmt::format("{}.{}", tensor, attribute);
  };
  switch (probe.kind) {
    case Probe::Kind::Extent:
      return fmt::format("{}[{}]", property("shape", "shape"), probe.argument);
    case Probe::Kind::Rank:
      return property("ndim", "rank");
    case Probe::Kind::Size:
      return property("size", "size");
    case Probe::Kind::HasDType:
      return fmt::format("({}.dtype == {})", tensor, name(static_cast<DType>(probe.argument)));
    case Probe::Kind::OnGpu:
      if (probe.argument < 0) return fmt::format("{}.is_cuda", tensor);
      return fmt::format("({}.device == \"cuda:{}\")", tensor, probe.argument);
    case Probe::Kind::Item:
      break;
  }
  return fmt::format("{}.item()", tensor);
}

}  // namespace shapesat::frontend

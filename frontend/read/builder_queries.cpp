// The builder's answers about a tensor: folded where its type knows, and variables elsewhere.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "frontend/limits.h"
#include "frontend/read/builder.h"
#include "frontend/tensor/families/indexing.h"
#include "frontend/tensor/operators.h"

namespace shapesat::frontend {
namespace {

using Kind = Probe::Kind;
using rules::Op;

bool is_ellipsis(const Subscript& item) { return item.kind == Subscript::Kind::Ellipsis; }

std::optional<bool> is_on_gpu(const Device& device, std::int64_t gpu) {
  if (device.kind == Device::Kind::Cpu) return false;
  if (device.kind == Device::Kind::Cuda && gpu < 0) return true;
  return device.index ? std::optional(*device.index == gpu) : std::nullopt;
}

}  // namespace

TermId Builder::variable_for(Probe probe) {
  const int manner = (probe.known != kNoTerm ? 1 : 0) + (probe.opted_out ? 1 : 0);
  const auto [entry, is_new] =
      probes_.try_emplace({probe.node, probe.kind, probe.argument, manner});
  if (!is_new) return entry->second;
  const Node& node = (*this)[probe.node];
  rules::Sort sort = probe.kind <= Kind::Size ? rules::Sort::Dim : rules::Sort::Bool;
  if (probe.kind == Kind::Item && node.type.element.value_or(Element{}).dtype != DType::Bool) {
    sort = rules::Sort::Int;
  }
  probe.variable = scope_.variable(to_string(probe, node.name.empty() ? "_" : node.name), sort,
                                   moments_[probe.node]);
  if (probe.known != kNoTerm) {
    unfolded_.resize(terms().variables().size(), kNoTerm);
    unfolded_[static_cast<std::size_t>(terms()[probe.variable].value)] =
        terms().import(terms(), probe.known, unfolded_);
  }
  program_.probes.push_back(probe);
  return entry->second = probe.variable;
}

Builder::OpenShape Builder::open_shape(NodeId id) const {
  const auto found = open_shapes_.find(id);
  return found == open_shapes_.end() ? OpenShape{id} : found->second;
}

/// With at least `count` extents known at one end.
Builder::OpenShape Builder::open_shape(NodeId id, std::size_t count, bool at_end) {
  OpenShape shape = open_shape(id);
  // The two ends may overlap, so what is known of one says nothing of the other.
  if (shape.at_end != at_end && (shape.skipped > 0 || !shape.known.empty())) shape = {id};
  shape.at_end = at_end;
  if (count > shape.known.size()) {
    require_rank(shape.source, shape.skipped + count - shape.known.size());
  }
  while (shape.known.size() < count) {
    const auto axis = static_cast<std::int64_t>(shape.skipped++);
    shape.known.insert(at_end ? shape.known.begin() : shape.known.end(),
                       variable_for({.node = shape.source, .argument = at_end ? -1 - axis : axis}));
  }
  return shape;
}

Input& Builder::input_of(NodeId id) {
  for (; inputs_indexed_ < program_.inputs.size(); ++inputs_indexed_) {
    input_positions_[program_.inputs[inputs_indexed_].value.tensor] = inputs_indexed_;
  }
  return program_.inputs[input_positions_.at(id)];
}

void Builder::require_rank(NodeId id, std::size_t least) {
  const Problem problem{"there is no such axis"};
  if (least > backend::kMaxRank) {
    refuse({fmt::format("there is no such axis, as a tensor is limited to {}", backend::kMaxRank)});
  }
  if ((*this)[id].op == TensorOp::Input && scope_.depth() == 1) {
    Input& input = input_of(id);
    input.least_rank = std::max(input.least_rank, least);
  } else {
    require(compare(property(id, Kind::Rank), Op::Ge, static_cast<std::int64_t>(least)), problem);
  }
}

std::optional<Builder::OpenShape> Builder::index_open_shape(Node& node) {
  const std::vector<Subscript>& items = node.subscripts;
  const bool at_front = std::ranges::none_of(items, is_ellipsis) || is_ellipsis(items.back());
  if (!at_front && !is_ellipsis(items.front())) {
    node.may_fail = true;
    return std::nullopt;
  }
  OpenShape shape = open_shape(node.operands[0], axes_indexed(items), !at_front);
  shape.known = index_shape(*this, shape.known, items);
  return shape;
}

/// For a node with an operand of unknown rank. What cannot be checked now is left to the run.
std::optional<Builder::OpenShape> Builder::infer_open_shape(Node& node) {
  if (node.op == TensorOp::Index) return index_open_shape(node);
  const TensorOperator& entry = operator_of(node.op);
  const NodeId first = node.operands[0];
  std::vector<NodeId> shaped = node.operands;
  std::erase_if(shaped, [&](NodeId id) { return (*this)[id].type.shape == Extents{}; });
  const bool keeps_shape = entry.pattern == Pattern::Elementwise ||
                           (node.op == TensorOp::FullLike && shaped[0] != first);
  if (keeps_shape && std::ranges::count(shaped, shaped[0]) == std::ssize(shaped)) {
    return open_shape(shaped[0]);
  }
  if (node.op == TensorOp::Reshape) {
    const Extents flat{property(first, Kind::Size)};
    node.type.shape = entry.shape(*this, node, {&flat, 1});
  } else if (node.op == TensorOp::SpecifyShape) {
    require(compare(property(first, Kind::Rank), Op::Eq, std::ssize(node.sizes)),
            {"the rank is not the one specified"});
    const Extents known = open_shape(first, node.sizes.size(), false).known;
    if (known.size() != node.sizes.size()) refuse({"the rank is not the one specified"});
    node.type.shape = entry.shape(*this, node, {&known, 1});
  } else if (entry.pattern == Pattern::Reduce && node.operands.size() == 1 && !node.axes) {
    node.may_fail |= node.op == TensorOp::Max || node.op == TensorOp::Min;
    if (!node.keepdims) node.type.shape.emplace();
  } else {
    node.may_fail = true;
    if (node.op == TensorOp::BroadcastTo || node.op == TensorOp::Full) {
      node.type.shape = broadcast_to_shape(*this, {}, node.sizes);
    }
  }
  return std::nullopt;
}

TermId Builder::extent(NodeId id, std::int64_t axis) {
  if (const std::optional<Extents>& shape = (*this)[id].type.shape) {
    return (*shape)[resolve_axis(*this, axis, shape->size())];
  }
  const auto depth = static_cast<std::size_t>(axis < 0 ? -1 - axis : axis);
  const Extents known = open_shape(id, depth + 1, axis < 0).known;
  return known[axis < 0 ? known.size() - 1 - depth : depth];
}

TermId Builder::property(NodeId id, Kind kind, std::int64_t argument) {
  const TensorType& type = (*this)[id].type;
  if (kind == Kind::Extent) return extent(id, argument);
  if (kind == Kind::Rank || kind == Kind::Size) {
    if (type.shape)
      return kind == Kind::Rank ? integer(std::ssize(*type.shape)) : product(*type.shape);
    const OpenShape shape = open_shape(id);
    if (kind == Kind::Rank) {
      const std::int64_t more = std::ssize(shape.known) - static_cast<std::int64_t>(shape.skipped);
      return add(variable_for({.node = shape.source, .kind = kind}), integer(more));
    }
    if (shape.skipped == 0 && shape.known.empty()) id = shape.source;
  } else if (kind == Kind::HasDType && type.element) {
    return boolean(type.element->dtype == static_cast<DType>(argument));
  } else if (kind == Kind::OnGpu) {
    if (const std::optional<bool> known = is_on_gpu(type.device, argument)) return boolean(*known);
  }
  return variable_for({.node = id, .kind = kind, .argument = argument});
}

TermId Builder::query(NodeId id, Kind kind, std::int64_t argument, bool opts_out) {
  const TermId known = property(id, kind, argument);
  const auto plain = probes_.find({id, kind, argument, 0});
  const bool is_plain = plain != probes_.end() && plain->second == known;
  const TensorOp op = (*this)[id].op;
  if ((!opts_out && (scope_.folds() || is_plain)) || op == TensorOp::Scalar ||
      op == TensorOp::Real) {
    return known;
  }
  return variable_for({kNoTerm, id, kind, argument, known, opts_out});
}

NodeId Builder::narrow(NodeId id) {
  if (!scope_.folds()) return id;
  const auto probed = [&](NodeId node, Kind kind, std::int64_t argument) {
    return probes_.contains({node, kind, argument, 0});
  };
  const NodeId original = id;
  if (!(*this)[id].type.shape && probed(open_shape(id).source, Kind::Rank, 0)) {
    for (std::int64_t rank = 0; rank < kCommonRanks && id == original; ++rank) {
      if (!holds(compare(property(id, Kind::Rank), Op::Eq, rank))) continue;
      id = build({.op = TensorOp::SpecifyShape,
                  .operands = {id},
                  .sizes = Extents(static_cast<std::size_t>(rank), kNoTerm)});
    }
  }
  // What branches join may be a Python number, which a cast would make an array.
  if ((*this)[original].op != TensorOp::Input) return id;
  for (auto dtype = static_cast<std::int64_t>(DType::F64); dtype >= 0; --dtype) {
    if (!(*this)[id].type.element && probed(original, Kind::HasDType, dtype) &&
        holds(property(original, Kind::HasDType, dtype))) {
      id = build({.op = TensorOp::Cast, .operands = {id}, .dtype = static_cast<DType>(dtype)});
    }
  }
  return id;
}

std::optional<std::int64_t> Builder::constant(TermId term) {
  if (!literal(term) && !unfolded_.empty()) term = terms().import(terms(), term, unfolded_);
  return literal(simplify(term));
}

}  // namespace shapesat::frontend

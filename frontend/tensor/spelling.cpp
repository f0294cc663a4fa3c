#include "frontend/tensor/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "frontend/tensor/elements.h"
#include "frontend/tensor/operators.h"

namespace shapesat::frontend {
namespace {

using rules::Precedence;
using rules::Printed;
using Words = std::vector<std::string>;

std::string commas(const Words& words) {
  std::string text;
  for (const std::string& word : words) (text += &word == words.data() ? "" : ", ") += word;
  return text;
}

std::string as_tuple(const Words& words) {
  return fmt::format("({}{})", commas(words), words.size() == 1 ? "," : "");
}

/// Where one number does as well as a tuple of one.
std::string one_or_tuple(const Words& words) {
  return words.size() == 1 ? words[0] : as_tuple(words);
}

template <class Real>
Printed spell_real(Real value) {
  std::string text = fmt::format("{}", value);
  if (!std::isfinite(value)) return {fmt::format("float(\"{}\")", text)};
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return {text, std::signbit(value) ? Precedence::Unary : Precedence::Atom};
}

/// The elements from `next` on, as nested lists for the axes from `axis` on.
std::string spell_elements(const backend::Tensor& tensor, std::size_t axis, std::size_t& next) {
  if (axis < tensor.rank()) {
    Words items;
    for (std::int64_t i = 0; i < tensor.shape()[axis]; ++i) {
      items.push_back(spell_elements(tensor, axis + 1, next));
    }
    return fmt::format("[{}]", commas(items));
  }
  const std::size_t i = next++;
  if (tensor.dtype() == DType::Bool) return integer_at(tensor, i) != 0 ? "True" : "False";
  if (!is_float(tensor.dtype())) return std::to_string(integer_at(tensor, i));
  const double value = real_at(tensor, i);
  return (tensor.dtype() == DType::F64 ? spell_real(value) : spell_real(static_cast<float>(value)))
      .text;
}

bool is_ellipsis(const Subscript& item) { return item.kind == Subscript::Kind::Ellipsis; }

class Speller {
 public:
  Speller(const Program& program, const Node& node, const Spellers& spellers)
      : program_(program), node_(node), spellers_(spellers), entry_(operator_of(node.op)) {}

  [[nodiscard]] Printed spell() const {
    switch (node_.op) {
      case TensorOp::Scalar:
        if (may_be_number(node_.type)) return spellers_.term(node_.sizes[0]);
        return call(node_.computes_in == DType::Bool ? "np.bool_" : "i64",
                    {spellers_.term(node_.sizes[0]).text});
      case TensorOp::Real:
        return spell_real(node_.real);
      case TensorOp::Constant: {
        std::size_t next = 0;
        return call("array",
                    {spell_elements(*node_.constant, 0, next), dtype(node_.constant->dtype())});
      }
      case TensorOp::Full:
      case TensorOp::FullLike:
        return fill();
      case TensorOp::Index:
        if (node_.is_pythons) return {operand(0).at(Precedence::Atom) + "[...]"};
        if (is_number(0) && std::ranges::all_of(node_.subscripts, is_ellipsis)) return {receiver()};
        return {fmt::format("{}[{}]", receiver(), subscripts())};
      default:
        break;
    }
    if (node_.is_pythons) return as_python();
    if (is_lone_quotient()) return call("float", {infix().text});
    if (entry_.notation == Notation::Infix) return infix();
    if (entry_.notation == Notation::Prefix) {
      return {std::string(entry_.name) + operand(0).at(Precedence::Unary), Precedence::Unary};
    }
    if (node_.op == TensorOp::Transpose && !node_.axes) return {receiver() + ".T"};
    if (entry_.notation == Notation::Method) {
      return call(fmt::format("{}.{}", receiver(), entry_.name), options());
    }
    Words arguments;
    for (std::size_t i = 0; i < (node_.op == TensorOp::Pad ? 1 : node_.operands.size()); ++i) {
      arguments.push_back(operand(i).text);
    }
    if (node_.op == TensorOp::Concatenate || node_.op == TensorOp::Stack) {
      arguments = {fmt::format("[{}]", commas(arguments))};
    }
    for (std::string& option : options()) arguments.push_back(std::move(option));
    return call(entry_.name, arguments);
  }

 private:
  static Printed call(std::string_view name, const Words& arguments) {
    return {fmt::format("{}({})", name, commas(arguments))};
  }
  static std::string dtype(DType which) { return fmt::format("dtype={}", name(which)); }

  [[nodiscard]] Printed operand(std::size_t i) const { return spellers_.node(node_.operands[i]); }

  [[nodiscard]] bool is_number(std::size_t i) const {
    return may_be_number(program_.nodes[node_.operands[i]].type);
  }

  [[nodiscard]] Printed as_python() const {
    if (node_.op == TensorOp::Take) {
      Words items(axes_of(node_, 0)[0], ":");
      items.push_back(operand(1).text);
      return {fmt::format("{}[{}]", receiver(), commas(items))};
    }
    if (node_.op != TensorOp::Cast)
      return call(fmt::format("math.{}", entry_.name), {operand(0).text});
    return call(node_.dtype == DType::I64 ? "int" : "float", {operand(0).text});
  }

  /// Whether it is `a / b` on integers, which a text without tensors can have only in `float(...)`.
  [[nodiscard]] bool is_lone_quotient() const {
    const auto is_scalar = [&](NodeId id) { return program_.nodes[id].op == TensorOp::Scalar; };
    const auto is_tensor = [](const Input& input) { return input.value.tensor != kNoNode; };
    return node_.op == TensorOp::TrueDiv && may_be_number(node_.type) &&
           std::ranges::all_of(node_.operands, is_scalar) &&
           std::ranges::none_of(program_.inputs, is_tensor);
  }

  /// The first operand, before a dot or a bracket. A Python number has no methods.
  [[nodiscard]] std::string receiver() const {
    return is_number(0) ? call("array", {operand(0).text}).text : operand(0).at(Precedence::Atom);
  }

  /// The value of operand `i`, if it is an integer literal.
  [[nodiscard]] std::optional<std::int64_t> number(std::size_t i) const {
    const Node& source = program_.nodes[node_.operands[i]];
    if (source.op != TensorOp::Scalar) return std::nullopt;
    const rules::Term& term = program_.terms[source.sizes[0]];
    return term.op == rules::Op::Int ? std::optional(term.value) : std::nullopt;
  }

  [[nodiscard]] Words sizes() const {
    Words words;
    for (const TermId size : node_.sizes) {
      words.push_back(size == kNoTerm ? "None" : spellers_.term(size).text);
    }
    return words;
  }

  [[nodiscard]] Words axes() const {
    Words words;
    for (const std::int64_t axis : node_.axes.value_or(std::vector<std::int64_t>{})) {
      words.push_back(std::to_string(axis));
    }
    return words;
  }

  [[nodiscard]] Printed fill() const {
    const bool like = node_.op == TensorOp::FullLike;
    const std::int64_t value = node_.dtype || like ? number(0).value_or(-1) : -1;
    Words arguments{like ? operand(1).text : one_or_tuple(sizes())};
    std::string function = value == 0 ? "zeros" : "ones";
    if (value != 0 && value != 1) {
      function = "full";
      arguments.push_back(operand(0).text);
    }
    if (node_.dtype) arguments.push_back(dtype(*node_.dtype));
    return call(like ? function + "_like" : function, arguments);
  }

  [[nodiscard]] std::string subscripts() const {
    const auto bound = [&](TermId term) {
      return term == kNoTerm ? "" : spellers_.term(term).text;
    };
    Words items;
    for (const Subscript& item : node_.subscripts) {
      std::string& text = items.emplace_back(bound(item.start));
      if (item.kind == Subscript::Kind::NewAxis) text = "None";
      if (item.kind == Subscript::Kind::Ellipsis) text = "...";
      if (item.kind == Subscript::Kind::Slice) text += ":" + bound(item.stop);
      if (item.step != kNoTerm) text += ":" + bound(item.step);
    }
    return items.empty() ? "()" : commas(items);
  }

  /// `&`, `|` and `^` have no `Precedence` of their own. They pass for comparisons, and their
  /// operands for sums, which errs toward brackets.
  [[nodiscard]] Printed infix() const {
    Precedence own = Precedence::Comparison;
    Precedence left = Precedence::Sum;
    Precedence right = Precedence::Sum;
    if (node_.op == TensorOp::Add || node_.op == TensorOp::Sub) {
      own = Precedence::Sum;
      right = Precedence::Product;
    } else if (node_.op == TensorOp::Pow) {
      own = right = Precedence::Unary;
      left = Precedence::Atom;
    } else if (node_.op <= TensorOp::Mod || node_.op == TensorOp::MatMul) {
      own = left = Precedence::Product;
      right = Precedence::Unary;
    }
    const std::string first = operand(0).at(left);
    return {fmt::format("{} {} {}", first, entry_.name, operand(1).at(right)), own};
  }

  [[nodiscard]] Words range() const {
    Words words = sizes();
    if (words[2] == "1") words.pop_back();
    if (words.size() == 2 && words[0] == "0") words.erase(words.begin());
    if (node_.computes_in != DType::I64) words.push_back(dtype(node_.computes_in));
    return words;
  }

  [[nodiscard]] Words padding() const {
    const Words widths = sizes();
    Words pairs;
    for (std::size_t i = 0; i < widths.size(); i += 2) {
      pairs.push_back(as_tuple({widths[i], widths[i + 1]}));
    }
    Words words{one_or_tuple(pairs)};
    if (number(1) != 0) words.push_back("constant_values=" + operand(1).text);
    return words;
  }

  /// The arguments after the operands.
  [[nodiscard]] Words options() const {
    Words words;
    switch (node_.op) {
      case TensorOp::Arange:
        return range();
      case TensorOp::Pad:
        return padding();
      case TensorOp::Reshape:
        return node_.sizes.empty() ? Words{"()"} : sizes();
      case TensorOp::Transpose:
        // PyTorch would exchange two axes that are given one by one.
        return axes().size() == 2 && axes_of(node_, 2)[0] == 0 ? Words{as_tuple(axes())} : axes();
      case TensorOp::Cast:
        return {std::string(name(node_.computes_in))};
      case TensorOp::BroadcastTo:
      case TensorOp::SpecifyShape:
        return {as_tuple(sizes())};
      case TensorOp::Roll:
      case TensorOp::Tile:
        words.push_back(one_or_tuple(sizes()));
        break;
      default:
        break;
    }
    if (node_.axes) words.push_back("axis=" + one_or_tuple(axes()));
    if (node_.keepdims) words.emplace_back("keepdims=True");
    return words;
  }

  const Program& program_;
  const Node& node_;
  const Spellers& spellers_;
  const TensorOperator& entry_;
};

}  // namespace

Printed spell(const Program& program, const Node& node, const Spellers& spellers) {
  return Speller(program, node, spellers).spell();
}

}  // namespace shapesat::frontend

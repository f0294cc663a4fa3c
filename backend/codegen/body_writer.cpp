#include "backend/codegen/body_writer.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "backend/codegen/elements.h"
#include "backend/codegen/exact_writer.h"

namespace shapesat::backend {
namespace {

/// A longer expression gets a name.
constexpr std::size_t kMaxInlineLength = 48;

using Kind = Argument::Kind;
using rules::Precedence;

}  // namespace

BodyWriter::BodyWriter(const Module& module, IndexSpace& space, const Kernel& kernel)
    : module_(&module), space_(&space), scopes_{{&kernel}} {}

void BodyWriter::open(std::string_view header) {
  text_.open(header);
  scopes_.push_back({&kernel()});
}

void BodyWriter::close() {
  scopes_.pop_back();
  text_.close();
}

std::string BodyWriter::bind(TermId variable) {
  std::string name = fmt::format("j{}", variables_++);
  scopes_.back().terms[variable] = {name};
  return name;
}

void BodyWriter::define(TermId variable, std::string_view expression) {
  text_.line("const Index {} = {};", bind(variable), expression);
}

std::vector<std::string> BodyWriter::unravel(std::string position, std::span<const Loop> loops,
                                             std::string_view type) {
  std::vector<std::string> names(loops.size());
  for (std::size_t k = 0; k < loops.size(); ++k) names[k] = bind(loops[k].index);
  for (std::size_t k = loops.size(); k-- > 1;) {
    const std::string by = divisor(loops[k].extent);
    const Code rest = temporary(fmt::format("quotient<Index>({}, {})", position, by), false);
    text_.line("{} {} = {} - {} * {};", type, names[k], position, rest.text,
               index(loops[k].extent));
    position = rest.text;
  }
  if (!loops.empty()) text_.line("{} {} = {};", type, names[0], position);
  return names;
}

std::string BodyWriter::index(TermId id) {
  cover(id);
  return spell(id).text;
}

void BodyWriter::cover(TermId id) {
  if (!terms()[id].is_bool) covered_.insert(space_->magnitude(id).id());
}

BodyWriter::Code BodyWriter::temporary(std::string_view expression, bool is_bool) {
  std::string name = fmt::format("t{}", temporaries_++);
  text_.line("const {} {} = {};", is_bool ? "bool" : "Index", name, expression);
  return {std::move(name)};
}

BodyWriter::Code BodyWriter::spell(TermId id) {
  for (const Scope& scope : std::views::reverse(scopes_)) {
    if (const auto found = scope.terms.find(id); found != scope.terms.end()) return found->second;
  }
  if (const auto literal = Expr(terms(), id).literal()) {
    const std::string digits = integer_literal(*literal);
    const bool plain = *literal >= 0 && !digits.ends_with('L');
    return {plain ? digits : "Index(" + digits + ")"};
  }
  if (!space_->varies(id)) return {parameter({Kind::Index, id})};
  if (terms()[id].op == Op::Var) {
    const auto sets_it = [id](const Value& value) {
      return value.operation == Operation::Lookup && value.loops[0].index == id;
    };
    const auto& values = kernel().values;
    const auto lookup =
        static_cast<ValueId>(std::ranges::find_if(values, sets_it) - values.begin());
    return {"Index(" + value(lookup) + ")"};
  }
  Code code = spell_operator(id);
  if (code.text.size() > kMaxInlineLength) code = temporary(code.text, false);
  scopes_.back().terms[id] = code;
  return code;
}

/// The magnitude of a sum, an extreme or a choice bounds those of its operands. Others' operands
/// are covered by themselves, but for a fixed factor: if the product does not bound it, the other
/// factor is 0.
BodyWriter::Code BodyWriter::spell_operator(TermId id) {
  const rules::Term term = terms()[id];
  if (rules::is_division(term.op)) return spell_division(term);
  const rules::ScalarOperator& about = rules::about(term.op);
  const Precedence own = about.precedence;
  if (own == Precedence::Sum || own == Precedence::Product) {
    for (const TermId factor : term.operands()) {
      if (term.op == Op::Mul && space_->varies(factor)) cover(factor);
    }
    const std::array operands{spell(term.args[0]).at(own), spell(term.args[1]).at(tighter(own))};
    return {c_expression(about.c, "Index", operands), own};
  }
  if (term.op == Op::Neg)
    return {"0 - " + spell(term.args[0]).at(Precedence::Product), Precedence::Sum};
  std::vector<std::string> args;
  for (const TermId arg : term.operands()) {
    args.push_back(rules::is_comparison(term.op) ? index(arg) : spell(arg).text);
  }
  return temporary(c_expression(about.c, "Index", args), term.is_bool);
}

/// The signs are proved here, on the very terms that are written.
BodyWriter::Code BodyWriter::spell_division(const rules::Term& term) {
  const Expr a(terms(), term.args[0]);
  const Expr b(terms(), term.args[1]);
  const bool wants_rest = term.op == Op::Mod;
  const std::string dividend = index(a);
  if (space_->varies(b.id()) || !space_->proves(b > 0)) {
    return temporary(c_expression(rules::about(term.op).c, "Index", std::array{dividend, index(b)}),
                     false);
  }
  const bool natural = space_->proves(a >= 0);
  const std::string whole =
      fmt::format("{}quotient<Index>({}, {})", natural ? "" : "signed_", dividend, divisor(b.id()));
  if (!wants_rest) return temporary(whole, false);
  if (!natural) cover((a - b).id());
  return temporary(fmt::format("{} - {} * {}", dividend, whole, index(b)), false);
}

std::string BodyWriter::divisor(TermId id) {
  cover(id);
  const auto literal = Expr(terms(), id).literal();
  return literal ? integer_literal(*literal) : parameter({Kind::Divisor, id});
}

std::string BodyWriter::value(ValueId id) {
  for (const Scope& scope : std::views::reverse(scopes_)) {
    if (const auto found = scope.values.find(id); found != scope.values.end()) return found->second;
  }
  provide(id, expression(id));
  return scopes_.back().values.at(id);
}

void BodyWriter::provide(ValueId id, std::string_view expression) {
  const std::string name = fmt::format("v{}", id);
  text_.line("const {} {} = {};", type_name(kernel().values[id].dtype), name, expression);
  scopes_.back().values[id] = name;
}

std::string BodyWriter::term_value(const Value& value) {
  if (const auto literal = Expr(terms(), value.term).literal()) return integer_literal(*literal);
  return space_->varies(value.term) ? index(value.term) : parameter({Kind::Integer, value.term});
}

std::string BodyWriter::expression(ValueId id) {
  const Value& self = kernel().values[id];
  std::vector<std::string> operands;
  operands.reserve(self.operands.size());
  for (const ValueId operand : self.operands) operands.push_back(value(operand));
  const DType given = operands.empty() ? self.dtype : kernel().values[self.operands.back()].dtype;
  switch (self.operation) {
    case Operation::Constant:
      return element_literal(self.dtype, self.integer, self.real);
    case Operation::Term:
      return term_value(self);
    case Operation::Load: {
      const std::string buffer = parameter({Kind::Source, self.buffer});
      const std::string element = fmt::format("{}[{}]", buffer, index(self.term));
      const bool always = Expr(terms(), self.guard).is(1);
      return always ? element : fmt::format("LOAD_IF({}, {})", index(self.guard), element);
    }
    case Operation::Lookup:
      return fmt::format("position({}, {})", operands[0], index(self.loops[0].extent));
    case Operation::Call:
      return call(static_cast<std::size_t>(self.integer), operands);
    case Operation::Result:
      return fmt::format("{}(results[{}])", type_name(self.dtype), self.integer);
    case Operation::Cast:
      return cast_expression(given, self.dtype, operands[0]);
    default:
      return element_expression(self.operation, given, operands);
  }
}

std::string BodyWriter::call(std::size_t formula, std::vector<std::string> operands) {
  text_.line("i64 results[{}] = {{}};", module_->formulas[formula].outputs.size());
  operands.emplace_back("results");
  return fmt::format("{}({})", formula_name(*module_, formula), fmt::join(operands, ", "));
}

void BodyWriter::hoist(std::span<const ValueId> roots, const Loop& loop) {
  Dependence inner(terms(), kernel(), loop.index);
  std::vector<bool> needed(kernel().values.size());
  for (const ValueId id : roots) needed[id] = true;
  for (auto id = static_cast<ValueId>(needed.size()); id-- > 0;) {
    const Value& self = kernel().values[id];
    if (!needed[id] || self.operation == Operation::Reduce) continue;
    for (const ValueId operand : self.operands) needed[operand] = true;
  }
  for (ValueId id = 0; id < needed.size(); ++id) {
    const Value& self = kernel().values[id];
    if (!needed[id]) continue;
    if (!inner.of_value(id)) value(id);
    if (self.term != kNoTerm) hoist_divisions(self.term, inner);
    if (self.guard != kNoTerm) hoist_divisions(self.guard, inner);
  }
}

/// Divisions and lookups only: compilers move simpler operators out of a loop by themselves.
void BodyWriter::hoist_divisions(TermId id, Dependence& inner) {
  std::set<TermId> seen;
  post_order(
      terms(), id, [&](TermId term) { return !space_->varies(term) || seen.contains(term); },
      [&](TermId term) {
        seen.insert(term);
        const Op op = terms()[term].op;
        if ((rules::is_division(op) || op == Op::Var) && !inner.of_term(term)) spell(term);
      });
}

std::string BodyWriter::parameter(Argument argument) {
  const auto position =
      static_cast<std::size_t>(std::ranges::find(arguments_, argument) - arguments_.begin());
  if (position < arguments_.size()) return names_[position];
  arguments_.push_back(argument);
  return names_.emplace_back(parameter_name(*module_, argument, position));
}

void BodyWriter::report(const std::string& position) {
  if (kernel().failure == kNoValue) return;
  const std::string failure = value(kernel().failure);
  text_.line("if ({0} != 0) report({1}, u64({2}) << {3} | u64({0}));", failure,
             parameter({Kind::Status, 0}), position, kFailureBits);
}

void BodyWriter::store(const std::string& position) {
  report(position);
  for (const Store& store : kernel().stores) {
    const std::string element = value(store.value);
    text_.line("{}[{}] = {};", parameter({Kind::Destination, store.buffer}), position, element);
  }
}

Launch BodyWriter::launch(std::size_t number, Expr items) {
  const Expr points = product(terms(), extents(kernel().loops));
  Expr reach = points;
  for (const TermId bound : covered_) reach = reach.at_least(Expr(terms(), bound));
  Expr longest = points.with(1);
  for (const ValueId id : kernel().find_all(Operation::Reduce)) {
    longest = longest.at_least(space_->magnitude(kernel().values[id].loops[0].extent));
  }
  // Only its order of size matters, and it must not overflow.
  constexpr std::int64_t kPlenty = std::int64_t{1} << 30U;
  const Expr work = longest.is(1) ? points : points.at_most(kPlenty) * longest.at_most(kPlenty);
  return {number, arguments_, items.id(), work.id(), reach.id()};
}

std::string parameter_name(const Module& module, Argument argument, std::size_t position) {
  if (argument.kind == Kind::Status) return "status";
  if (argument.kind < Kind::Status) return buffer_name(module, argument.id);
  return fmt::format("{}{}", argument.kind == Kind::Divisor ? 'd' : 'p', position);
}

std::string declarations(const Module& module, std::span<const Argument> arguments,
                         std::string_view index_type) {
  std::string result;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const Argument argument = arguments[k];
    std::string type = "const i64";
    if (argument.kind < Kind::Status) {
      type = fmt::format("{}{}* __restrict__", argument.kind == Kind::Source ? "const " : "",
                         type_name(module.buffers[argument.id]));
    }
    if (argument.kind == Kind::Status) type = "u64*";
    if (argument.kind == Kind::Index) type = fmt::format("const {}", index_type);
    if (argument.kind == Kind::Divisor) type = "const Divisor";
    result += fmt::format(", {} {}", type, parameter_name(module, argument, k));
  }
  return result;
}

}  // namespace shapesat::backend

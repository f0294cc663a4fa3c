#include "rules/text/printer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <iterator>
#include <ranges>
#include <utility>

#include "rules/text/c_text.h"

namespace shapesat::rules {
namespace {

/// Depth counts 1 for each link of a chain such as `a + b + c`, and this for any other operand.
constexpr std::size_t kNestingDepth = 8;
/// A subterm this deep gets a binding.
constexpr std::size_t kBindingDepth = 256;
/// What cannot be bound may go this deep: 150 brackets, of the 200 that Python reads.
constexpr std::size_t kMaxDepth = 1200;
/// Up to this many operators are easier to read again than to look up in an earlier statement.
constexpr std::size_t kShortOperators = 4;
/// A binding in C needs a type, and its compiler finds the repeats, so more is written again.
constexpr std::size_t kShortOperatorsInC = 12;
/// Any statement may repeat this many operators.
constexpr std::size_t kFreeRepeats = 64;

bool is_name_byte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte > 127;
}

void append(std::vector<std::string>& lines, std::vector<std::string> more) {
  std::ranges::move(more, std::back_inserter(lines));
}

}  // namespace

/// For each term a copy that never fails, and the condition on which the original does not. Unlike
/// the originals, both can always be bound, and so statements share them.
class Printer::Totals {
 public:
  explicit Totals(Printer& outer) : outer_(outer) { printer_.namer_ = &outer; }

  [[nodiscard]] bool contains(TermId id) const { return copies_.contains(id); }

  /// `order` holds what `roots` reach, operands first, down to what is named or already copied.
  Statement print(std::span<const TermId> order, std::span<const TermId> roots) {
    for (const TermId id : order) {
      if (contains(id)) continue;
      const Copy copy = copies_[id] = copy_of(id);
      if (const auto later = outer_.expected_.find(id); later != outer_.expected_.end()) {
        for (const TermId part : {copy.value, copy.defined})
          printer_.expected_[part] |= later->second;
      }
    }
    std::vector<TermId> values;
    TermId defined = yes_;
    for (const TermId root : roots) {
      values.push_back(copies_[root].value);
      defined = both(defined, copies_[root].defined);
    }
    if (!required_.insert(defined).second) return printer_.print(values);
    values.push_back(defined);
    Statement statement = printer_.print(values);
    statement.bindings.push_back(
        printer_.requirement(statement.values.back().text,
                             failure_of(printer_.counts_.empty() ? Op::Div : Op::ShiftLeft)));
    statement.values.pop_back();
    return statement;
  }

 private:
  struct Copy {
    TermId value = kNoTerm;
    TermId defined = kNoTerm;
  };

  TermId both(TermId a, TermId b) {
    if (a == yes_ || a == b) return b;
    return b == yes_ ? a : terms_.apply(Op::And, a, b);
  }

  Copy copy_of(TermId id) {
    const Term& term = outer_.terms_[id];
    if (const auto named = outer_.names_.find(id); named != outer_.names_.end()) {
      return {terms_.variable(named->second, term.is_bool ? Sort::Bool : Sort::Int), yes_};
    }
    if (arity(term.op) == 0) return {terms_.import(outer_.terms_, id), yes_};
    std::array<TermId, 3> args = term.args;
    for (TermId& arg : std::span(args).first(arity(term.op))) arg = copies_[arg].value;
    TermId defined = yes_;
    for (const TermId arg : term.strict_operands()) defined = both(defined, copies_[arg].defined);
    if (short_circuits(term.op)) {
      const TermId if_true = term.op == Op::Or ? yes_ : copies_[term.args[1]].defined;
      const TermId if_false = term.op == Op::And ? yes_ : copies_[term.operands().back()].defined;
      const bool same = if_true == if_false;
      defined = both(defined, same ? if_true : terms_.apply(Op::If, args[0], if_true, if_false));
    } else if (const TermId succeeds =
                   terms_.success_condition(terms_.apply(term.op, args[0], args[1]));
               succeeds != kNoTerm) {
      defined = both(defined, succeeds);
      args[1] = terms_.apply(Op::If, succeeds, args[1], terms_.integer(1));
      (is_shift(term.op) ? printer_.counts_ : printer_.nonzero_).insert(args[1]);
    }
    return {terms_.apply(term.op, args[0], args[1], args[2]), defined};
  }

  Printer& outer_;
  Terms terms_;
  Printer printer_{terms_, outer_.syntax_};
  TermId yes_ = terms_.boolean(true);
  std::unordered_map<TermId, Copy> copies_;
  std::unordered_set<TermId> required_{yes_};
};

/// Decides which subterms of one statement get a binding.
class Printer::Layout {
 public:
  struct Node {
    std::size_t uses = 0;
    /// The statement evaluates it always.
    bool strict = false;
    /// If evaluating it fails, the statement would have failed too.
    bool safe = false;
    /// It is not zero, unless the statement fails.
    bool nonzero = false;
    /// The same for a count that a shift takes.
    bool is_count = false;
    bool bound = false;
    /// Of its text, with its operands' bindings in place.
    std::size_t depth = 0;
    std::size_t operators = 0;
  };

  Layout(const Printer& printer, std::span<const TermId> roots, std::size_t allowance)
      : printer_(printer), allowance_(allowance) {
    collect(roots);
    if (!fits_) return;
    for (const TermId id : order_ | std::views::reverse) mark_strict(id);
    for (const TermId id : order_) mark_safe(id);
    for (const TermId id : order_ | std::views::reverse) count_repeats(id);
    for (const TermId id : order_) measure(id);
  }

  /// The statement's terms down to those that have a name, operands first.
  [[nodiscard]] std::span<const TermId> order() const { return order_; }
  [[nodiscard]] const Node& operator[](TermId id) const { return nodes_.at(id); }
  /// Whether what cannot be bound is small enough to be written out.
  [[nodiscard]] bool fits() const { return fits_; }
  /// How many more operators the text has than the graph, if it fits.
  [[nodiscard]] std::size_t repeats(std::span<const TermId> roots) const {
    std::size_t in_text = written_;
    for (const TermId root : roots)
      in_text += nodes_.at(root).bound ? 0 : nodes_.at(root).operators;
    return in_text - operators_;
  }
  /// How many of its terms earlier statements wrote too.
  [[nodiscard]] std::size_t written_before() const { return written_before_; }
  [[nodiscard]] bool is_leaf(TermId id) const {
    return arity(term(id).op) == 0 || printer_.names_.contains(id);
  }

 private:
  [[nodiscard]] const Term& term(TermId id) const { return printer_.terms_[id]; }

  void collect(std::span<const TermId> roots) {
    std::vector<TermId> stack(roots.begin(), roots.end());
    while (!stack.empty()) {
      const TermId id = stack.back();
      stack.pop_back();
      if (nodes_[id].uses++ > 0) continue;
      order_.push_back(id);
      if (is_leaf(id)) continue;
      ++operators_;
      if (allowance_ == 0 && term(id).may_fail && printer_.totals_ &&
          printer_.totals_->contains(id)) {
        fits_ = false;
      } else {
        std::ranges::copy(term(id).operands(), std::back_inserter(stack));
      }
    }
    std::ranges::sort(order_);
    for (const TermId root : roots) nodes_[root].strict = true;
  }

  void mark_strict(TermId id) {
    if (!nodes_[id].strict || is_leaf(id)) return;
    for (const TermId operand : term(id).strict_operands()) nodes_[operand].strict = true;
    if (about(term(id).op).fails == Fails::AtZero) nodes_[term(id).args[1]].nonzero = true;
    if (is_shift(term(id).op)) nodes_[term(id).args[1]].is_count = true;
  }

  void mark_safe(TermId id) {
    const Term& self = term(id);
    Node& node = nodes_[id];
    node.nonzero |= printer_.nonzero_.contains(id) || (self.op == Op::Int && self.value != 0);
    node.is_count |= printer_.counts_.contains(id) ||
                     (self.op == Op::Int && !fails_at(Op::ShiftLeft, self.value));
    node.safe = true;
    if (is_leaf(id)) return;
    const auto all = [&](bool Node::* flag) {
      return std::ranges::all_of(self.operands(), [&](TermId arg) { return nodes_[arg].*flag; });
    };
    node.nonzero |= self.op == Op::Mul && all(&Node::nonzero);
    const Node& last = nodes_[self.operands().back()];
    const bool succeeds =
        about(self.op).fails == Fails::Never || (is_shift(self.op) ? last.is_count : last.nonzero);
    node.safe = node.strict || (all(&Node::safe) && succeeds);
  }

  [[nodiscard]] bool can_be_bound(TermId id) {
    return nodes_[id].safe && term(id).op != Op::Partial;
  }

  /// The operands of a repeated term are written more than once too.
  void count_repeats(TermId id) {
    if (can_be_bound(id) || nodes_[id].uses == 1) return;
    for (const TermId operand : term(id).operands()) ++nodes_[operand].uses;
  }

  void measure(TermId id) {
    if (is_leaf(id)) return;
    const Term& self = term(id);
    Node& node = nodes_[id];
    node.operators = 1;
    bool chained = continues_chain(self, term(self.args[0]));
    for (const TermId operand : self.operands()) {
      const std::size_t step = std::exchange(chained, false) ? 1 : kNestingDepth;
      const Node& below = nodes_[operand];
      node.depth = std::max(node.depth, (below.bound ? 0 : below.depth) + step);
      node.operators += below.bound ? 0 : below.operators;
    }
    const auto expected = printer_.expected_.find(id);
    const bool used_later = expected != printer_.expected_.end() && expected->second &&
                            node.operators > kShortOperators;
    const bool is_short = printer_.syntax_ == Syntax::C && node.operators <= kShortOperatorsInC;
    node.bound = can_be_bound(id) &&
                 (((node.uses > 1 || used_later) && !is_short) || node.depth >= kBindingDepth);
    if (node.bound) written_ += node.operators;
    if (!node.safe && printer_.unbound_.contains(id)) ++written_before_;
    fits_ = fits_ && node.depth <= kMaxDepth &&
            (node.bound ? 0 : node.operators) + written_ + written_before_ <=
                operators_ + std::max(allowance_, kFreeRepeats);
  }

  const Printer& printer_;
  std::size_t allowance_;
  std::unordered_map<TermId, Node> nodes_;
  std::vector<TermId> order_;
  /// Of the graph.
  std::size_t operators_ = 0;
  std::size_t written_ = 0;
  std::size_t written_before_ = 0;
  bool fits_ = true;
};

Printer::Printer(const Terms& terms, Syntax syntax) : terms_(terms), syntax_(syntax) {}
Printer::~Printer() = default;

Printed Printer::write(TermId root) const {
  return syntax_ == Syntax::C ? Printed{write_c_expression(terms_, root, names_)}
                              : write_expression(terms_, root, names_);
}

std::string Printer::binding(std::string_view name, std::string_view value) const {
  return syntax_ == Syntax::C ? fmt::format("long long {} = {};", name, value)
                              : fmt::format("{} = {}", name, value);
}

std::string Printer::requirement(std::string_view condition, std::string_view message) const {
  if (syntax_ == Syntax::C) return fmt::format("assert({});", condition);
  return message.empty() ? fmt::format("require({})", condition)
                         : fmt::format("require({}, {})", condition, python_string(message));
}

void Printer::reserve(std::string name) { reserved_.insert(std::move(name)); }

std::string Printer::fresh_name() {
  for (const Variable& variable : terms_.variables().subspan(variables_reserved_)) {
    const std::string& name = variable.name;
    reserved_.emplace(name.begin(), std::ranges::find_if_not(name, is_name_byte));
  }
  variables_reserved_ = terms_.variables().size();
  std::string name = fmt::format("t{}", next_name_++);
  while (reserved_.contains(name)) name = fmt::format("t{}", next_name_++);
  return name;
}

void Printer::expect(TermId root) {
  std::vector<TermId> stack{root};
  while (!stack.empty()) {
    const TermId id = stack.back();
    stack.pop_back();
    if (const auto [entry, added] = expected_.try_emplace(id, false); added) {
      std::ranges::copy(terms_[id].operands(), std::back_inserter(stack));
    } else {
      entry->second = true;
    }
  }
}

void Printer::bind(TermId term, std::string name) {
  if (arity(terms_[term].op) == 0) return;
  const bool added = names_.emplace(term, std::move(name)).second;
  if (added && !blocks_.empty()) blocks_.back().named.push_back(term);
}

void Printer::open_block() { blocks_.emplace_back(); }

void Printer::close_block() {
  for (const TermId id : blocks_.back().named) names_.erase(id);
  for (const TermId id : blocks_.back().nonzero) nonzero_.erase(id);
  blocks_.pop_back();
  totals_.reset();
}

Printer::Statement Printer::print(std::span<const TermId> roots) {
  return print(roots, other_allowance_);
}

Printer::Statement Printer::print(std::span<const TermId> roots, std::size_t& allowance) {
  const Layout layout(*this, roots, allowance);
  const std::size_t repeated = layout.fits() ? layout.repeats(roots) : kMaxRepeatedOperators + 1;
  repeats_ += repeated;
  allowance -= std::min(allowance, repeated + layout.written_before());
  if (!layout.fits()) {
    if (!totals_) totals_ = std::make_unique<Totals>(*this);
    return totals_->print(layout.order(), roots);
  }
  Statement statement;
  for (const TermId id : layout.order()) {
    if (layout[id].nonzero && layout[id].strict) learn_nonzero(id);
    if (!layout[id].safe) unbound_.insert(id);
    if (!layout[id].bound) continue;
    std::string name = namer_->fresh_name();
    statement.bindings.push_back(binding(name, write(id).text));
    bind(id, std::move(name));
  }
  for (const TermId root : roots) statement.values.push_back(write(root));
  return statement;
}

void Printer::learn_nonzero(TermId divisor) {
  if (nonzero_.insert(divisor).second && !blocks_.empty()) {
    blocks_.back().nonzero.push_back(divisor);
  }
}

/// Notes each conjunct that compares a term with a literal, and would be false were the term zero.
void Printer::learn(TermId condition) {
  std::vector<TermId> stack{condition};
  std::unordered_set<TermId> seen;
  while (!stack.empty()) {
    const Term& term = terms_[stack.back()];
    stack.pop_back();
    for (const TermId operand : term.operands()) {
      if (term.op == Op::And && seen.insert(operand).second) stack.push_back(operand);
    }
    if (!is_comparison(term.op)) continue;
    const bool literal_first = terms_[term.args[0]].op == Op::Int;
    if (literal_first == (terms_[term.args[1]].op == Op::Int)) continue;
    const std::int64_t a = literal_first ? terms_[term.args[0]].value : 0;
    const std::int64_t b = literal_first ? 0 : terms_[term.args[1]].value;
    if (exact_value(term.op, a, b) == 0) learn_nonzero(term.args[literal_first ? 1 : 0]);
  }
}

std::vector<std::string> Printer::print(const Check& check) {
  if (check.kind == Check::Kind::Evaluate && !terms_[check.term].may_fail) return {};
  auto [lines, values] = print({&check.term, 1}, check_allowance_);
  const std::string& value = values.front().text;
  if (check.kind == Check::Kind::Evaluate) {
    if (names_.contains(check.term)) return lines;
    std::string name = fresh_name();
    lines.push_back(binding(name, value));
    bind(check.term, std::move(name));
    return lines;
  }
  lines.push_back(check.kind == Check::Kind::Assume ? fmt::format("assume({})", value)
                                                    : requirement(value, check.message));
  learn(check.term);
  return lines;
}

std::string to_source(const Terms& terms, const ScalarProgram& program) {
  const std::vector<TermId> roots = roots_of(program);
  std::vector<std::string> lines;
  for (const TermId id : terms.reached(roots)) {
    if (terms[id].op != Op::Var) continue;
    const Variable& variable = terms.variable_of(id);
    if (!std::ranges::all_of(variable.name, is_name_byte)) continue;
    lines.push_back(fmt::format("{}: {}", variable.name, annotation(variable)));
  }
  Printer printer(terms);
  for (const TermId root : roots) printer.expect(root);
  for (const Check& check : program.checks) append(lines, printer.print(check));
  auto [bindings, values] = printer.print(program.outputs);
  append(lines, std::move(bindings));
  const auto texts = values | std::views::transform(&Printed::text);
  lines.push_back(values.empty() ? "return" : fmt::format("return {}", fmt::join(texts, ", ")));
  return fmt::to_string(fmt::join(lines, "\n"));
}

bool repeats_more_than(const Terms& terms, const ScalarProgram& program, std::size_t operators) {
  Printer printer(terms);
  for (const TermId root : roots_of(program)) printer.expect(root);
  for (const Check& check : program.checks) {
    static_cast<void>(printer.print(check));
    if (printer.repeats() > operators) return true;
  }
  static_cast<void>(printer.print(program.outputs));
  return printer.repeats() > operators;
}

std::string to_text(const Terms& terms, TermId root) {
  auto [lines, values] = Printer(terms).print({&root, 1});
  lines.push_back(std::move(values.front().text));
  return fmt::to_string(fmt::join(lines, "\n"));
}

std::string to_line(const Terms& terms, TermId root, std::size_t operators) {
  return write_expression(terms, root, {}, std::min(operators, kMaxDepth)).text;
}

std::string_view name(Sort sort) {
  constexpr std::array kNames{"int", "dim", "bool"};
  return kNames[static_cast<std::size_t>(sort)];
}

std::string annotation(const Variable& variable) {
  if (variable.parameters == 0) return std::string(name(variable.sort));
  const std::vector<std::string_view> parameters(variable.parameters, "int");
  return fmt::format("Callable[[{}], {}]", fmt::join(parameters, ", "), name(variable.sort));
}

std::string python_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '\n') {
      quoted += "\\n";
    } else if (std::iscntrl(static_cast<unsigned char>(c)) != 0) {
      quoted += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      if (c == '"' || c == '\\') quoted += '\\';
      quoted += c;
    }
  }
  return quoted + '"';
}

}  // namespace shapesat::rules

#include "rules/text/c_text.h"

#include <utility>

namespace shapesat::rules {
namespace {

/// How tightly an operator binds. C's bit operators and its comparisons of comparisons are never
/// left without brackets, so they need no ranks of their own.
enum class Rank : std::uint8_t { Conditional, Logic, Bits, Comparison, Sum, Product, Unary };

Rank rank_of(Op op) {
  if (op == Op::If) return Rank::Conditional;
  if (op == Op::And || op == Op::Or) return Rank::Logic;
  if (is_bit_operator(op)) return Rank::Bits;
  if (is_comparison(op)) return Rank::Comparison;
  if (op == Op::Add || op == Op::Sub) return Rank::Sum;
  return op == Op::Mul || truncates(op) ? Rank::Product : Rank::Unary;
}

std::string_view c_symbol(Op op) {
  if (truncates(op)) return op == Op::TruncDiv ? "/" : "%";
  if (op == Op::And || op == Op::Or) return op == Op::And ? "&&" : "||";
  return op == Op::Not ? "!" : about(op).python;
}

class Writer {
 public:
  Writer(const Terms& terms, const BoundNames& names) : terms_(terms), names_(names) {}

  std::string spell(TermId id) && {
    write(id, Rank::Conditional);
    return std::move(text_);
  }

 private:
  [[nodiscard]] bool is(TermId id, std::int64_t value) const {
    return terms_[id].op == Op::Int && terms_[id].value == value;
  }

  void write(TermId id, Rank context) {
    const Term& term = terms_[id];
    if (const auto named = names_.find(id); named != names_.end()) {
      text_ += named->second;
    } else if (term.op == Op::Var) {
      text_ += terms_.variable_of(id).name;
    } else if (term.operands().empty()) {
      // The least int64 is the negation of no literal.
      text_ += term.value == kInt64Min ? "(-9223372036854775807 - 1)" : std::to_string(term.value);
    } else if (term.op == Op::If && context > Rank::Logic && is(term.args[1], 1) &&
               is(term.args[2], 0)) {
      write(term.args[0], Rank::Unary);
    } else {
      const bool bracket = rank_of(term.op) < context;
      if (bracket) text_ += '(';
      write_operator(id);
      if (bracket) text_ += ')';
    }
  }

  void write_operator(TermId id) {
    const Term& term = terms_[id];
    if (term.op == Op::Call) return write_call(parts_of_call(terms_, id));
    if (term.op == Op::If) {
      write(term.args[0], Rank::Logic);
      text_ += " ? ";
      write(term.args[1], Rank::Logic);
      text_ += " : ";
      return write(term.args[2], Rank::Conditional);
    }
    if (arity(term.op) == 1) {
      text_ += c_symbol(term.op);
      // `--a` would decrement it.
      if (term.op == Op::Neg && terms_[term.args[0]].op == Op::Neg) text_ += ' ';
      return write(term.args[0], Rank::Unary);
    }
    write_operand(term, 0);
    ((text_ += ' ') += c_symbol(term.op)) += ' ';
    write_operand(term, 1);
  }

  void write_operand(const Term& user, std::size_t place) {
    const TermId id = user.args[place];
    const Term& term = terms_[id];
    const Rank own = rank_of(user.op);
    const bool goes_on =
        place == 0 && (own >= Rank::Sum || (term.op == user.op && own != Rank::Comparison));
    if (goes_on) return write(id, own);
    if (own == Rank::Bits && term.op == Op::Sub && is(term.args[0], -1) && !names_.contains(id)) {
      text_ += '~';
      return write(term.args[1], Rank::Unary);
    }
    const bool is_negated = own == Rank::Comparison && term.op == Op::Not;
    if (is_negated) text_ += '(';
    write(id, own == Rank::Bits ? Rank::Unary : static_cast<Rank>(static_cast<int>(own) + 1));
    if (is_negated) text_ += ')';
  }

  void write_call(std::span<const TermId> parts) {
    const std::string_view name = terms_.variable_of(parts[0]).name;
    const bool is_array = name.ends_with("[]");
    text_ += is_array ? name.substr(0, name.size() - 2) : name;
    for (std::size_t i = 1; i < parts.size(); ++i) {
      text_ += is_array ? "[" : i == 1 ? "(" : ", ";
      write(parts[i], Rank::Conditional);
      if (is_array) text_ += ']';
    }
    if (!is_array) text_ += ')';
  }

  const Terms& terms_;
  const BoundNames& names_;
  std::string text_;
};

}  // namespace

std::string write_c_expression(const Terms& terms, TermId root, const BoundNames& names) {
  return Writer(terms, names).spell(root);
}

}  // namespace shapesat::rules

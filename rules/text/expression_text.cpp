#include "rules/text/expression_text.h"

#include <utility>

namespace shapesat::rules {
namespace {

Precedence precedence_of(const Term& term) {
  return term.op == Op::Int && term.value < 0 ? Precedence::Unary : about(term.op).precedence;
}

class Writer {
 public:
  Writer(const Terms& terms, const BoundNames& names, std::size_t operators)
      : terms_(terms), names_(names), operators_(operators) {}

  Printed spell(TermId id) && {
    write(id, Precedence::Conditional);
    return {std::move(text_), names_.contains(id) ? Precedence::Atom : precedence_of(terms_[id])};
  }

 private:
  void write(TermId id, Precedence context) {
    const Term& term = terms_[id];
    if (const auto named = names_.find(id); named != names_.end()) {
      text_ += named->second;
    } else if (term.op == Op::Var) {
      text_ += terms_.variable_of(id).name;
    } else if (term.op == Op::Bool) {
      text_ += term.value != 0 ? "True" : "False";
    } else if (term.op == Op::Int) {
      text_ += std::to_string(term.value);
    } else if (operators_ == 0) {
      text_ += "...";
    } else {
      const bool bracket = precedence_of(term) < context;
      if (bracket) text_ += '(';
      write_operator(term);
      if (bracket) text_ += ')';
    }
  }

  void write_operator(const Term& term) {
    --operators_;
    const Precedence own = precedence_of(term);
    if (is_application(term.op)) {
      write_call(term);
      text_ += ')';
    } else if (own == Precedence::Atom) {
      (text_ += symbol(term.op)) += '(';
      write_arguments(term);
      text_ += ')';
    } else if (term.op == Op::If) {
      write(term.args[1], Precedence::Or);
      text_ += " if ";
      write(term.args[0], Precedence::Or);
      text_ += " else ";
      write(term.args[2], Precedence::Conditional);
    } else if (arity(term.op) == 1) {
      (text_ += about(term.op).python) += own == Precedence::Unary ? "" : " ";
      write(term.args[0], own);
    } else {
      write_operand(term, 0, is_comparison(term.op) ? tighter(own) : own);
      ((text_ += ' ') += symbol(term.op)) += ' ';
      write_operand(term, 1, tighter(own));
    }
  }

  /// Few readers know how bit operators rank, so another operator among them gets brackets. There
  /// `-1 - a` is written `~a`, which is read as the same graph.
  void write_operand(const Term& user, std::size_t place, Precedence context) {
    const TermId id = user.args[place];
    const Term& term = terms_[id];
    if (!is_bit_operator(user.op)) {
      write(id, is_bit_operator(term.op) ? Precedence::Unary : context);
    } else if (is_inversion(id)) {
      --operators_;
      text_ += '~';
      write(term.args[1], Precedence::Unary);
    } else {
      write(id, term.op == user.op ? context : Precedence::Unary);
    }
  }

  [[nodiscard]] bool is_inversion(TermId id) const {
    const Term& term = terms_[id];
    return term.op == Op::Sub && operators_ > 0 && !names_.contains(id) &&
           terms_[term.args[0]].op == Op::Int && terms_[term.args[0]].value == -1 &&
           terms_[term.args[1]].op != Op::Int;
  }

  /// All but the closing bracket.
  void write_call(const Term& call) {
    if (const Term& function = terms_[call.args[0]]; function.op == Op::Partial) {
      write_call(function);
      text_ += ", ";
    } else {
      write(call.args[0], Precedence::Atom);
      text_ += '(';
    }
    write(call.args[1], Precedence::Conditional);
  }

  /// `min(min(a, b), c)` is written `min(a, b, c)`, which is read as the same graph.
  void write_arguments(const Term& call) {
    const TermId first = call.args[0];
    if (continues_chain(call, terms_[first]) && !names_.contains(first) && operators_ > 0) {
      --operators_;
      write_arguments(terms_[first]);
    } else {
      write(first, Precedence::Conditional);
    }
    if (arity(call.op) == 1) return;
    text_ += ", ";
    write(call.args[1], Precedence::Conditional);
  }

  const Terms& terms_;
  const BoundNames& names_;
  std::size_t operators_;
  std::string text_;
};

}  // namespace

std::string Printed::at(Precedence context) const {
  return precedence < context ? '(' + text + ')' : text;
}

bool continues_chain(const Term& term, const Term& first) {
  if (term.op == Op::Min || term.op == Op::Max) return first.op == term.op;
  if (is_bit_operator(term.op)) return first.op == term.op;
  return arity(term.op) == 2 && !is_comparison(term.op) &&
         precedence_of(term) != Precedence::Atom && precedence_of(first) == precedence_of(term);
}

Printed write_expression(const Terms& terms, TermId root, const BoundNames& names,
                         std::size_t operators) {
  return Writer(terms, names, operators).spell(root);
}

}  // namespace shapesat::rules

#include "rules/z3/smtlib.h"

#include <fmt/format.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "rules/z3/admission.h"

namespace shapesat::rules {
namespace {

/// SMT-LIB's own `div` and `mod` are Euclidean, and say nothing about a divisor of 0.
constexpr std::string_view kPrelude = R"((set-logic ALL)
(define-fun py.div ((a Int) (b Int)) Int (ite (> b 0) (div a b) (ite (< b 0) (div (- a) (- b)) 0)))
(define-fun py.mod ((a Int) (b Int)) Int (ite (> b 0) (mod a b) (ite (< b 0) (- (mod (- a) (- b))) a)))
(define-fun py.min ((a Int) (b Int)) Int (ite (< a b) a b))
(define-fun py.max ((a Int) (b Int)) Int (ite (< a b) b a))
)";

/// Quoting does not help with these: `|div|` is the same symbol as `div`.
constexpr std::string_view kReserved =
    " _ abs and as assert bag char const distinct div divisible echo exists exit false forall fp "
    "is_int ite lambda let match mod not or par pi euler pop push rem reset select store to_int "
    "to_real true xor implies iff if BINARY DECIMAL HEXADECIMAL NUMERAL STRING ";

std::string numeral(std::int64_t value) {
  return value < 0 ? fmt::format("(- {})", std::to_string(value).substr(1)) : std::to_string(value);
}

bool is_word_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// A plain word stays as it is. Any other name is quoted and gets a prefix that no word, and none
/// of the script's own names, has.
std::string escaped(std::string_view name) {
  bool plain = !name.empty() && name[0] > '9' &&
               kReserved.find(fmt::format(" {} ", name)) == std::string_view::npos;
  std::string quoted = "|$";
  for (const char c : name) {
    plain = plain && is_word_character(c);
    const bool safe = c >= ' ' && c <= '~' && c != '|' && c != '\\' && c != '%';
    quoted += safe ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return plain ? std::string(name) : quoted + "|";
}

class Script {
 public:
  /// Declares or defines every term that `roots` reach.
  Script(const Terms& terms, std::span<const TermId> roots) : terms_(terms), names_(terms.count()) {
    const std::vector<TermId> order = terms.reached(roots);
    for (const TermId id : order) {
      const Term& term = terms[id];
      if (term.op == Op::Int) names_[id] = numeral(term.value);
      if (term.op == Op::Bool) names_[id] = term.value != 0 ? "true" : "false";
      if (term.op == Op::Var) declare(id);
    }
    std::size_t count = 0;
    for (const TermId id : order) {
      if (terms[id].operands().empty()) continue;
      std::string body = fmt::format("({}", about(terms[id].op).smtlib);
      for (const TermId operand : terms[id].operands()) body += " " + names_[operand];
      names_[id] = fmt::format("t.{}", count++);
      write_definition(names_[id], id, body + ")");
    }
  }

  void assume(TermId id) { text_ += fmt::format("(assert {})\n", names_[id]); }
  void define(std::string_view name, TermId id) { write_definition(name, id, names_[id]); }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  [[nodiscard]] std::string_view sort_of(TermId id) const {
    return terms_[id].is_bool ? "Bool" : "Int";
  }

  void declare(TermId id) {
    const Variable& variable = terms_.variable_of(id);
    names_[id] = escaped(variable.name);
    text_ += fmt::format("(declare-const {} {})\n", names_[id], sort_of(id));
    if (variable.sort == Sort::Bool) return;
    const std::int64_t least = variable.sort == Sort::Dim ? 0 : kInt64Min;
    text_ += fmt::format("(assert (<= {} {} {}))\n", numeral(least), names_[id], kInt64Max);
  }

  void write_definition(std::string_view name, TermId id, std::string_view body) {
    text_ += fmt::format("(define-fun {} () {} {})\n", name, sort_of(id), body);
  }

  const Terms& terms_;
  std::vector<std::string> names_;
  std::string text_{kPrelude};
};

}  // namespace

std::string to_smtlib(const Terms& terms, const ScalarProgram& program) {
  Terms graph = terms;
  const Admission admission = admission_of(graph, program);
  std::vector<TermId> roots = program.outputs;
  roots.insert(roots.end(), {admission.assumed, admission.accepted});
  Script script(graph, roots);
  if (admission.assumed != graph.boolean(true)) script.assume(admission.assumed);
  script.define("accepted.all", admission.accepted);
  for (std::size_t i = 0; i < program.outputs.size(); ++i) {
    script.define(fmt::format("output.{}", i), program.outputs[i]);
  }
  return script.text();
}

}  // namespace shapesat::rules

#include "rules/z3/smtlib.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

constexpr std::string_view kTruncation =
    R"((define-fun c.div ((a Int) (b Int)) Int (ite (= (< a 0) (< b 0)) (py.div a b) (- (py.div (- a) b))))
(define-fun c.mod ((a Int) (b Int)) Int (- a (* b (c.div a b))))
)";

constexpr std::string_view kBits =
    R"((define-fun-rec py.and ((a Int) (b Int)) Int (ite (or (= a 0) (= b (- 1))) a (ite (or (= b 0) (= a (- 1))) b
  (+ (* 2 (py.and (div a 2) (div b 2))) (ite (= (mod a 2) 0) 0 (mod b 2))))))
(define-fun py.or ((a Int) (b Int)) Int (- (+ a b) (py.and a b)))
(define-fun py.xor ((a Int) (b Int)) Int (- (+ a b) (* 2 (py.and a b))))
(define-fun-rec py.pow2 ((k Int)) Int (ite (<= k 0) 1 (* 2 (py.pow2 (- (py.min k 63) 1)))))
(define-fun py.shl ((a Int) (k Int)) Int (* a (py.pow2 k)))
(define-fun py.shr ((a Int) (k Int)) Int (div a (py.pow2 k)))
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
    if (has_operator(terms, roots, truncates)) text_ += kTruncation;
    if (has_operator(terms, roots, is_bit_operator)) text_ += kBits;
    for (const TermId id : order) {
      const Term& term = terms[id];
      if (term.op == Op::Int) names_[id] = numeral(term.value);
      if (term.op == Op::Bool) names_[id] = term.value != 0 ? "true" : "false";
      if (term.op == Op::Var) declare(id);
    }
    std::size_t count = 0;
    for (const TermId id : order) {
      const Term& term = terms[id];
      if (size_of(term.op) == 0) continue;
      const bool is_call = term.op == Op::Call;
      std::string body = fmt::format("({}", about(term.op).smtlib);
      const std::vector<TermId> parts =
          is_call ? parts_of_call(terms, id)
                  : std::vector(term.operands().begin(), term.operands().end());
      for (const TermId part : parts) body += (body.size() > 1 ? " " : "") + names_[part];
      names_[id] = fmt::format("t.{}", count++);
      write_definition(names_[id], id, body + ")");
      if (is_call) write_range(names_[id], terms.variable_of(parts[0]).sort);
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
    if (variable.parameters > 0) {
      const std::vector<std::string_view> sorts(variable.parameters, "Int");
      text_ += fmt::format("(declare-fun {} ({}) Int)\n", names_[id], fmt::join(sorts, " "));
      return;
    }
    text_ += fmt::format("(declare-const {} {})\n", names_[id], sort_of(id));
    if (variable.sort != Sort::Bool) write_range(names_[id], variable.sort);
  }

  void write_range(std::string_view name, Sort sort) {
    const std::int64_t least = sort == Sort::Dim ? 0 : kInt64Min;
    text_ += fmt::format("(assert (<= {} {} {}))\n", numeral(least), name, kInt64Max);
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

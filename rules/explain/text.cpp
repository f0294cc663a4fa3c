#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "rules/explain/explanation.h"
#include "rules/text/printer.h"

namespace shapesat::rules {
namespace {

/// A subterm gets a name if it would be written with more operators than this, or than the
/// smaller number if it occurs in several places.
constexpr std::size_t kLongestSubterm = 14;
constexpr std::size_t kLongestRepeatedSubterm = 5;

/// Writes terms on one line each, with names for their long subterms.
class Abbreviator {
 public:
  /// `roots` are all the terms that will be written.
  Abbreviator(const Terms& terms, std::span<const TermId> roots)
      : terms_(terms), entries_(terms.count()) {
    const std::vector<TermId> reached = terms.reached(roots);
    for (const TermId id : reached) {
      for (const TermId operand : terms[id].operands()) ++entries_[operand].uses;
    }
    for (const TermId id : reached) {
      Entry& entry = entries_[id];
      entry.operators = arity(terms[id].op) == 0 ? 0 : 1;
      for (const TermId operand : terms[id].operands()) {
        if (!entries_[operand].named) entry.operators += entries_[operand].operators;
      }
      entry.named = entry.operators > (entry.uses > 1 ? kLongestRepeatedSubterm : kLongestSubterm);
    }
  }

  /// With its top operator written out.
  std::string in_full(TermId id) {
    define_below(id);
    return to_line(short_terms_, entries_[id].written);
  }
  /// By its name, if it has one.
  std::string briefly(TermId id) {
    define_below(id);
    return to_line(short_terms_, reference(id));
  }

  /// The lines that define the names which have come into use since the last call.
  std::vector<std::string> take_definitions() { return std::exchange(definitions_, {}); }

 private:
  struct Entry {
    std::size_t uses = 0;
    std::size_t operators = 0;
    bool named = false;
    /// Both are in `short_terms_`.
    TermId written = kNoTerm;
    TermId name = kNoTerm;
  };

  void define_below(TermId root) {
    for (std::vector<TermId> stack{root}; !stack.empty();) {
      const TermId id = stack.back();
      const std::span<const TermId> operands = terms_[id].operands();
      const auto missing = std::ranges::find(
          operands, kNoTerm, [&](TermId operand) { return entries_[operand].written; });
      if (missing != operands.end()) {
        stack.push_back(*missing);
        continue;
      }
      if (entries_[id].written == kNoTerm) entries_[id].written = write(id);
      stack.pop_back();
    }
  }

  TermId write(TermId id) {
    Term term = terms_[id];
    if (term.op == Op::Int) return short_terms_.integer(term.value);
    if (term.op == Op::Bool) return short_terms_.boolean(term.value != 0);
    if (term.op == Op::Var) {
      return short_terms_.variable(terms_.variable_of(id).name, terms_.variable_of(id).sort);
    }
    for (TermId& operand : std::span(term.args).first(arity(term.op))) operand = reference(operand);
    return short_terms_.apply(term.op, term.args[0], term.args[1], term.args[2]);
  }

  TermId reference(TermId id) {
    Entry& entry = entries_[id];
    if (!entry.named) return entry.written;
    if (entry.name == kNoTerm) {
      // No program can use such a name.
      const std::string name = '$' + std::to_string(++names_);
      entry.name = short_terms_.variable(name, terms_[id].is_bool ? Sort::Bool : Sort::Int);
      definitions_.push_back(name + " = " + to_line(short_terms_, entry.written));
    }
    return entry.name;
  }

  const Terms& terms_;
  std::vector<Entry> entries_;
  Terms short_terms_;
  std::vector<std::string> definitions_;
  std::size_t names_ = 0;
};

std::vector<TermId> written_terms(const Explanation& explanation) {
  std::vector<TermId> roots;
  for (const Goal& goal : explanation.goals) roots.push_back(goal.to);
  for (const egraph::Reason reason : explanation.proof.reasons()) {
    const Step& step = explanation.derivation[reason];
    if (step.reason == Step::Reason::NormalForm) continue;
    roots.insert(roots.end(), {step.before, step.after});
    if (step.reason != Step::Reason::Rule) continue;
    roots.insert(roots.end(), step.bindings.begin(), step.bindings.end());
    for (const ProvedCondition& condition : step.conditions) roots.push_back(condition.claim);
  }
  return roots;
}

class TextWriter {
 public:
  explicit TextWriter(const Explanation& explanation)
      : explanation_(explanation), names_(explanation.terms, written_terms(explanation)) {}

  std::string write() && {
    for (const Goal& goal : explanation_.goals) write_goal(goal);
    if (text_.empty()) return "no integer arithmetic to explain";
    text_.pop_back();
    return std::move(text_);
  }

 private:
  /// A larger input is not repeated: the user has it.
  static constexpr std::size_t kOperatorsOfInput = 16;
  static constexpr std::size_t kOperatorsCounted = 1'000;

  void write_goal(const Goal& goal) {
    if (goal.kind == Goal::Kind::Output) {
      text_ += "output " + std::to_string(goal.index);
    } else {
      text_ += goal.kind == Goal::Kind::Check ? "require" : "extent";
    }
    const std::size_t size = size_up_to(explanation_.terms, goal.from, kOperatorsCounted);
    const char* const unit = size < kOperatorsCounted ? " operators\n" : " operators or more\n";
    text_ += size <= kOperatorsOfInput ? ": " + to_line(explanation_.terms, goal.from) + '\n'
                                       : ": " + std::to_string(size) + unit;
    if (goal.from == goal.to) return add("  unchanged\n");
    const bool all_shown_above = next_reason_ == goal.reasons_end;
    std::size_t quiet = 0;
    for (; next_reason_ < goal.reasons_end; ++next_reason_) {
      const Step& step = explanation_.derivation[explanation_.proof.reasons()[next_reason_]];
      if (step.reason == Step::Reason::NormalForm) {
        ++quiet;
      } else {
        write_step(step);
      }
    }
    std::string remark;
    if (!goal.shown) {
      remark = "  (the steps were not recorded)";
    } else if (all_shown_above) {
      remark = "  (by the steps above)";
    } else if (quiet > 0) {
      remark = "  (with " + std::to_string(quiet) + " normal-form step" + (quiet > 1 ? "s)" : ")");
    }
    add("  = " + names_.in_full(goal.to) + remark + '\n');
  }

  void write_step(const Step& step) {
    const std::string number = "  " + std::to_string(++steps_) + ". ";
    const std::string indent(number.size() + 2, ' ');
    std::string lines = number + (step.reason == Step::Reason::Facts ? "facts" : step.name);
    lines += ": " + names_.in_full(step.before);
    lines += " -> " + names_.briefly(step.after) + '\n';
    const std::span<const Variable> variables = bound_variables(explanation_.rules, step);
    for (std::size_t i = 0; i < variables.size(); ++i) {
      lines += i == 0 ? indent + "with " : ", ";
      lines += variables[i].name + " = " + names_.briefly(step.bindings[i]);
    }
    if (!variables.empty()) lines += '\n';
    for (const ProvedCondition& condition : step.conditions) {
      lines += indent;
      if (step.reason == Step::Reason::Rule)
        lines += "when " + names_.in_full(condition.claim) + ", ";
      lines += "proved by " + std::string(to_string(condition.method)) + '\n';
    }
    add(lines);
  }

  void add(const std::string& lines) {
    for (const std::string& definition : names_.take_definitions())
      text_ += "  " + definition + '\n';
    text_ += lines;
  }

  const Explanation& explanation_;
  Abbreviator names_;
  std::string text_;
  std::size_t next_reason_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace

std::string to_text(const Explanation& explanation) { return TextWriter(explanation).write(); }

}  // namespace shapesat::rules

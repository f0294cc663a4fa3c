#include "rules/term/evaluate.h"

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <set>
#include <utility>

namespace shapesat::rules {
namespace {

using Big = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                          boost::multiprecision::et_off>;

/// The value of one term.
struct Cell {
  enum class Form : std::uint8_t { Small, Large, TooLarge };

  Form form = Form::Small;
  /// The number, or with `Large` its index among the big ones.
  std::int64_t number = 0;
  TermId failed_operator = kNoTerm;

  [[nodiscard]] bool is_zero() const { return form == Form::Small && number == 0; }
};

}  // namespace

/// The reached terms in order, with their operands renumbered to match.
class Evaluator::Tape {
 public:
  Tape(const Terms& terms, std::span<const TermId> roots)
      : ids_(terms.reached(roots)), cells_(ids_.size()) {
    steps_.reserve(ids_.size());
    for (const TermId id : ids_) {
      Term& step = steps_.emplace_back(terms[id]);
      for (TermId& arg : std::span(step.args.data(), arity(step.op))) arg = position(arg);
    }
  }

  void move_to(const Point& point, const Calls& calls) {
    bigs_.clear();
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const Term& step = steps_[i];
      if (step.op == Op::Var) {
        const auto index = static_cast<std::size_t>(step.value);
        cells_[i] = {.number = index < point.size() ? point[index] : 0};
      } else if (arity(step.op) == 0) {
        cells_[i] = {.number = step.value};
      } else {
        cells_[i] = short_circuits(step.op) ? choose(step) : calculate(step, ids_[i]);
        if (is_application(step.op)) look_up(step, calls, cells_[i]);
      }
    }
  }

  [[nodiscard]] const Cell& operator[](TermId id) const { return cells_[position(id)]; }

  [[nodiscard]] Big exact(const Cell& cell) const {
    if (cell.form == Cell::Form::Small) return cell.number;
    return bigs_[static_cast<std::size_t>(cell.number)];
  }

 private:
  [[nodiscard]] TermId position(TermId id) const {
    return static_cast<TermId>(std::ranges::lower_bound(ids_, id) - ids_.begin());
  }

  [[nodiscard]] Cell choose(const Term& step) const {
    const Cell& test = cells_[step.args[0]];
    if (test.form == Cell::Form::TooLarge) return test;
    Cell chosen = test;
    if (step.op == Op::If) {
      chosen = cells_[step.args[test.is_zero() ? 2 : 1]];
    } else if (test.is_zero() == (step.op == Op::Or)) {
      chosen = cells_[step.args[1]];
    }
    if (test.failed_operator != kNoTerm) chosen.failed_operator = test.failed_operator;
    return chosen;
  }

  void look_up(const Term& step, const Calls& calls, Cell& result) const {
    const Cell& function = cells_[step.args[0]];
    const Cell& argument = cells_[step.args[1]];
    if (function.form != Cell::Form::Small || argument.form != Cell::Form::Small) return;
    const auto entry = calls.find({function.number, argument.number});
    if (entry != calls.end()) result.number = entry->second;
  }

  Cell calculate(const Term& step, TermId id) {
    const Cell& a = cells_[step.args[0]];
    const Cell& b = cells_[step.operands().back()];
    Cell result{.form = Cell::Form::TooLarge};
    if (a.form == Cell::Form::Small && b.form == Cell::Form::Small) {
      const Wide number = exact_value<Wide>(step.op, a.number, b.number);
      result =
          fits_int64(number) ? Cell{.number = static_cast<std::int64_t>(number)} : store(number);
    } else if (a.form != Cell::Form::TooLarge && b.form != Cell::Form::TooLarge) {
      result = store(exact_value(step.op, exact(a), exact(b)));
    }
    result.failed_operator = a.failed_operator != kNoTerm ? a.failed_operator : b.failed_operator;
    const Wide last = b.form == Cell::Form::Small ? b.number : kInfinity;
    if (result.failed_operator == kNoTerm && fails_at(step.op, last)) result.failed_operator = id;
    return result;
  }

  Cell store(Big number) {
    if (kInt64Min <= number && number <= kInt64Max) {
      return {.number = static_cast<std::int64_t>(number)};
    }
    if (msb(abs(number)) >= kMaxValueBits) return {.form = Cell::Form::TooLarge};
    bigs_.push_back(std::move(number));
    return {.form = Cell::Form::Large, .number = std::ssize(bigs_) - 1};
  }

  std::vector<TermId> ids_;
  std::vector<Term> steps_;
  std::vector<Cell> cells_;
  std::vector<Big> bigs_;
};

Evaluator::Evaluator(const Terms& terms, std::span<const TermId> roots)
    : tape_(std::make_unique<Tape>(terms, roots)) {}
Evaluator::Evaluator(Evaluator&&) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&&) noexcept = default;
Evaluator::~Evaluator() = default;

void Evaluator::move_to(const Point& point, const Calls& calls) { tape_->move_to(point, calls); }

std::optional<Value> Evaluator::value(TermId id) const {
  const Cell& cell = (*tape_)[id];
  if (cell.form == Cell::Form::TooLarge) return std::nullopt;
  if (cell.form == Cell::Form::Small) return Value{.small = cell.number};
  return Value{.digits = tape_->exact(cell).str()};
}

bool Evaluator::is_true(TermId id) const {
  const Cell& cell = (*tape_)[id];
  return cell.form != Cell::Form::TooLarge && !cell.is_zero();
}

TermId Evaluator::failed_operator(TermId id) const { return (*tape_)[id].failed_operator; }

std::string to_string(const Value& value, bool is_bool) {
  if (is_bool) return value.small != 0 ? "True" : "False";
  return value.fits_int64() ? std::to_string(value.small) : value.digits;
}

NamedValues named_values(const Terms& terms, std::span<const TermId> roots, const Point& point,
                         const Calls& calls) {
  NamedValues values;
  std::vector<TermId> reached_calls;
  for (const TermId id : terms.reached(roots)) {
    if (terms[id].op == Op::Call) reached_calls.push_back(id);
    if (terms[id].op != Op::Var || terms.is_function(id)) continue;
    const auto index = static_cast<std::size_t>(terms[id].value);
    values.emplace_back(terms.variable_of(id).name, index < point.size() ? point[index] : 0);
  }
  Evaluator evaluator(terms, reached_calls);
  evaluator.move_to(point, calls);
  const auto value_of = [&](TermId id) { return evaluator.value(id).value_or(Value{0, "..."}); };
  std::set<std::string> named;
  for (const TermId call : reached_calls) {
    const std::vector<TermId> parts = parts_of_call(terms, call);
    std::string name = terms.variable_of(parts[0]).name;
    for (std::size_t i = 1; i < parts.size(); ++i) {
      name += (i == 1 ? "(" : ", ") + to_string(value_of(parts[i]));
    }
    if (named.insert(name).second) values.emplace_back(name + ')', value_of(call).small);
  }
  return values;
}

std::string describe(const Terms& terms, std::span<const TermId> roots, const Point& point,
                     const Calls& calls) {
  std::string text;
  for (const auto& [name, value] : named_values(terms, roots, point, calls)) {
    const std::optional<TermId> variable = terms.find_variable(name);
    if (!text.empty()) text += ", ";
    text += name + "=" + to_string({.small = value}, variable && terms[*variable].is_bool);
  }
  return text;
}

std::optional<Value> evaluate(const Terms& terms, TermId root, const Point& point) {
  Evaluator evaluator(terms, {&root, 1});
  evaluator.move_to(point);
  return evaluator.value(root);
}

namespace {

/// `Accepted` if the program may go on.
Outcome examine(const Evaluator& evaluator, TermId term, Check::Kind kind) {
  using enum Outcome::Kind;
  const bool assumed = kind == Check::Kind::Assume;
  if (const TermId division = evaluator.failed_operator(term); division != kNoTerm) {
    return {.kind = assumed ? AssumptionBroken : DivisionByZero, .division = division};
  }
  if (evaluator.is_true(term)) return {};
  if (!evaluator.value(term)) return {.kind = TooLarge};
  if (kind == Check::Kind::Evaluate) return {};
  return {.kind = assumed ? AssumptionBroken : RequirementFailed};
}

}  // namespace

Outcome run(Evaluator& evaluator, const ScalarProgram& program, const Point& point) {
  evaluator.move_to(point);
  for (const bool assumptions : {true, false}) {
    for (std::size_t i = 0; i < program.checks.size(); ++i) {
      const Check& check = program.checks[i];
      if ((check.kind == Check::Kind::Assume) != assumptions) continue;
      Outcome stop = examine(evaluator, check.term, check.kind);
      if (stop.kind == Outcome::Kind::Accepted) continue;
      stop.check = i;
      return stop;
    }
  }
  Outcome outcome;
  for (const TermId output : program.outputs) {
    Outcome stop = examine(evaluator, output, Check::Kind::Evaluate);
    if (stop.kind != Outcome::Kind::Accepted) return stop;
    outcome.outputs.push_back(evaluator.value(output).value_or(Value{}));
  }
  return outcome;
}

Outcome run(const Terms& terms, const ScalarProgram& program, const Point& point) {
  Evaluator evaluator(terms, roots_of(program));
  return run(evaluator, program, point);
}

}  // namespace shapesat::rules

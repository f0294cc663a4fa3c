#include "backend/codegen/exact_writer.h"

#include <algorithm>
#include <utility>

namespace shapesat::backend {
namespace {

using rules::Interval;
using Number = ExactWriter::Number;

constexpr Interval kInt64{rules::kInt64Min, rules::kInt64Max};

/// What follows a return can rely on it, but NVRTC's time grows with the returns times the outputs.
constexpr std::size_t kMostEarlyReturns = 8;

/// For operands that have not failed, and a result that fits.
std::string plain_expression(Op op, std::span<const Number> operands, bool truncation_floors) {
  std::vector<std::string> values;
  for (const Number& operand : operands) values.push_back(operand.value());
  // Two literals would meet as 32-bit numbers.
  if (values.size() == 2 && values[0].front() < 'A' && values[1].front() < 'A') {
    values[0] = "i64(" + values[0] + ")";
  }
  const std::string_view truncating = op == Op::Div ? "{0} / {1}" : "{0} % {1}";
  return c_expression(truncation_floors ? truncating : rules::about(op).c, "i64", values);
}

std::string checked_expression(Op op, std::span<const Number> operands) {
  std::vector<std::string> names;
  for (const Number& operand : operands) names.push_back(operand.name);
  const std::string_view pattern = rules::about(op).checked_c;
  if (!pattern.empty()) return c_expression(pattern, "i64", names);
  return fmt::format("outcome({}, {}, {})", names.front(), names.back(),
                     plain_expression(op, operands, false));
}

}  // namespace

ExactWriter::ExactWriter(Terms& terms, Text& text, rules::Context* context)
    : terms_(&terms), text_(&text), context_(context) {}

void ExactWriter::bind(TermId variable, std::string name) {
  variables_[variable] = std::move(name);
}

Number ExactWriter::write(TermId id) {
  post_order(
      *terms_, id, [this](TermId term) { return numbers_.contains(term); },
      [this](TermId term) {
        Number number = rules::arity((*terms_)[term].op) == 0 ? leaf(term) : operate(term);
        numbers_.emplace(term, std::move(number));
        written_.push_back(term);
      });
  return numbers_.at(id);
}

void ExactWriter::trust(TermId id) {
  Number& number = numbers_.at(id);
  if (!number.checked) return;
  number = {number.value(), false, number.range};
  written_.push_back(id);
}

void ExactWriter::leave() {
  for (; written_.size() > scopes_.back(); written_.pop_back()) numbers_.erase(written_.back());
  scopes_.pop_back();
}

Number ExactWriter::leaf(TermId id) const {
  const rules::Term& term = (*terms_)[id];
  if (term.op != Op::Var)
    return {integer_literal(term.value), false, Interval::exactly(term.value)};
  const bool is_size = terms_->variable_of(id).sort != rules::Sort::Int;
  return {variables_.at(id), false, {is_size ? 0 : kInt64.low, term.is_bool ? 1 : kInt64.high}};
}

/// Whether `id`, which lies in `range`, compares so with 0.
bool ExactWriter::proves(TermId id, Op comparison, const Interval& range) const {
  if (range.low > 0 || (comparison == Op::Ge && range.low == 0)) return true;
  if (comparison == Op::Ne && range.high < 0) return true;
  return context_ != nullptr && context_->decide(terms_->apply(
                                    comparison, id, terms_->integer(0))) == rules::Verdict::Holds;
}

Number ExactWriter::operate(TermId id) {
  const rules::Term term = (*terms_)[id];
  std::vector<Number> operands;
  for (const TermId operand : term.operands()) operands.push_back(numbers_.at(operand));
  Interval range = value_range(term.op, operands.front().range, operands[operands.size() / 2].range,
                               operands.back().range);
  bool plain = std::ranges::none_of(operands, &Number::checked);
  if (plain && context_ != nullptr && meet(range, kInt64) != range) {
    range = meet(range, context_->range(id));
  }
  bool truncation_floors = false;
  if (plain && about(term.op).fails == rules::Fails::AtZero) {
    truncation_floors = rules::is_division(term.op) &&
                        proves(term.args[0], Op::Ge, operands[0].range) &&
                        proves(term.args[1], Op::Gt, operands[1].range);
    plain = truncation_floors || proves(term.args[1], Op::Ne, operands[1].range);
  }
  if (plain && rules::is_shift(term.op)) {
    plain = operands[1].range.low >= 0 && operands[1].range.high <= rules::kLargestShift;
  }
  plain = plain && (truncation_floors || meet(range, kInt64) == range);
  // A number that did not fail fits, whatever its range says.
  range = meet(range, kInt64);
  Number result{fmt::format("t{}", statements_++), !plain, range.empty() ? kInt64 : range};
  text_->line("const {} {} = {};", plain ? "i64" : "Checked", result.name,
              plain ? plain_expression(term.op, operands, truncation_floors)
                    : checked_expression(term.op, operands));
  return result;
}

std::string formula_name(const Module& module, std::size_t number) {
  return module.formulas.size() == 1 ? "evaluate_shapes" : fmt::format("evaluate_part_{}", number);
}

std::string write_formula(Module& module, const rules::Simplifier& like, std::size_t number) {
  Terms& terms = module.terms;
  const Formula& formula = module.formulas[number];
  rules::Context context = like.context(terms);
  const bool reasons = like.options().effort != rules::Effort::None;
  Text text;
  ExactWriter writer(terms, text, reasons ? &context : nullptr);
  std::string parameters;
  std::string arguments;
  for (std::size_t k = 0; k < formula.parameters.size(); ++k) {
    writer.bind(formula.parameters[k], fmt::format("a{}", k));
    parameters += fmt::format("const i64 a{}, ", k);
    arguments += fmt::format("a{}, ", k);
  }
  const auto open = [&](std::string_view name) {
    text.put("// Fills `results` and returns 0, or returns the number of a failure.");
    text.open(fmt::format("ANYWHERE i32 {}({}i64* results)", name, parameters));
    text.put("i32 failure = 0;");
  };
  const auto close = [&] {
    text.put("return failure;");
    text.close();
  };
  const auto note = [&](const std::string& failure) {
    text.line("failure = failure != 0 ? failure : {};", failure);
  };
  std::size_t returns = 0;
  const auto exactly = [&](TermId id) {
    const Number result = writer.write(id);
    if (result.checked && returns < kMostEarlyReturns) {
      ++returns;
      text.line("if ({0}.failure != 0) return {0}.failure;", result.name);
      writer.trust(id);
    } else if (result.checked) {
      note(result.name + ".failure");
    }
    return result.value();
  };

  open(formula_name(module, number));
  for (const Require& sign : formula.signs)
    note(fmt::format("{} ? 0 : {}", exactly(sign.condition), sign.failure));
  if (!formula.signs.empty()) text.put("if (failure != 0) return failure;");
  for (const Require& check : formula.checks) {
    const std::string condition = exactly(check.condition);
    if (returns == kMostEarlyReturns) {
      note(fmt::format("{} ? 0 : {}", condition, check.failure));
      continue;
    }
    ++returns;
    text.line("if (!{}) return {};", condition, check.failure);
    // If that contradicts the checks before it, the rest is never reached.
    if (reasons) context.learn(check.condition);
  }
  for (std::size_t k = 0; k < formula.outputs.size(); ++k) {
    text.line("results[{}] = {};", k, exactly(formula.outputs[k]));
  }
  close();
  if (number == 0 || number + 1 < module.formulas.size()) return text.str();
  // The caller of an emitted file gets one function for all outputs.
  open("evaluate_shapes");
  for (std::size_t part = 0, first = 0; part <= number; ++part) {
    note(fmt::format("{}({}results + {})", formula_name(module, part), arguments, first));
    first += module.formulas[part].outputs.size();
  }
  close();
  return text.str();
}

}  // namespace shapesat::backend

#include "frontend/print/c_program.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "frontend/read/advice.h"
#include "rules/context/c_operators.h"
#include "rules/term/definedness.h"
#include "rules/text/parser.h"
#include "rules/text/printer.h"

namespace shapesat::frontend {
namespace {

using rules::Check;

constexpr std::string_view kKeywords =
    " auto bool case char const default do double enum extern false float goto inline int long "
    "register short signed sizeof static struct switch true typedef union unsigned void volatile ";

class CWriter {
 public:
  CWriter(const Program& program, const rules::Simplifier& standard)
      : program_(program),
        rules_(standard.rules()),
        terms_(program.terms),
        context_(standard.context(terms_)) {}

  std::string write() && {
    rules::ScalarProgram body = scalar_program(program_);
    write_declarations();
    std::erase_if(body.checks,
                  [](const Check& check) { return check.kind == Check::Kind::Assume; });
    translate(body);
    rules::Printer printer(terms_, rules::Syntax::C);
    for (const auto& target : program_.c.targets) printer.reserve(target.name);
    for (const TermId root : roots_of(body)) printer.expect(root);
    for (const Check& check : body.checks) append(printer.print(check));
    const rules::Printer::Statement last = printer.print(body.outputs);
    append(last.bindings);
    write_outputs(last.values);
    return fmt::to_string(fmt::join(lines_, "\n"));
  }

 private:
  void append(const std::vector<std::string>& lines) {
    lines_.insert(lines_.end(), lines.begin(), lines.end());
  }

  void write_declarations() {
    for (const Input& input : program_.inputs) {
      if (input.value.scalar == kNoTerm)
        throw rules::Error(input.place,
                           "C has no tensors: declare each extent as a `dim` of its own");
      if (is_among(input.name, kKeywords))
        throw rules::Error(input.place,
                           fmt::format("`{}` is a keyword of C: give it another name", input.name));
      const bool is_declared =
          input.origin == Input::Origin::Declared || program_.source->syntax != rules::Syntax::C;
      if (is_declared && !program_.is_expression)
        lines_.push_back(input.name + ": " + annotation(terms_.variable_of(input.value.scalar)));
    }
    // Each is written out in full, as a binding in it would be no C.
    for (const Check& check : program_.checks) {
      if (check.kind != Check::Kind::Assume) continue;
      context_.assume(check.term);
      if (program_.is_expression || check.place.source != program_.source) continue;
      const std::string line = to_line(terms_, check.term, rules::kMaxNesting);
      if (line.find("...") != std::string::npos)
        throw rules::Error(check.place, "this assumption is too long to be printed on one line");
      lines_.push_back(fmt::format("assume({})", line));
    }
  }

  /// The checks rest on the assumptions alone, and the outputs on the checks too.
  void translate(rules::ScalarProgram& body) {
    rules::Definedness definedness;
    definedness.reset(terms_);
    std::vector<TermId> checks;
    for (Check& check : body.checks) {
      if (check.kind == Check::Kind::Evaluate)
        check = {Check::Kind::Require, definedness.condition(check.term)};
      checks.push_back(check.term);
    }
    use_c_operators(context_, rules_, checks);
    bool has_signs = may_go_negative(context_, checks);
    for (const Check& check : body.checks) context_.assume(check.term);
    use_c_operators(context_, rules_, body.outputs);
    has_signs = has_signs || may_go_negative(context_, body.outputs);
    checks.insert(checks.end(), body.outputs.begin(), body.outputs.end());
    transform(terms_, checks, [&](TermId original, TermId id) {
      const auto is_it = [&](const Input& input) { return input.value.scalar == original; };
      if (terms_[id].op != rules::Op::Var || std::ranges::none_of(program_.inputs, is_it))
        return id;
      const rules::Variable variable = terms_.variable_of(id);
      return terms_.variable(spelling(variable, has_signs), variable.sort, variable.parameters);
    });
    set_roots(body, checks);
  }

  /// With a cast, where C would else compute without a sign or in too few bits.
  [[nodiscard]] std::string spelling(const rules::Variable& variable, bool has_signs) const {
    const auto known = program_.c.inputs.find(variable.name);
    const auto [text, type, subscripts] =
        known != program_.c.inputs.end() ? known->second : CNotation::Input{variable.name};
    std::string_view cast;
    // Of the unsigned inputs only CUDA's have members, and those are known to fit an `int`.
    if (has_signs && is_unsigned(type))
      cast = text.find('.') != std::string::npos ? "(int)" : "(long long)";
    if (program_.c.is_wide && type < CType::Long && variable.sort != rules::Sort::Bool)
      cast = "(long long)";
    return fmt::format("{}{}{}", cast, text, subscripts > 0 ? "[]" : "");
  }

  void write_outputs(std::span<const rules::Printed> values) {
    const std::vector<CNotation::Target>& targets = program_.c.targets;
    const auto is_input = [&](const std::string& name) {
      return std::ranges::count(program_.inputs, name, &Input::name) > 0;
    };
    // An assignment to an input would change the outputs after it.
    const bool keeps_targets =
        !targets.empty() && std::none_of(targets.begin(), targets.end() - 1,
                                         [&](const auto& target) { return is_input(target.name); });
    if (values.size() == 1 && !keeps_targets) {
      lines_.push_back(program_.is_expression ? values[0].text
                                              : fmt::format("return {};", values[0].text));
      return;
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::string name = fmt::format("out{}", i);
      while (is_input(name)) name += '_';
      lines_.push_back(fmt::format(
          "{} = {};", keeps_targets ? targets[i].text : "long long " + name, values[i].text));
    }
  }

  const Program& program_;
  const rules::RuleSet& rules_;
  rules::Terms terms_;
  rules::Context context_;
  std::vector<std::string> lines_;
};

}  // namespace

std::string to_c_source(const Program& program, const rules::Simplifier& standard) {
  return CWriter(program, standard).write();
}

}  // namespace shapesat::frontend

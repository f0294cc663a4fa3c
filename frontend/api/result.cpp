#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "egraph/serialize.h"
#include "frontend/api/access.h"
#include "rules/explain/explanation.h"
#include "rules/explain/verification.h"
#include "rules/term/evaluate.h"
#include "rules/text/json.h"
#include "rules/text/printer.h"

namespace shapesat {
namespace {

const rules::Terms& terms_of(const Program& program) {
  return api::Access::of(program).program.terms;
}

/// Whether two programs have the same checks and outputs, each in its own graph.
bool is_same(const rules::ScalarProgram& a, const rules::Terms& terms_of_a,
             const rules::ScalarProgram& b, const rules::Terms& terms_of_b) {
  rules::Terms common;
  const auto copies = [&](const rules::ScalarProgram& program, const rules::Terms& terms) {
    std::vector<rules::TermId> roots = roots_of(program);
    std::vector<rules::TermId> images(terms.count());
    for (const rules::TermId id : terms.reached(roots)) {
      auto [first, second, third] = terms[id].args;
      for (rules::TermId* operand : {&first, &second, &third}) {
        if (*operand != rules::kNoTerm) *operand = images[*operand];
      }
      images[id] = terms[id].operands().empty() ? common.import(terms, id)
                                                : common.apply(terms[id].op, first, second, third);
    }
    for (rules::TermId& root : roots) root = images[root];
    return roots;
  };
  return copies(a, terms_of_a) == copies(b, terms_of_b);
}

/// Tallies, with what their counts are called. A count without a name is left out.
struct Table {
  std::string_view name;
  std::string_view tried;
  std::string_view succeeded;
  std::vector<rules::Tally> rows;
};

std::array<Table, 3> tables(const rules::Statistics& statistics) {
  Table by_rule{"rules", "matches", "rewrites", statistics.rules};
  std::ranges::stable_sort(by_rule.rows, std::greater{}, &rules::Tally::tried);
  return {Table{"phases", "runs", "", statistics.phases},
          Table{"provers", "asked", "settled", statistics.provers}, std::move(by_rule)};
}

std::string table_text(const Table& table) {
  if (table.rows.empty()) return {};
  std::size_t width = table.name.size();
  for (const rules::Tally& row : table.rows) width = std::max(width, row.name.size() + 2);
  std::string text = fmt::format("\n{:{}} {:>9} {:>9} {:>10}", table.name, width, table.tried,
                                 table.succeeded, "micros");
  for (const rules::Tally& row : table.rows) {
    text += fmt::format("\n  {:{}} {:9} {:>9} {:10.1f}", row.name, width - 2, row.tried,
                        table.succeeded.empty() ? "" : std::to_string(row.succeeded), row.micros);
  }
  return text;
}

rules::Json table_json(const Table& table) {
  return rules::json_array(table.rows, [&](const rules::Tally& row) {
    rules::Json fields{{"name", row.name}, {table.tried, row.tried}};
    if (!table.succeeded.empty()) fields[std::string(table.succeeded)] = row.succeeded;
    fields["micros"] = std::round(row.micros * 10) / 10;
    return fields;
  });
}

}  // namespace

const Program& Result::program() const { return state_->program; }
std::string_view Result::stop() const { return state_->simplified.stop; }
std::chrono::duration<double> Result::time() const { return state_->time; }

std::string Result::egraph_json() const {
  const std::string& text = state_->simplified.egraph_json;
  return text.empty() ? egraph::to_json({}, {}) : text;
}

Verification Result::verify(const Options& options) const {
  // Results repeat, so steps that were not recorded the first time are on a second.
  Options recording = state_->options;
  recording.explain = true;
  recording.interrupt = options.interrupt;
  Simplifier simplifier(recording, api::Access::make<Rules>(state_->set));
  const frontend::Program& read = api::Access::of(program()).program;
  const frontend::ReadOptions& read_options = api::Access::of(program()).options;
  return api::guarded([&] {
    const Result again = simplifier.simplify(api::Access::make<Program>(
        read_program(read.source, api::Access::of(simplifier).simplifier, read_options),
        read_options));
    // A timeout can make them differ, and the steps to this result are then lost.
    if (!is_same(state_->simplified.program, read.terms, again.state_->simplified.program,
                 terms_of(again.program())))
      return Verification{{}, 1, 1, "the result, which a timeout cut short"};
    const rules::Simplified& simplified = again.state_->simplified;
    const frontend::Program& recorded = api::Access::of(again.program()).program;
    rules::Terms terms = recorded.terms;
    const rules::Verification found =
        verify_steps(terms, *state_->set, simplified.input, simplified.program,
                     simplified.derivation, recorded.early_work, api::backstops(options));
    std::vector<rules::TermId> roots{found.claim, found.facts};
    std::erase(roots, rules::kNoTerm);
    Verification verification{api::to_public(found.decision, terms, roots), found.steps,
                              found.undecided};
    if (found.claim != rules::kNoTerm) {
      verification.step = fmt::format("`{}`, from {}", to_line(terms, found.claim), found.origin);
    }
    return verification;
  });
}

std::string Result::explanation(Format format) const {
  const rules::Explanation why =
      explain(terms_of(program()), *state_->set, state_->input, state_->simplified.program,
              state_->simplified.derivation, api::Access::of(program()).program.early_work);
  return format == Format::Json ? to_json(why) : to_text(why);
}

std::string Result::statistics(Format format) const {
  const rules::Statistics& counts = state_->simplified.statistics;
  const std::size_t before = terms_of(program()).size(state_->input.outputs);
  if (format == Format::Json) {
    rules::Json fields{{"input_size", before},
                       {"nodes", counts.nodes},
                       {"classes", counts.classes},
                       {"iterations", counts.iterations}};
    for (const Table& table : tables(counts)) fields[std::string(table.name)] = table_json(table);
    return rules::json_text(fields);
  }
  std::string text = fmt::format("size: {} -> {}\nmicros: {:.1f}\nstop: {}\n", before,
                                 program().size(), time().count() * 1e6, stop());
  text += counts.nodes == 0 ? "e-graph: none was built"
                            : fmt::format("e-graph: {} nodes, {} classes, {} iterations",
                                          counts.nodes, counts.classes, counts.iterations);
  for (const Table& table : tables(counts)) text += table_text(table);
  return text;
}

}  // namespace shapesat

#include "frontend/print/print.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "frontend/limits.h"
#include "frontend/print/shadowing.h"
#include "frontend/read/calls.h"
#include "frontend/read/dtype_names.h"
#include "frontend/read/value.h"
#include "frontend/tensor/arithmetic.h"
#include "frontend/tensor/families/indexing.h"
#include "frontend/tensor/operators.h"
#include "rules/text/printer.h"

namespace shapesat::frontend {
namespace {

constexpr std::size_t kIndent = 4;

bool is_number(const Node& node) {
  return node.op == TensorOp::Scalar || node.op == TensorOp::Real;
}

/// Decides which tensors get a binding. The others are written where they are used.
class Layout {
 public:
  Layout(const Program& program, bool bind_all) : program_(program), uses_(program.nodes.size()) {
    survey(program.body);
    for (const Output& output : program.outputs) use(output.value.tensor, &program.body, true);
    for (const Probe& probe : program.probes) uses_[probe.node].count += 2;
    for (NodeId id = 0; id < uses_.size(); ++id) {
      Use& own = uses_[id];
      const Node& node = program.nodes[id];
      for (const NodeId operand : node.operands) {
        own.operators += uses_[operand].bound ? 0 : uses_[operand].operators;
      }
      const bool deserves_name = !node.name.empty() || own.operators > kMaxInlinedOperators;
      own.bound = own.block != nullptr && !is_number(node) &&
                  (bind_all || own.count != 1 || own.user != own.block ||
                   (deserves_name && !own.is_handed_on));
    }
  }

  [[nodiscard]] bool is_bound(NodeId id) const { return uses_[id].bound; }

 private:
  struct Use {
    /// Where it is computed, and where it is last used.
    const Block* block = nullptr;
    const Block* user = nullptr;
    std::size_t count = 0;
    std::size_t operators = 1;
    /// By a transfer or an output, beside which a name of its own adds nothing.
    bool is_handed_on = false;
    bool bound = false;
  };

  void use(NodeId id, const Block* user, bool hands_on) {
    if (id == kNoNode) return;
    ++uses_[id].count;
    uses_[id].user = user;
    uses_[id].is_handed_on = hands_on;
  }

  void survey(const Block& block) {
    for (const Step& step : block) {
      if (const auto* id = std::get_if<NodeId>(&step.action)) {
        uses_[*id].block = &block;
        for (const NodeId operand : program_.nodes[*id].operands) use(operand, &block, false);
      } else if (const auto* branch = std::get_if<Branch>(&step.action)) {
        survey(branch->when_true);
        survey(branch->when_false);
        hand_on(branch->transfers, branch->when_true, branch->when_false);
      } else if (const auto* loop = std::get_if<Loop>(&step.action)) {
        survey(loop->body);
        hand_on(loop->transfers, block, loop->body);
      }
    }
  }

  void hand_on(const std::vector<Transfer>& transfers, const Block& first, const Block& second) {
    for (const Transfer& transfer : transfers) {
      use(transfer.first.tensor, &first, true);
      use(transfer.second.tensor, &second, true);
    }
  }

  const Program& program_;
  std::vector<Use> uses_;
};

/// The type of a tensor. An extent that is known only once the program runs is `None`.
std::string type_text(const Program& program, NodeId id) {
  return to_string(program.nodes[id].type, [&](TermId extent) {
    std::string text = to_line(program.terms, extent);
    return text.find('#') == std::string::npos ? text : "None";
  });
}

/// The rank that a tensor needs for `probe` to be asked of it.
std::size_t rank_needed(const Probe& probe) {
  if (probe.kind != Probe::Kind::Extent) return 0;
  return static_cast<std::size_t>(std::max(probe.argument + 1, -probe.argument));
}

/// The variables of the probes whose axis only some paths are sure of.
std::unordered_set<TermId> doubtful_probes(const Program& program) {
  std::unordered_map<NodeId, std::size_t> ranks;
  for (const Input& input : program.inputs) ranks[input.value.tensor] = input.least_rank;
  std::unordered_set<TermId> doubtful;
  for (const Probe& probe : program.probes) {
    if (!program.nodes[probe.node].type.shape && rank_needed(probe) > ranks[probe.node])
      doubtful.insert(probe.variable);
  }
  return doubtful;
}

/// How many axes of each input the outputs and outermost steps are sure to ask for.
std::unordered_map<NodeId, std::size_t> ranks_implied(const Program& program) {
  std::unordered_map<NodeId, std::size_t> ranks;
  std::unordered_set<TermId> evaluated;
  std::vector<TermId> stack;
  for (const Output& output : program.outputs) stack.push_back(output.value.scalar);
  while (!stack.empty()) {
    const TermId id = stack.back();
    stack.pop_back();
    if (id == kNoTerm || !evaluated.insert(id).second) continue;
    const rules::Term& term = program.terms[id];
    const std::span<const TermId> operands = term.operands();
    stack.insert(stack.end(), operands.begin(),
                 term.op >= rules::Op::And ? operands.begin() + 1 : operands.end());
  }
  const std::unordered_set<TermId> doubtful = doubtful_probes(program);
  const auto imply = [&](NodeId id, std::size_t rank) { ranks[id] = std::max(ranks[id], rank); };
  for (const Probe& probe : program.probes) {
    if (evaluated.contains(probe.variable) && !doubtful.contains(probe.variable)) {
      imply(probe.node, rank_needed(probe));
    }
  }
  for (const Step& step : program.body) {
    const auto* id = std::get_if<NodeId>(&step.action);
    if (id == nullptr || program.nodes[*id].op != TensorOp::Index) continue;
    imply(program.nodes[*id].operands[0], axes_indexed(program.nodes[*id].subscripts));
  }
  return ranks;
}

class Writer {
 public:
  Writer(const Program& program, const PrintOptions& options)
      : program_(program),
        options_(options),
        layout_(program, options.types),
        printer_(terms_),
        names_(program.nodes.size()) {}

  std::string write() && {
    choose_names();
    copy_terms();
    for (const rules::Check& check : program_.checks) {
      if (shows(check)) printer_.expect(copies_[check.term]);
    }
    for (const Output& output : program_.outputs) {
      if (output.value.scalar != kNoTerm) printer_.expect(copies_[output.value.scalar]);
    }
    if (!options_.bare) write_declarations();
    const std::string declarations = std::exchange(text_, {});
    write_rank_checks();
    for (const rules::Check& check : program_.checks) {
      if (shows(check)) write(check);
    }
    write(program_.body);
    if (program_.returns_at.source) write_outputs();
    text_ = declarations + unshadow(std::move(text_), inputs_,
                                    [&](const std::string& name) { return unique(name); });
    if (!text_.empty()) text_.pop_back();
    return std::move(text_);
  }

 private:
  [[nodiscard]] bool shows(const rules::Check& check) const {
    return !options_.bare || !check.place.source || check.place.source == program_.source;
  }

  void line(std::string_view text) { (text_.append(indent_, ' ') += text) += '\n'; }

  /// `wanted`, or that with a number if it is taken.
  std::string unique(const std::string& wanted) {
    std::string name = wanted;
    for (std::size_t& tried = tried_[wanted]; !taken_.insert(name).second;) {
      name = fmt::format("{}_{}", wanted, ++tried);
    }
    printer_.reserve(name);
    return name;
  }

  void name_target(const Slot& target) {
    if (target.tensor != kNoNode) {
      names_[target.tensor] = unique(program_.nodes[target.tensor].name);
    } else if (target.scalar != kNoTerm) {
      const std::string& internal = program_.terms.variable_of(target.scalar).name;
      variables_[target.scalar] = unique(internal.substr(0, internal.find('#')));
    }
  }

  [[nodiscard]] std::string as_array(NodeId id, const std::string& text) const {
    return may_be_number(program_.nodes[id].type) ? fmt::format("array({})", text) : text;
  }

  void choose_names() {
    for (const Input& input : program_.inputs) {
      inputs_.insert(unique(input.name));
      if (input.value.tensor != kNoNode) names_[input.value.tensor] = input.name;
    }
    // The printed program may call these where the source did not.
    for (const std::string_view name : function_names()) taken_.emplace(name);
    for (const char* name :
         {"f16", "bf16", "f32", "f64", "u8", "i32", "i64", "np", "numpy", "math"})
      taken_.emplace(name);
    std::vector<NodeId> anonymous;
    for_each_step(program_.body, [&](const Step& step) {
      if (const auto* id = std::get_if<NodeId>(&step.action); id && layout_.is_bound(*id)) {
        if (program_.nodes[*id].name.empty()) return anonymous.push_back(*id);
        name_target({.tensor = *id});
      } else if (const auto* branch = std::get_if<Branch>(&step.action)) {
        for (const Transfer& transfer : branch->transfers) name_target(transfer.target);
      } else if (const auto* loop = std::get_if<Loop>(&step.action)) {
        name_target({loop->counter});
        for (const Transfer& transfer : loop->transfers) name_target(transfer.target);
      }
    });
    for (const NodeId id : anonymous) names_[id] = printer_.fresh_name();
    const std::unordered_set<TermId> doubtful = doubtful_probes(program_);
    for (const Probe& probe : program_.probes) {
      const std::string tensor = as_array(probe.node, names_[probe.node]);
      std::string& text = variables_[probe.variable] = to_string(probe, tensor);
      const std::optional<Element>& element = program_.nodes[probe.node].type.element;
      if (probe.kind == Probe::Kind::Item && element && element->weak) text = names_[probe.node];
      // Simplifying and sharing may move it out from under the test that made it safe.
      if (doubtful.contains(probe.variable)) {
        text = fmt::format("({} if {}.ndim >= {} else 0)", text, tensor, rank_needed(probe));
      }
    }
  }

  /// The printer's graph is the program's, with the names that were chosen for its variables.
  void copy_terms() {
    for (TermId id = 0; id < program_.terms.count(); ++id) {
      rules::Term term = program_.terms[id];
      for (TermId& operand : std::span(term.args).first(arity(term.op))) operand = copies_[operand];
      if (const auto chosen = variables_.find(id); chosen != variables_.end()) {
        copies_.push_back(terms_.variable(chosen->second, program_.terms.variable_of(id).sort));
      } else if (arity(term.op) == 0) {
        copies_.push_back(terms_.import(program_.terms, id));
      } else {
        copies_.push_back(terms_.apply(term.op, term.args[0], term.args[1], term.args[2]));
      }
    }
  }

  [[nodiscard]] std::string annotation(const Input& input) const {
    if (input.value.scalar != kNoTerm) {
      return rules::annotation(program_.terms.variable_of(input.value.scalar));
    }
    return to_string(program_.nodes[input.value.tensor].type, [&](TermId extent) {
      std::string text = to_line(program_.terms, extent, kDeclaredOperators);
      const bool is_own =
          program_.terms[extent].op == rules::Op::Var && text.starts_with(input.name + ".");
      return is_own ? "None" : text;
    });
  }

  void write_declarations() {
    for (const Input& input : program_.inputs) {
      if (input.origin != Input::Origin::Implied) line(input.name + ": " + annotation(input));
    }
  }

  void write_rank_checks() {
    if (std::ranges::none_of(program_.inputs,
                             [](const Input& input) { return input.least_rank > 0; })) {
      return;
    }
    std::unordered_map<NodeId, std::size_t> implied = ranks_implied(program_);
    for (const Input& input : program_.inputs) {
      const bool hidden = options_.bare && input.place.source != program_.source;
      if (hidden || input.least_rank <= implied[input.value.tensor]) continue;
      line(fmt::format("require({}.ndim >= {})", input.name, input.least_rank));
    }
  }

  Printed spell_node(NodeId id, const std::function<Printed(TermId)>& term, bool defines = false) {
    if (!defines && !names_[id].empty()) return {names_[id]};
    const Node& node = program_.nodes[id];
    const TensorOperator& entry = operator_of(node.op);
    return entry.text({program_, node, entry.name,
                       [&](NodeId operand) { return spell_node(operand, term); }, term});
  }

  /// The text of each value, after the bindings that their terms need. With `defines`, a tensor is
  /// written out though it has a name.
  std::vector<std::string> spell_all(std::span<const Slot> values, bool defines = false) {
    const auto spell_with = [&](const std::function<Printed(TermId)>& term) {
      std::vector<std::string> texts;
      for (const Slot& value : values) {
        if (value == Slot{}) {
          texts.emplace_back();
        } else {
          texts.push_back((value.tensor == kNoNode ? term(value.scalar)
                                                   : spell_node(value.tensor, term, defines))
                              .text);
        }
      }
      return texts;
    };
    std::vector<TermId> roots;
    std::unordered_map<TermId, std::size_t> positions;
    spell_with([&](TermId id) {
      if (positions.emplace(id, roots.size()).second || values.size() > 1)
        roots.push_back(copies_[id]);
      return Printed{};
    });
    const rules::Printer::Statement statement = printer_.print(roots);
    for (const std::string& binding : statement.bindings) line(binding);
    return spell_with([&](TermId id) { return statement.values[positions.at(id)]; });
  }

  std::string spell_term(TermId term) { return spell_all(std::array{Slot{term}})[0]; }

  /// With `--types`, a comment with the type of each tensor among `values`.
  [[nodiscard]] std::string comment(std::span<const Slot> values) const {
    std::vector<std::string> types;
    for (const Slot& value : values) {
      if (options_.types && value.tensor != kNoNode)
        types.push_back(type_text(program_, value.tensor));
    }
    return types.empty() ? "" : "  # " + commas(types);
  }

  void write_outputs() {
    std::vector<Slot> values;
    for (const Output& output : program_.outputs) values.push_back(output.value);
    std::vector<std::string> texts = spell_all(values);
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const Output& output = program_.outputs[i];
      if (!output.text.empty() && output.value.tensor != kNoNode) {
        texts[i] = as_array(output.value.tensor, texts[i]);
      }
      if (backend::find_dtype(output.text) && inputs_.contains(output.text)) {
        texts[i] = fmt::format("np.{}", numpy_name(*backend::find_dtype(output.text)));
        continue;
      }
      const bool brackets =
          !output.text.empty() && texts[i].find_first_of(" -~") != std::string::npos;
      texts[i] = (brackets ? "(" + texts[i] + ")" : texts[i]) + output.text;
    }
    line((options_.bare ? "" : "return ") + (texts.empty() ? "()" : commas(texts)));
  }

  void write(rules::Check check) {
    check.term = copies_[check.term];
    for (const std::string& text : printer_.print(check)) line(text);
  }

  void write(const Block& block) {
    for (const Step& step : block)
      std::visit([&](const auto& action) { write(action); }, step.action);
  }

  void write(NodeId id) {
    if (!layout_.is_bound(id)) return;
    const std::array value{Slot{.tensor = id}};
    line(names_[id] + " = " + spell_all(value, true)[0] + comment(value));
  }

  /// On one line, since a loop's transfers may read one another's targets.
  void write(const std::vector<Transfer>& transfers, Slot Transfer::* side) {
    std::vector<Slot> targets;
    std::vector<Slot> sources;
    for (const Transfer& transfer : transfers) {
      targets.push_back(transfer.target);
      sources.push_back(transfer.*side);
    }
    if (transfers.empty()) return;
    const std::string values = commas(spell_all(sources));
    line(commas(spell_all(targets)) + " = " + values + comment(targets));
  }

  /// Indents what `body` writes, and forgets the bindings in it.
  void write_suite(const std::string& header, const std::function<void()>& body) {
    line(header);
    indent_ += kIndent;
    const std::size_t before = text_.size();
    forgetting(body);
    if (text_.size() == before) line("pass");
    indent_ -= kIndent;
  }

  void forgetting(const std::function<void()>& body) {
    printer_.open_block();
    body();
    printer_.close_block();
  }

  void write(const Branch& branch) {
    write_suite("if " + spell_term(branch.condition) + ":", [&] {
      write(branch.when_true);
      write(branch.transfers, &Transfer::first);
    });
    if (branch.when_false.empty() && branch.transfers.empty()) return;
    write_suite("else:", [&] {
      write(branch.when_false);
      write(branch.transfers, &Transfer::second);
    });
  }

  void write(const Loop& loop) {
    write(loop.transfers, &Transfer::first);
    const auto write_pass = [&] {
      write(loop.body);
      write(loop.transfers, &Transfer::second);
    };
    if (loop.counter == kNoTerm) return write_while(loop.condition, write_pass);
    std::vector<std::string> range =
        spell_all(std::array{Slot{loop.start}, Slot{loop.stop}, Slot{loop.step}});
    if (range[2] == "1") range.pop_back();
    if (range.size() == 2 && range[0] == "0") range.erase(range.begin());
    write_suite(fmt::format("for {} in range({}):", spell_term(loop.counter), commas(range)),
                write_pass);
  }

  /// A condition that needs bindings is computed before the loop, and again after each pass.
  void write_while(TermId condition, const std::function<void()>& write_pass) {
    const std::size_t before = text_.size();
    std::string test;
    forgetting([&] { test = spell_term(condition); });
    if (text_.size() == before) return write_suite("while " + test + ":", write_pass);
    const std::string name = printer_.fresh_name();
    line(name + " = " + test);
    write_suite("while " + name + ":", [&] {
      forgetting(write_pass);
      line(name + " = " + spell_term(condition));
    });
  }

  const Program& program_;
  const PrintOptions& options_;
  Layout layout_;
  rules::Terms terms_;
  std::vector<TermId> copies_;
  std::unordered_map<TermId, std::string> variables_;
  rules::Printer printer_;
  /// By node; empty for one that is written where it is used.
  std::vector<std::string> names_;
  std::unordered_set<std::string> inputs_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, std::size_t> tried_;
  std::string text_;
  std::size_t indent_ = 0;
};

}  // namespace

std::string to_source(const Program& program, const PrintOptions& options) {
  return Writer(program, options).write();
}

std::vector<std::string> output_types(const Program& program) {
  std::vector<std::string> types;
  for (const Output& output : program.outputs) {
    const TermId term = output.value.scalar;
    if (!output.text.empty()) {
      const bool is_dtype = output.text == ".dtype" || backend::find_dtype(output.text);
      types.emplace_back(is_dtype ? "dtype" : output.text == ".shape" ? "shape" : "device");
    } else if (term == kNoTerm) {
      types.push_back(type_text(program, output.value.tensor));
    } else if (program.terms[term].is_bool) {
      types.emplace_back("bool");
    } else {
      types.emplace_back(is_natural(program.terms, term) ? "dim" : "int");
    }
  }
  return types;
}

}  // namespace shapesat::frontend

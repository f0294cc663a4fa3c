#include "rules/text/formats.h"

#include <fmt/format.h>

#include <array>
#include <deque>
#include <unordered_map>
#include <utility>
#include <vector>

#include "rules/text/numbering.h"
#include "rules/text/printer.h"

namespace shapesat::rules {
namespace {

/// A subterm below this many levels continues as a tree of its own.
constexpr std::size_t kTreeLevels = 32;

/// What root `index` of `roots_of(program)` is for.
std::string_view role(const ScalarProgram& program, std::size_t index) {
  constexpr std::array kKinds{"assume", "require", "evaluate"};
  if (index >= program.checks.size()) return "return";
  return kKinds[static_cast<std::size_t>(program.checks[index].kind)];
}

std::string label(const Terms& terms, TermId id) {
  return arity(terms[id].op) == 0 ? to_line(terms, id) : std::string(symbol(terms[id].op));
}

class TreeWriter {
 public:
  TreeWriter(const Terms& terms, std::span<const TermId> roots) : terms_(terms) {
    for (const TermId root : roots) ++uses_[root];
    for (const TermId id : terms.reached(roots)) {
      for (const TermId operand : terms[id].operands()) ++uses_[operand];
    }
  }

  void write_root(std::string_view role, TermId root) {
    (text_ += role) += ' ';
    write(root, "", 0);
    for (; !postponed_.empty(); postponed_.pop_front()) {
      text_ += fmt::format("#{} = ", marks_[postponed_.front()]);
      expand(postponed_.front(), "", 0);
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void write(TermId id, const std::string& indent, std::size_t level) {
    if (arity(terms_[id].op) > 0 && (uses_[id] > 1 || level == kTreeLevels)) {
      const auto [mark, is_new] = marks_.try_emplace(id, marks_.size() + 1);
      text_ += fmt::format("#{}", mark->second);
      if (is_new && level == kTreeLevels) postponed_.push_back(id);
      if (!is_new || level == kTreeLevels) {
        text_ += '\n';
        return;
      }
      text_ += " = ";
    }
    expand(id, indent, level);
  }

  void expand(TermId id, const std::string& indent, std::size_t level) {
    (text_ += label(terms_, id)) += '\n';
    const std::span<const TermId> operands = terms_[id].operands();
    for (const TermId& operand : operands) {
      const bool last = &operand == &operands.back();
      (text_ += indent) += last ? "└─ " : "├─ ";
      write(operand, indent + (last ? "   " : "│  "), level + 1);
    }
  }

  const Terms& terms_;
  std::unordered_map<TermId, std::size_t> uses_;
  std::unordered_map<TermId, std::size_t> marks_;
  std::deque<TermId> postponed_;
  std::string text_;
};

/// Graphviz reads backslash escapes and HTML entities in a label.
std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
    if (c == '&') quoted += "amp;";
  }
  return quoted + '"';
}

}  // namespace

std::string to_tree(const Terms& terms, const ScalarProgram& program) {
  const std::vector<TermId> roots = roots_of(program);
  TreeWriter writer(terms, roots);
  for (std::size_t i = 0; i < roots.size(); ++i) writer.write_root(role(program, i), roots[i]);
  return writer.text();
}

std::string to_dot(const Terms& terms, const ScalarProgram& program) {
  const std::vector<TermId> roots = roots_of(program);
  const Numbering numbers(terms, roots);
  std::string text = "digraph shapesat {\n  ordering=out\n";
  for (const TermId id : numbers.order()) {
    const std::span<const TermId> operands = terms[id].operands();
    text += fmt::format("  n{} [label={}{}]\n", numbers[id], dot_string(label(terms, id)),
                        operands.empty() ? ", shape=box" : "");
    for (const TermId operand : operands) {
      text += fmt::format("  n{} -> n{}\n", numbers[id], numbers[operand]);
    }
  }
  for (std::size_t i = 0; i < roots.size(); ++i) {
    text += fmt::format("  root{0} [label=\"{1}\", shape=plaintext]\n  root{0} -> n{2}\n", i,
                        role(program, i), numbers[roots[i]]);
  }
  return text + "}\n";
}

std::string to_json(const Terms& terms, const ScalarProgram& program) {
  const Numbering numbers(terms, roots_of(program));
  Json checks = Json::array();
  for (const Check& check : program.checks) {
    checks.push_back({{"kind", role(program, checks.size())},
                      {"node", numbers[check.term]},
                      {"message", check.message}});
  }
  const Json graph{{"nodes", numbers.nodes()},
                   {"checks", std::move(checks)},
                   {"outputs", numbers.array(program.outputs)},
                   {"size", terms.size(program.outputs)}};
  return json_text(graph) + '\n';
}

}  // namespace shapesat::rules

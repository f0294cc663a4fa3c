#include "frontend/read/backward_slice.h"

#include <algorithm>
#include <ranges>
#include <string>
#include <unordered_map>
#include <unordered_set>

namespace shapesat::frontend {
namespace {

using Kind = Statement::Kind;
using rules::Expr;
/// The names whose values are still to be read.
using Live = std::unordered_set<std::string>;

void add_uses(const Expr& expr, Live& live) {
  if (expr.kind == Expr::Kind::Name || expr.kind == Expr::Kind::Call) live.insert(expr.text);
  for (const Expr& operand : expr.operands) add_uses(operand, live);
}

/// Whether any of its names was live.
bool overwrite(const Expr& target, Live& live) {
  bool was_live = false;
  for_each_name(target, [&](const std::string& name) { was_live |= live.erase(name) > 0; });
  return was_live;
}

bool is_plain_sequence(const Expr& expr) {
  return (expr.kind == Expr::Kind::Tuple || expr.kind == Expr::Kind::List) &&
         std::ranges::count(expr.operands, Expr::Kind::Starred, &Expr::kind) == 0;
}

/// Of `a, b = p, q`, each side counts by itself: a value that no live name gets becomes `None`.
bool slice_assignment(const Expr& target, Expr& value, Live& live) {
  if (!is_plain_sequence(target) || !is_plain_sequence(value) ||
      target.operands.size() != value.operands.size()) {
    return overwrite(target, live);
  }
  bool is_needed = false;
  for (std::size_t i = target.operands.size(); i-- > 0;) {
    const bool part = slice_assignment(target.operands[i], value.operands[i], live);
    if (!part && target.operands[i].kind == Expr::Kind::Name) value.operands[i] = {};
    is_needed |= part;
  }
  return is_needed;
}

class Slicer {
 public:
  /// Takes `live` from after the statements to before them.
  std::vector<Statement> slice(std::span<const Statement> statements, Live& live) {
    std::vector<Statement> kept;
    for (const Statement& whole : std::views::reverse(statements)) {
      Statement part{whole.kind, whole.place, whole.targets, whole.value, whole.op};
      part.returns = whole.returns;
      if (!is_needed(whole, part, live)) continue;
      add_uses(part.value, live);
      kept.push_back(std::move(part));
    }
    std::ranges::reverse(kept);
    return kept;
  }

 private:
  bool is_needed(const Statement& whole, Statement& part, Live& live) {
    switch (whole.kind) {
      case Kind::Evaluate:
        return false;
      case Kind::Update:
        return live.contains(whole.targets[0].text);
      case Kind::Assign:
        if (whole.targets.size() == 1) return slice_assignment(part.targets[0], part.value, live);
        return overwrite({.kind = Expr::Kind::Tuple, .operands = whole.targets}, live);
      case Kind::Return:
        live.clear();
        return true;
      case Kind::If: {
        Live other = live;
        part.body = slice(whole.body, live);
        part.otherwise = slice(whole.otherwise, other);
        live.merge(other);
        return !part.body.empty() || !part.otherwise.empty();
      }
      case Kind::For:
      case Kind::While:
        return is_loop_needed(whole, part, live);
      default:
        return true;
    }
  }

  /// What is live between passes only grows, so a nested loop goes on from its last visit.
  bool is_loop_needed(const Statement& whole, Statement& part, Live& live) {
    Live& between = between_passes_[&whole];
    between.merge(live);
    bool is_needed = false;
    std::size_t count = 0;
    do {
      count = between.size();
      live = between;
      part.body = slice(whole.body, live);
      is_needed = !part.body.empty();
      if (whole.kind == Kind::For) is_needed |= overwrite(whole.targets[0], live);
      if (whole.kind == Kind::While && is_needed) add_uses(whole.value, live);
      between.merge(live);
    } while (between.size() > count);
    live = between;
    return is_needed;
  }

  std::unordered_map<const Statement*, Live> between_passes_;
};

}  // namespace

std::vector<Statement> backward_slice(std::span<const Statement> statements) {
  Live live;
  return Slicer().slice(statements, live);
}

}  // namespace shapesat::frontend

#include "frontend/interpret/lifetimes.h"

#include <unordered_set>

namespace shapesat::frontend {
namespace {

using Nodes = std::unordered_set<NodeId>;

Nodes sources(const std::vector<Transfer>& transfers, Slot Transfer::* side) {
  Nodes found;
  for (const Transfer& transfer : transfers) found.insert((transfer.*side).tensor);
  return found;
}

/// `read_after` are read when the block ends. Returns those, and what it reads from outside.
Nodes scan(const Program& program, const Block& block, Nodes read_after, LastUses& last_uses) {
  std::unordered_map<NodeId, const Step*> last;
  std::vector<NodeId> made;
  for (const Step& step : block) {
    Nodes used;
    const auto join = [&](const std::vector<Transfer>& transfers) {
      for (const Transfer& transfer : transfers)
        used.insert(made.emplace_back(transfer.target.tensor));
    };
    if (const auto* id = std::get_if<NodeId>(&step.action)) {
      used.insert(made.emplace_back(*id));
      used.insert(program.nodes[*id].operands.begin(), program.nodes[*id].operands.end());
    } else if (const auto* branch = std::get_if<Branch>(&step.action)) {
      used =
          scan(program, branch->when_true, sources(branch->transfers, &Transfer::first), last_uses);
      used.merge(scan(program, branch->when_false, sources(branch->transfers, &Transfer::second),
                      last_uses));
      join(branch->transfers);
    } else if (const auto* loop = std::get_if<Loop>(&step.action)) {
      used = scan(program, loop->body, sources(loop->transfers, &Transfer::second), last_uses);
      used.merge(sources(loop->transfers, &Transfer::first));
      join(loop->transfers);
    }
    for (const NodeId id : used) last[id] = &step;
  }
  for (const NodeId id : made) {
    const auto use = last.extract(id);
    if (use && id != kNoNode && !read_after.contains(id)) last_uses[use.mapped()].push_back(id);
  }
  for (const auto& [id, step] : last) read_after.insert(id);
  return read_after;
}

}  // namespace

LastUses find_last_uses(const Program& program) {
  Nodes outputs;
  for (const Output& output : program.outputs) outputs.insert(output.value.tensor);
  LastUses last_uses;
  scan(program, program.body, std::move(outputs), last_uses);
  return last_uses;
}

}  // namespace shapesat::frontend

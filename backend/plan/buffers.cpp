#include "backend/plan/buffers.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace shapesat::backend {
namespace {

/// How many steps a dead buffer is held for, in case an allocation can use it.
constexpr std::size_t kStepsHeld = 6;

/// How often each buffer is named.
using Mentions = std::map<BufferId, std::size_t>;

void count_own(const Step& step, Mentions& mentions) {
  if (const auto* assign = std::get_if<Assign>(&step)) {
    for (const auto& [to, from] : assign->buffers) {
      ++mentions[to];
      ++mentions[from];
    }
  } else if (const auto* product = std::get_if<Product>(&step)) {
    for (const BufferId id : {product->left.buffer, product->right.buffer, product->result})
      ++mentions[id];
  } else if (const auto* launch = std::get_if<Launch>(&step)) {
    for (const Argument& argument : launch->arguments) {
      if (argument.kind < Argument::Kind::Status) ++mentions[argument.id];
    }
  } else {
    std::visit(
        [&](const auto& other) {
          if constexpr (requires { other.buffer; }) ++mentions[other.buffer];
        },
        step);
  }
}

class BufferManager {
 public:
  BufferManager(Module& module, const rules::Simplifier& like)
      : module_(&module),
        reasons_(like.options().effort != rules::Effort::None),
        context_(like.context(module.terms)) {
    for_each_step(module.steps, [this](const Step& step) {
      count_own(step, total_);
      if (const auto* assign = std::get_if<Assign>(&step)) {
        for (const auto& [to, from] : assign->buffers) shared_.insert({to, from});
      }
    });
    for (const Output& output : module.outputs) {
      if (output.buffer) outputs_.insert(*output.buffer);
    }
    for (const Input& input : module.inputs) released_.insert(input.buffer);
    released_.insert(outputs_.begin(), outputs_.end());
  }

  /// A buffer is released in the innermost block that holds all its mentions. Returns the block's.
  Mentions manage(Block& block) {
    Mentions seen;
    Mentions last_use;
    for (std::size_t k = 0; k < block.size(); ++k) {
      for (const auto& [buffer, count] : mentions_in(block[k])) {
        if ((seen[buffer] += count) == total_[buffer] && released_.insert(buffer).second)
          last_use[buffer] = k;
      }
    }
    rebuild(block, last_use);
    return seen;
  }

 private:
  Mentions mentions_in(Step& step) {
    Mentions mentions;
    count_own(step, mentions);
    const auto add = [&](Block& block) {
      for (const auto& [buffer, count] : manage(block)) mentions[buffer] += count;
    };
    if (auto* branch = std::get_if<Branch>(&step)) {
      add(branch->then);
      add(branch->otherwise);
    } else if (auto* loop = std::get_if<While>(&step)) {
      add(loop->body);
    }
    return mentions;
  }

  void rebuild(Block& block, const Mentions& last_use) {
    std::vector<std::vector<BufferId>> dying(block.size());
    for (const auto& [buffer, k] : last_use) dying[k].push_back(buffer);
    std::map<BufferId, TermId> capacities;
    for (std::size_t k = 0; k < block.size(); ++k) {
      if (const auto* allocate = std::get_if<Allocate>(&block[k])) {
        const BufferId buffer = allocate->buffer;
        const auto element = static_cast<std::int64_t>(width(module_->buffers[buffer]));
        const Expr bytes = product(module_->terms, allocate->shape) * element;
        const std::span recent(&dying[k - std::min(k, kStepsHeld)], std::min(k, kStepsHeld));
        const auto donor = take_donor(recent, capacities, bytes, outputs_.contains(buffer));
        if (!shared_.contains(buffer)) capacities[buffer] = donor ? capacities[*donor] : bytes.id();
        if (donor) {
          block[k] = Assign{.buffers = {{buffer, *donor}}};
          dying[k].push_back(*donor);
          capacities.erase(*donor);
        }
      }
    }
    Block rebuilt;
    for (std::size_t k = 0; k < block.size(); ++k) {
      rebuilt.push_back(std::move(block[k]));
      for (const BufferId buffer : dying[k]) rebuilt.emplace_back(Release{buffer});
    }
    block = std::move(rebuilt);
  }

  /// An output takes only an exact fit, since the caller may keep it for long.
  std::optional<BufferId> take_donor(std::span<std::vector<BufferId>> recent,
                                     const std::map<BufferId, TermId>& capacities, Expr bytes,
                                     bool exact) {
    const auto fits = [&](BufferId buffer) {
      const auto found = capacities.find(buffer);
      if (found == capacities.end()) return false;
      const Expr claim = bytes.apply(exact ? Op::Eq : Op::Le, found->second);
      return claim.is(1) || (reasons_ && context_.decide(claim.id()) == rules::Verdict::Holds);
    };
    for (std::vector<BufferId>& dead : recent) {
      if (const auto found = std::ranges::find_if(dead, fits); found != dead.end()) {
        const BufferId donor = *found;
        dead.erase(found);
        return donor;
      }
    }
    return std::nullopt;
  }

  Module* module_;
  bool reasons_;
  rules::Context context_;
  Mentions total_;
  /// Another buffer may still hold their memory.
  std::set<BufferId> shared_;
  std::set<BufferId> outputs_;
  std::set<BufferId> released_;
};

}  // namespace

void manage_buffers(Module& module, const rules::Simplifier& like) {
  BufferManager(module, like).manage(module.steps);
}

}  // namespace shapesat::backend

#include "backend/plan/launches.h"

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <utility>

#include "backend/codegen/cuda_kernel.h"
#include "backend/codegen/exact_writer.h"
#include "backend/index/simplify_kernel.h"

namespace shapesat::backend {
namespace {

/// Only the latest facts are searched, so that planning stays linear in a program's length.
constexpr std::size_t kFactsSearched = 64;

/// When a reduction with few results is spread over more threads, in parts.
struct Splitting {
  /// The fewest elements that are worth a part.
  std::int64_t part;
  /// The number of partial results that keeps the machine busy.
  std::int64_t partials;
};

Splitting splitting_for(Target target, bool by_columns) {
  if (target == Target::Cpu) return by_columns ? Splitting{1024, 1 << 16} : Splitting{1 << 14, 256};
  return by_columns ? Splitting{32, 1 << 17} : Splitting{1 << 13, 2048};
}

/// The fields that hold terms.
using Fields = std::vector<TermId*>;

void add_fields(Kernel& kernel, Fields& fields) {
  const auto add_loops = [&](std::vector<Loop>& loops) {
    for (Loop& loop : loops) fields.insert(fields.end(), {&loop.index, &loop.extent});
  };
  add_loops(kernel.loops);
  for (Value& value : kernel.values) {
    add_loops(value.loops);
    if (value.term != kNoTerm) fields.push_back(&value.term);
    if (value.guard != kNoTerm) fields.push_back(&value.guard);
  }
}

/// Of the steps that this file makes.
void add_fields(Block& block, Fields& fields) {
  for (Step& step : block) {
    if (auto* branch = std::get_if<Branch>(&step)) {
      fields.push_back(&branch->condition);
      add_fields(branch->then, fields);
      add_fields(branch->otherwise, fields);
    } else if (auto* allocate = std::get_if<Allocate>(&step)) {
      for (TermId& extent : allocate->shape) fields.push_back(&extent);
    } else {
      auto& launch = std::get<Launch>(step);
      fields.insert(fields.end(), {&launch.items, &launch.work, &launch.reach});
      for (Argument& argument : launch.arguments) {
        if (argument.kind > Argument::Kind::Status) fields.push_back(&argument.id);
      }
    }
  }
}

/// Makes `fields` refer to copies of their terms. Variables go by name.
void move_terms(const Fields& fields, const Terms& from, Terms& to) {
  std::vector<TermId> roots;
  for (const TermId* field : fields) roots.push_back(*field);
  std::unordered_map<TermId, TermId> copies{{kNoTerm, kNoTerm}};
  for (const TermId id : from.reached(roots)) {
    const auto [a, b, c] = from[id].args;
    const TermId copy =
        a == kNoTerm ? to.import(from, id) : to.apply(from[id].op, copies[a], copies[b], copies[c]);
    copies.emplace(id, copy);
  }
  for (TermId* field : fields) *field = copies[*field];
}

/// Works in a graph of its own, since each new context takes time in proportion to its graph.
class LaunchPlanner {
 public:
  LaunchPlanner(Plan& plan, rules::Simplifier& simplifier, std::span<const TermId> facts)
      : plan_(&plan), simplifier_(&simplifier), facts_(facts.begin(), facts.end()) {}

  Block run(std::vector<Kernel> group) {
    Fields given;
    for (TermId& fact : facts_) given.push_back(&fact);
    for (Kernel& kernel : group) add_fields(kernel, given);
    move_terms(given, plan_->module.terms, terms_);
    std::vector<Kernel> kernels;
    for (Kernel& original : group) {
      if (auto kernel = simplify_kernel(terms_, *simplifier_, facts_, std::move(original)))
        kernels.push_back(*std::move(kernel));
    }
    Block steps;
    if (may_share_launch(kernels)) {
      steps = share_launch(kernels);
    } else {
      for (Kernel& kernel : kernels)
        std::ranges::move(plan(std::move(kernel)), std::back_inserter(steps));
    }
    Fields made;
    add_fields(steps, made);
    move_terms(made, terms_, plan_->module.terms);
    return steps;
  }

 private:
  Expr has_points(const Kernel& kernel) { return product(terms_, extents(kernel.loops)) > 0; }

  /// A kernel's arguments are defined only where it has points, and shared memory has room for the
  /// tiles of one.
  bool may_share_launch(const std::vector<Kernel>& kernels) {
    const auto transposes = [&](const Kernel& kernel) {
      return find_transposition(terms_, kernel).has_value();
    };
    if (plan_->target != Target::Cuda || kernels.size() < 2 ||
        std::ranges::count_if(kernels, transposes) > 1)
      return false;
    for (std::size_t k = 0; k < kernels.size(); ++k) {
      IndexSpace space(terms_, *simplifier_, facts_, kernels[k]);
      const auto runs = [&](const Loop& loop) {
        return space.proves(Expr(terms_, loop.extent) > 0);
      };
      if (!std::ranges::all_of(kernels[(k + 1) % kernels.size()].loops, runs)) return false;
    }
    return true;
  }

  Block share_launch(std::vector<Kernel>& kernels) {
    std::vector<Launch> bodies;
    bodies.reserve(kernels.size());
    for (Kernel& kernel : kernels) {
      give_a_loop(kernel);
      bodies.push_back(write_body(kernel, false, false).code.launch);
    }
    return branch_on(has_points(kernels[0]), {write_entry(bodies)}, {});
  }

  Block plan(Kernel kernel) {
    const bool by_columns = reduces_columns(terms_, kernel);
    const Expr runs = has_points(kernel);
    const Expr parts = count_parts(kernel, by_columns);
    return branch_on(runs,
                     parts.is(1) ? write(std::move(kernel), by_columns)
                                 : split_reduction(std::move(kernel), by_columns, parts),
                     {});
  }

  /// Only a kernel that just stores one reduction is split.
  Expr count_parts(const Kernel& kernel, bool by_columns) {
    const std::vector<ValueId> reductions = kernel.find_all(Operation::Reduce);
    if (reductions.size() != 1 || kernel.results() != reductions) return integer(terms_, 1);
    const Splitting splitting = splitting_for(plan_->target, by_columns);
    const Expr points = product(terms_, extents(kernel.loops));
    const Expr by_length =
        Expr(terms_, kernel.values[reductions[0]].loops[0].extent) / splitting.part;
    const Expr by_results = points.with(splitting.partials) / points.at_least(1);
    if (by_length.literal().value_or(2) < 2 || by_results.literal().value_or(2) < 2)
      return points.with(1);
    return by_length.at_most(by_results).at_least(1);
  }

  /// One kernel reduces each part, and if there are several, a second one combines them.
  Block split_reduction(Kernel kernel, bool by_columns, Expr parts) {
    const auto [result, id] = kernel.stores[0];
    Value& reduce = kernel.values[id];
    const BufferId partials = plan_->module.add_buffer(reduce.dtype);
    const Loop part{fresh_variable(terms_), parts.id()};
    const Loop point{fresh_variable(terms_), product(terms_, extents(kernel.loops)).id()};
    const std::vector layout = by_columns ? std::vector{part, point} : std::vector{point, part};

    Kernel second{.loops = {point}, .values = {}, .stores = {}};
    const ValueId partial =
        second.load(partials, reduce.dtype, flatten(terms_, indices(layout), extents(layout)).id(),
                    terms_.boolean(true));
    second.stores = {{result, second.add({.operation = Operation::Reduce,
                                          .dtype = reduce.dtype,
                                          .operands = {partial},
                                          .combine = reduce.combine,
                                          .loops = {part}})}};

    const Expr which(terms_, part.index);
    const Expr step(terms_, reduce.loops[0].index);
    const Expr length(terms_, reduce.loops[0].extent);
    // Neighbouring threads of a GPU should read neighbouring rows.
    const bool interleaved = by_columns && plan_->target == Target::Cuda;
    const Expr chunk = length.ceil_div(parts);
    reduce.loops[0].extent =
        (interleaved ? (length - which).ceil_div(parts) : (length - which * chunk).at_most(chunk))
            .id();
    kernel.map_terms(Substitution(terms_).replace(
        step.id(), (interleaved ? step * parts + which : which * chunk + step).id()));
    kernel.loops.insert(by_columns ? kernel.loops.begin() : kernel.loops.end(), part);
    kernel.stores[0].buffer = partials;

    // A kernel with one reduction and nothing else has one variant.
    const Launch first = std::get<Launch>(write(std::move(kernel), by_columns).front());
    Launch only = first;
    std::ranges::replace(only.arguments, Argument{Argument::Kind::Destination, partials},
                         Argument{Argument::Kind::Destination, result});
    return branch_on(parts > 1,
                     {Allocate{partials, extents(layout)}, first,
                      write(std::move(second), by_columns && !interleaved).front()},
                     {only});
  }

  void give_a_loop(Kernel& kernel) {
    if (kernel.loops.empty()) kernel.loops.push_back({fresh_variable(terms_), terms_.integer(1)});
  }

  Block write(Kernel kernel, bool by_columns) {
    give_a_loop(kernel);
    plan_->reports = plan_->reports || kernel.failure != kNoValue;
    for (const ValueId id : kernel.find_all(Operation::Call)) {
      const auto number = static_cast<std::size_t>(kernel.values[id].integer);
      plan_->functions += write_formula(plan_->module, *simplifier_, number) + '\n';
    }
    if (plan_->target == Target::Cpu) {
      IndexSpace space(terms_, *simplifier_, facts_, kernel);
      BodyWriter writer(plan_->module, space, kernel);
      return {add(write_cpu_kernel(writer, plan_->kernels++, by_columns))};
    }
    const CudaBody body = write_body(kernel, by_columns, false);
    Block preferred{write_entry({&body.code.launch, 1})};
    const Expr suits(terms_, body.suits);
    if (suits.is(1)) return preferred;
    const CudaBody fallback = write_body(kernel, by_columns, true);
    return branch_on(suits, std::move(preferred), {write_entry({&fallback.code.launch, 1})});
  }

  CudaBody write_body(const Kernel& kernel, bool by_columns, bool is_fallback) {
    IndexSpace space(terms_, *simplifier_, facts_, kernel);
    BodyWriter writer(plan_->module, space, kernel);
    CudaBody body = write_cuda_body(writer, plan_->bodies++, by_columns, is_fallback);
    if (space.proves({terms_, body.suits})) body.suits = terms_.boolean(true);
    plan_->functions += body.code.source;
    return body;
  }

  Launch write_entry(std::span<const Launch> bodies) {
    return add(write_cuda_entry(plan_->module, terms_, plan_->kernels++, bodies));
  }

  Launch add(KernelCode code) {
    plan_->functions += code.source + '\n';
    return std::move(code.launch);
  }

  Plan* plan_;
  rules::Simplifier* simplifier_;
  Terms terms_;
  std::vector<TermId> facts_;
};

}  // namespace

Block plan_launches(Plan& plan, rules::Simplifier& simplifier, std::span<const TermId> facts,
                    std::vector<Kernel> group) {
  return LaunchPlanner(plan, simplifier, facts.last(std::min(facts.size(), kFactsSearched)))
      .run(std::move(group));
}

Block branch_on(Expr condition, Block then, Block otherwise) {
  if (const auto known = condition.literal()) return std::move(*known != 0 ? then : otherwise);
  Block steps;
  steps.emplace_back(Branch{condition.id(), std::move(then), std::move(otherwise)});
  return steps;
}

}  // namespace shapesat::backend

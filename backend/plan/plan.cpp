#include "backend/plan/plan.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "backend/codegen/body_writer.h"
#include "backend/codegen/exact_writer.h"
#include "backend/plan/buffers.h"
#include "backend/plan/simplify_kernel.h"

namespace shapesat::backend {
namespace {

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

Kernel product_kernel(Module& module, const Product& product) {
  Terms& terms = module.terms;
  const auto loop = [&](TermId extent) { return Loop{fresh_variable(terms), extent}; };
  const Loop batch = loop(product.batch);
  const Loop row = loop(product.rows);
  const Loop column = loop(product.columns);
  const Loop step = loop(product.depth);
  const DType dtype = module.buffers[product.result];
  const DType wide = dtype == DType::F16 ? DType::F32 : dtype;

  Kernel kernel{.loops = {batch, row, column}, .values = {}, .stores = {}};
  const auto load = [&](const Product::Operand& operand, Loop outer, Loop inner) {
    if (operand.transposed) std::swap(outer, inner);
    const std::vector nest{Loop{operand.batched ? batch.index : terms.integer(0), batch.extent},
                           outer, inner};
    const ValueId element = kernel.add({.operation = Operation::Load,
                                        .dtype = dtype,
                                        .term = flatten(terms, indices(nest), extents(nest)).id(),
                                        .guard = terms.boolean(true),
                                        .buffer = operand.buffer});
    return wide == dtype ? element : kernel.add({Operation::Cast, wide, {element}});
  };
  const ValueId left = load(product.left, row, step);
  const ValueId right = load(product.right, step, column);
  const ValueId term = kernel.add({Operation::Mul, wide, {left, right}});
  const ValueId sum = kernel.add(
      {.operation = Operation::Reduce, .dtype = wide, .operands = {term}, .loops = {step}});
  kernel.stores = {
      {product.result, wide == dtype ? sum : kernel.add({Operation::Cast, dtype, {sum}})}};
  return kernel;
}

class Planner {
 public:
  Planner(Plan& plan, rules::Simplifier& simplifier, bool blas)
      : plan_(&plan), terms_(&plan.module.terms), simplifier_(&simplifier), blas_(blas) {}

  /// `fact` holds inside the block.
  Block plan(Block block, TermId fact) {
    const std::size_t outer_facts = facts_.size();
    facts_.push_back(fact);
    Block planned;
    for (Step& step : block) add(std::move(step), planned);
    facts_.resize(outer_facts);
    return planned;
  }

 private:
  void add(Step step, Block& block) {
    if (auto* kernel = std::get_if<Kernel>(&step)) {
      add_kernel(std::move(*kernel), block);
      return;
    }
    if (const auto* product = std::get_if<Product>(&step)) {
      add_product(*product, block);
      return;
    }
    if (const auto* check = std::get_if<Require>(&step)) {
      facts_.push_back(check->condition);
    } else if (const auto* assign = std::get_if<Assign>(&step)) {
      for (const auto& [variable, value] : assign->variables) forget_facts_about(variable);
    } else if (auto* branch = std::get_if<Branch>(&step)) {
      branch->then = plan(std::move(branch->then), branch->condition);
      branch->otherwise =
          plan(std::move(branch->otherwise), fold(*terms_, Op::Not, branch->condition));
    } else if (auto* loop = std::get_if<While>(&step)) {
      loop->body = plan(std::move(loop->body), loop->condition);
    }
    block.push_back(std::move(step));
  }

  void forget_facts_about(TermId variable) {
    if (assigned_.insert(variable).second) return;
    for (TermId& fact : facts_) {
      if (std::ranges::binary_search(terms_->reached({&fact, 1}), variable))
        fact = terms_->boolean(true);
    }
  }

  static void add_if(Expr condition, Block then, Block otherwise, Block& block) {
    if (const auto known = condition.literal()) {
      for (Step& step : *known != 0 ? then : otherwise) block.push_back(std::move(step));
    } else {
      block.emplace_back(Branch{condition.id(), std::move(then), std::move(otherwise)});
    }
  }

  void add_product(const Product& product, Block& block) {
    Expr suits_blas(*terms_,
                    terms_->boolean(blas_ && is_float(plan_->module.buffers[product.result])));
    for (const TermId id : {product.batch, product.rows, product.columns, product.depth}) {
      const Expr extent(*terms_, id);
      suits_blas = suits_blas && extent > 0 && extent <= std::numeric_limits<int>::max();
    }
    plan_->multiplies = plan_->multiplies || !suits_blas.is(0);
    Block generic;
    if (!suits_blas.is(1)) add_kernel(product_kernel(plan_->module, product), generic);
    add_if(suits_blas, {product}, std::move(generic), block);
  }

  void add_kernel(Kernel original, Block& block) {
    std::optional<Kernel> kernel =
        simplify_kernel(*terms_, *simplifier_, facts_, std::move(original));
    if (!kernel) return;
    const bool by_columns = reduces_columns(*terms_, *kernel);
    const Expr points = product(*terms_, extents(kernel->loops));
    const Expr parts = count_parts(*kernel, by_columns);
    Block steps;
    if (parts.is(1)) {
      steps.emplace_back(write(*std::move(kernel), by_columns));
    } else {
      split_reduction(*std::move(kernel), by_columns, parts, steps);
    }
    add_if(points > 0, std::move(steps), {}, block);
  }

  /// Only a kernel that just stores one reduction is split.
  Expr count_parts(const Kernel& kernel, bool by_columns) {
    const std::vector<ValueId> reductions = kernel.find_all(Operation::Reduce);
    if (reductions.size() != 1 || kernel.results() != reductions) return integer(*terms_, 1);
    const Splitting splitting = splitting_for(plan_->target, by_columns);
    const Expr points = product(*terms_, extents(kernel.loops));
    const Expr by_length =
        Expr(*terms_, kernel.values[reductions[0]].loops[0].extent) / splitting.part;
    const Expr by_results = points.with(splitting.partials) / points.at_least(1);
    if (by_length.literal().value_or(2) < 2 || by_results.literal().value_or(2) < 2)
      return points.with(1);
    return by_length.at_most(by_results).at_least(1);
  }

  /// One kernel reduces each part, and if there are several, a second one combines them.
  void split_reduction(Kernel kernel, bool by_columns, Expr parts, Block& block) {
    const auto [result, id] = kernel.stores[0];
    Value& reduce = kernel.values[id];
    const BufferId partials = plan_->module.add_buffer(reduce.dtype);
    const Loop part{fresh_variable(*terms_), parts.id()};
    const Loop point{fresh_variable(*terms_), product(*terms_, extents(kernel.loops)).id()};
    const std::vector layout = by_columns ? std::vector{part, point} : std::vector{point, part};

    Kernel second{.loops = {point}, .values = {}, .stores = {}};
    const ValueId partial =
        second.add({.operation = Operation::Load,
                    .dtype = reduce.dtype,
                    .term = flatten(*terms_, indices(layout), extents(layout)).id(),
                    .guard = terms_->boolean(true),
                    .buffer = partials});
    second.stores = {{result, second.add({.operation = Operation::Reduce,
                                          .dtype = reduce.dtype,
                                          .operands = {partial},
                                          .combine = reduce.combine,
                                          .loops = {part}})}};

    const Expr which(*terms_, part.index);
    const Expr step(*terms_, reduce.loops[0].index);
    const Expr length(*terms_, reduce.loops[0].extent);
    // Neighbouring threads of a GPU should read neighbouring rows.
    const bool interleaved = by_columns && plan_->target == Target::Cuda;
    const Expr chunk = length.ceil_div(parts);
    reduce.loops[0].extent =
        (interleaved ? (length - which).ceil_div(parts) : (length - which * chunk).at_most(chunk))
            .id();
    kernel.map_terms(Rewriter(*terms_).replace(
        step.id(), (interleaved ? step * parts + which : which * chunk + step).id()));
    kernel.loops.insert(by_columns ? kernel.loops.begin() : kernel.loops.end(), part);
    kernel.stores[0].buffer = partials;

    const Launch first = write(std::move(kernel), by_columns);
    Launch only = first;
    std::ranges::replace(only.arguments, Argument{Argument::Kind::Destination, partials},
                         Argument{Argument::Kind::Destination, result});
    add_if(parts > 1,
           {Allocate{partials, extents(layout)}, first,
            write(std::move(second), by_columns && !interleaved)},
           {only}, block);
  }

  Launch write(Kernel kernel, bool by_columns) {
    if (kernel.loops.empty()) kernel.loops.push_back({fresh_variable(*terms_), terms_->integer(1)});
    plan_->reports = plan_->reports || kernel.failure != kNoValue;
    if (!kernel.find_all(Operation::Call).empty()) {
      plan_->functions += write_formula(*terms_, *simplifier_, plan_->module.formula) + '\n';
    }
    IndexSpace space(*terms_, *simplifier_, facts_, kernel);
    BodyWriter writer(plan_->module, space, kernel);
    const auto write_kernel = plan_->target == Target::Cuda ? write_cuda_kernel : write_cpu_kernel;
    KernelCode code = write_kernel(writer, plan_->kernels++, by_columns);
    plan_->functions += code.source + '\n';
    return std::move(code.launch);
  }

  Plan* plan_;
  Terms* terms_;
  rules::Simplifier* simplifier_;
  bool blas_;
  std::vector<TermId> facts_;
  /// No fact is about a variable before it is first set.
  std::set<TermId> assigned_;
};

}  // namespace

Plan make_plan(Module module, rules::Simplifier& simplifier, PlanOptions options) {
  Plan plan{options.target, std::move(module)};
  Terms& terms = plan.module.terms;
  plan.module.steps = Planner(plan, simplifier, options.blas)
                          .plan(std::move(plan.module.steps), terms.boolean(true));
  manage_buffers(plan.module, simplifier);
  return plan;
}

std::string kernel_source(const Plan& plan) {
  if (plan.target == Target::Cuda) {
    return with_support({"launch.h", "common.inc", "checked.inc", "cuda.inc"}, plan.functions);
  }
  Text calls;
  std::set<std::size_t> written;
  for_each_step(plan.module.steps, [&](const Step& step) {
    const auto* launch = std::get_if<Launch>(&step);
    if (launch == nullptr || !written.insert(launch->number).second) return;
    std::string arguments;
    for (std::size_t k = 0; k < launch->arguments.size(); ++k)
      arguments += fmt::format(", at[{}]", k);
    calls.line(
        "extern \"C\" void call_{0}(i64 first, i64 last, const Address* at) {{ kernel_{0}(first, "
        "last{1}); }}",
        launch->number, arguments);
  });
  return with_support({"launch.h", "cpu.inc", "common.inc", "checked.inc"},
                      plan.functions + calls.str());
}

}  // namespace shapesat::backend

#include "backend/plan/planner.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "backend/codegen/text.h"
#include "backend/plan/buffers.h"
#include "backend/plan/launches.h"
#include "backend/plan/sharing.h"

namespace shapesat::backend {
namespace {

Kernel product_kernel(Module& module, const Product& product) {
  Terms& terms = module.terms;
  const auto loop = [&](TermId extent) { return Loop{fresh_variable(terms), extent}; };
  const Loop batch = loop(product.batch);
  const Loop row = loop(product.rows);
  const Loop column = loop(product.columns);
  const Loop step = loop(product.depth);
  const DType dtype = module.buffers[product.result];
  const DType wide = is_short_float(dtype) ? DType::F32 : dtype;

  Kernel kernel{.loops = {batch, row, column}, .values = {}, .stores = {}};
  const auto load = [&](const Product::Operand& operand, Loop outer, Loop inner) {
    if (operand.transposed) std::swap(outer, inner);
    const std::vector nest{Loop{operand.batched ? batch.index : terms.integer(0), batch.extent},
                           outer, inner};
    const ValueId element =
        kernel.load(operand.buffer, dtype, flatten(terms, indices(nest), extents(nest)).id(),
                    terms.boolean(true));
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
    learn(fact);
    Block planned;
    for (std::size_t k = 0; k < block.size(); ++k) {
      auto* kernel = std::get_if<Kernel>(&block[k]);
      if (kernel == nullptr) {
        add(std::move(block[k]), planned);
        continue;
      }
      std::vector<Kernel> group;
      group.push_back(std::move(*kernel));
      for (; k + 2 < block.size() && std::holds_alternative<Allocate>(block[k + 1]); k += 2) {
        auto* next = std::get_if<Kernel>(&block[k + 2]);
        if (next == nullptr || !may_join(group, *next)) break;
        planned.push_back(std::move(block[k + 1]));
        join(*terms_, group, std::move(*next));
      }
      std::ranges::move(launches(std::move(group)), std::back_inserter(planned));
    }
    facts_.resize(outer_facts);
    ages_.resize(outer_facts);
    return planned;
  }

 private:
  void add(Step step, Block& block) {
    if (const auto* product = std::get_if<Product>(&step)) {
      std::ranges::move(multiply(*product), std::back_inserter(block));
      return;
    }
    if (const auto* check = std::get_if<Require>(&step)) {
      learn(check->condition);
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

  void learn(TermId fact) {
    facts_.push_back(fact);
    ages_.push_back(learned_++);
  }

  /// No fact is about a variable before it is first set.
  void forget_facts_about(TermId variable) {
    const std::size_t first_set = first_set_.try_emplace(variable, learned_).first->second;
    for (std::size_t k = facts_.size(); k-- > 0 && ages_[k] >= first_set;) {
      if (std::ranges::binary_search(terms_->reached({&facts_[k], 1}), variable))
        facts_[k] = terms_->boolean(true);
    }
  }

  Block multiply(const Product& product) {
    Expr suits_blas(*terms_,
                    terms_->boolean(blas_ && is_float(plan_->module.buffers[product.result])));
    for (const TermId id : {product.batch, product.rows, product.columns, product.depth}) {
      const Expr extent(*terms_, id);
      suits_blas = suits_blas && extent > 0 && extent <= std::numeric_limits<int>::max();
    }
    plan_->multiplies = plan_->multiplies || !suits_blas.is(0);
    Block generic;
    if (!suits_blas.is(1)) generic = launches({product_kernel(plan_->module, product)});
    return branch_on(suits_blas, {product}, std::move(generic));
  }

  Block launches(std::vector<Kernel> group) {
    return plan_launches(*plan_, *simplifier_, facts_, std::move(group));
  }

  Plan* plan_;
  Terms* terms_;
  rules::Simplifier* simplifier_;
  bool blas_;
  std::vector<TermId> facts_;
  /// Time is told by how many facts have been learned.
  std::size_t learned_ = 0;
  std::vector<std::size_t> ages_;
  std::map<TermId, std::size_t> first_set_;
};

}  // namespace

Plan make_plan(Module module, const rules::Simplifier& like, PlanOptions options) {
  rules::Simplifier simplifier = like.with_cost(rules::Cost::Emitted);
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

#include "rules/z3/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <limits>
#include <mutex>
#include <new>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <vector>

#include "rules/limits.h"

namespace shapesat::rules::smt {
namespace {

constexpr std::chrono::milliseconds kBackstopPollPeriod{5};
/// Each of Z3's steps takes longer in a larger problem, so it counts for more.
constexpr std::int64_t kUnknownsPerWeight = 1'000;
constexpr std::int64_t kHeaviestStep = 6;

/// Nine tenths of what a context costs is page faults in its two 8 MB hash tables, whose memory
/// glibc gives back to the system each time. Once it has seen a larger block freed, it keeps them.
void keep_tables_mapped() {
  constexpr std::size_t kLargerThanTheTables = std::size_t{24} << 20U;
  static std::once_flag once;
  std::call_once(once, [] {
    void* volatile block = std::malloc(kLargerThanTheTables);
    std::free(block);
  });
}

Z3_context make_context() {
  keep_tables_mapped();
  Z3_config config = Z3_mk_config();
  Z3_context context = Z3_mk_context(config);
  Z3_del_config(config);
  if (context == nullptr) throw std::bad_alloc();
  // Z3 would go on with null terms after running out of memory.
  Z3_set_error_handler(context, [](Z3_context /*context*/, Z3_error_code code) {
    if (code == Z3_MEMOUT_FAIL) throw std::bad_alloc();
  });
  return context;
}

/// Stops Z3 at a backstop, until it is destroyed. A flag that a signal handler sets cannot be
/// waited for, so it polls.
std::jthread watch(Z3_context context, Z3_solver solver, const egraph::Budget& backstops,
                   bool is_large) try {
  if (!is_large && !backstops.deadline() && backstops.interrupt() == nullptr) return {};
  const std::uint64_t most_bytes = Z3_get_estimated_alloc_size() + kMaxBytesPerCheck;
  const auto end = egraph::Budget::Clock::now() + kMaxTimePerCheck;
  return std::jthread([=](const std::stop_token& stop) {
    egraph::Budget budget(0, backstops.deadline(), backstops.interrupt());
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (
        !never.wait_for(lock, stop, kBackstopPollPeriod, [&] { return stop.stop_requested(); })) {
      budget.poll();
      const bool is_runaway = is_large && (Z3_get_estimated_alloc_size() > most_bytes ||
                                           egraph::Budget::Clock::now() > end);
      if (is_runaway || budget.exhausted()) Z3_solver_interrupt(context, solver);
    }
  });
} catch (const std::system_error&) {
  throw std::bad_alloc();  // There is no room for the thread's stack.
}

}  // namespace

Session::Session(unsigned seed, Theory theory)
    : seed_(seed), theory_(theory), context_(make_context()), integers_(Z3_mk_int_sort(context_)) {
  start_solver();
}

Session::~Session() {
  if (model_ != nullptr) Z3_model_dec_ref(context_, model_);
  Z3_solver_dec_ref(context_, solver_);
  Z3_del_context(context_);
}

void Session::start_solver() {
  solver_ = theory_ == Theory::Integers
                ? Z3_mk_simple_solver(context_)
                : Z3_mk_solver_for_logic(context_, Z3_mk_string_symbol(context_, "QF_BV"));
  Z3_solver_inc_ref(context_, solver_);
  Z3_params params = Z3_mk_params(context_);
  Z3_params_inc_ref(context_, params);
  const auto key = [&](const char* name) { return Z3_mk_string_symbol(context_, name); };
  // Z3 would otherwise replace the program's SIGINT handler during each check.
  Z3_params_set_bool(context_, params, key("ctrl_c"), false);
  // The older simplex counts the length of its numbers as work. The newer one does not, and can
  // take a hundred times as long for the same steps.
  if (theory_ == Theory::Integers) Z3_params_set_uint(context_, params, key("arith.solver"), 2);
  if (seed_ != 0) {
    Z3_params_set_uint(context_, params, key("random_seed"), seed_);
    Z3_params_set_uint(context_, params, key("arith.branch_cut_ratio"), 2 + seed_);
  }
  Z3_solver_set_params(context_, solver_, params);
  Z3_params_dec_ref(context_, params);
}

void Session::clear() {
  Z3_solver_dec_ref(context_, solver_);
  start_solver();
}

Z3_ast Session::number(Wide value) {
  if (fits_int64(value)) return Z3_mk_int64(context_, static_cast<std::int64_t>(value), integers_);
  return Z3_mk_numeral(context_, fmt::format("{}", value).c_str(), integers_);
}

Z3_ast Session::name_of(const Monomial& monomial) {
  Z3_ast& name = names_[monomial];
  if (name == nullptr) {
    name = Z3_mk_const(context_, Z3_mk_int_symbol(context_, static_cast<int>(names_.size())),
                       integers_);
  }
  return name;
}

Formula Session::truth(bool value) const {
  return value ? Z3_mk_true(context_) : Z3_mk_false(context_);
}

Z3_ast Session::variable_part(const Polynomial& polynomial) {
  std::vector<Z3_ast> sum;
  for (const auto& [monomial, coefficient] : polynomial.summands()) {
    if (degree(monomial) == 0) continue;
    sum.push_back(name_of(monomial));
    if (coefficient == 1) continue;
    const std::array scaled{number(coefficient), sum.back()};
    sum.back() = Z3_mk_mul(context_, 2, scaled.data());
  }
  if (sum.size() <= 1) return sum.empty() ? number(0) : sum[0];
  return Z3_mk_add(context_, static_cast<unsigned>(sum.size()), sum.data());
}

Formula Session::is_result(const char* name, const Polynomial& a, const Polynomial& b,
                           const Polynomial& result) {
  const auto term = [&](const Polynomial& polynomial) {
    const std::array parts{variable_part(polynomial), number(polynomial.constant())};
    return Z3_mk_add(context_, 2, parts.data());
  };
  const std::array sorts{integers_, integers_};
  Z3_func_decl function =
      Z3_mk_func_decl(context_, Z3_mk_string_symbol(context_, name), 2, sorts.data(), integers_);
  const std::array arguments{term(a), term(b)};
  return Z3_mk_eq(context_, Z3_mk_app(context_, function, 2, arguments.data()), term(result));
}

Formula Session::is_nonnegative(const Polynomial& polynomial) {
  if (polynomial.is_constant()) return truth(polynomial.constant() >= 0);
  // An inequality and its opposite share one atom.
  const bool opposite = polynomial.summands().front().coefficient < 0;
  const Polynomial tight = (opposite ? -polynomial - 1 : polynomial).tightened();
  Z3_ast left = variable_part(tight);
  Formula atom = Z3_mk_ge(context_, left, number(-tight.constant()));
  return opposite ? negation(atom) : atom;
}

Formula Session::negation(Formula formula) const { return Z3_mk_not(context_, formula); }

Formula Session::all(std::initializer_list<Formula> formulas) const {
  return Z3_mk_and(context_, static_cast<unsigned>(formulas.size()), formulas.begin());
}

Formula Session::any(std::initializer_list<Formula> formulas) const {
  return Z3_mk_or(context_, static_cast<unsigned>(formulas.size()), formulas.begin());
}

Formula Session::same(Formula a, Formula b) const { return Z3_mk_eq(context_, a, b); }

Formula Session::choice(Formula test, Formula a, Formula b) const {
  return Z3_mk_ite(context_, test, a, b);
}

void Session::add(Formula formula) { Z3_solver_assert(context_, solver_, formula); }
void Session::add_if(Formula premise, Formula formula) { add(any({negation(premise), formula})); }
void Session::push() { Z3_solver_push(context_, solver_); }
void Session::pop() { Z3_solver_pop(context_, solver_, 1); }

Answer Session::check(std::int64_t& steps, const egraph::Budget& backstops) {
  // To Z3, a limit of 0 is none at all.
  if (steps <= 0) return Answer::GaveUp;
  const std::int64_t weight = std::min(1 + std::ssize(names_) / kUnknownsPerWeight, kHeaviestStep);
  const std::int64_t limit =
      std::clamp<std::int64_t>(steps / weight, 1, std::numeric_limits<int>::max());
  Z3_update_param_value(context_, "rlimit", std::to_string(limit).c_str());
  Z3_lbool result = Z3_L_UNDEF;
  {
    const bool is_large = names_.size() > kLargeProblem || theory_ == Theory::BitVectors;
    const std::jthread watcher = watch(context_, solver_, backstops, is_large);
    result = Z3_solver_check(context_, solver_);
  }
  steps -= weight * count_new_steps();
  if (result != Z3_L_TRUE) return result == Z3_L_FALSE ? Answer::Impossible : Answer::GaveUp;
  if (model_ != nullptr) Z3_model_dec_ref(context_, model_);
  model_ = Z3_solver_get_model(context_, solver_);
  if (model_ == nullptr) return Answer::GaveUp;
  Z3_model_inc_ref(context_, model_);
  return Answer::Possible;
}

std::int64_t Session::count_new_steps() {
  const std::uint32_t before = steps_counted_;
  Z3_stats stats = Z3_solver_get_statistics(context_, solver_);
  Z3_stats_inc_ref(context_, stats);
  for (unsigned i = 0; i < Z3_stats_size(context_, stats); ++i) {
    if (std::string_view(Z3_stats_get_key(context_, stats, i)) != "rlimit count") continue;
    steps_counted_ = Z3_stats_is_uint(context_, stats, i)
                         ? Z3_stats_get_uint_value(context_, stats, i)
                         : static_cast<std::uint32_t>(static_cast<std::uint64_t>(
                               Z3_stats_get_double_value(context_, stats, i)));
  }
  Z3_stats_dec_ref(context_, stats);
  return steps_counted_ - before;
}

Z3_ast Session::evaluate(Z3_ast term) const {
  Z3_ast value = nullptr;
  Z3_model_eval(context_, model_, term, true, &value);
  return value;
}

std::optional<std::int64_t> Session::value(const Monomial& monomial) {
  Z3_func_decl name = Z3_get_app_decl(context_, Z3_to_app(context_, name_of(monomial)));
  Z3_ast assigned = Z3_model_get_const_interp(context_, model_, name);
  std::int64_t result = 0;
  if (assigned != nullptr && !Z3_get_numeral_int64(context_, assigned, &result))
    return std::nullopt;
  return result;
}

}  // namespace shapesat::rules::smt

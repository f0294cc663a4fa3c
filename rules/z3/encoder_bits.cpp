// The encoder's bit operators, on integers of any size. All are written with `&`, of which Z3 is
// told only what holds in two's complement of unlimited width.
#include <algorithm>
#include <ranges>

#include "rules/limits.h"
#include "rules/z3/encoder.h"

namespace shapesat::rules::smt {
namespace {

bool leads_negative(const Polynomial& number) {
  return !number.summands().empty() && number.summands().front().coefficient < 0;
}

/// For a factor that is far below the limit of a coefficient.
Polynomial times(const Polynomial& number, Wide factor) {
  Polynomial total;
  for (const Summand& summand : number.summands()) {
    total = total + Polynomial::of(summand.monomial, summand.coefficient * factor);
  }
  return total;
}

/// The bits that the largest constant in `comparisons` needs, if it is small enough to unfold.
int width_of_constants(std::span<const Polynomial> comparisons) {
  int width = 1;
  for (const Polynomial& comparison : comparisons) {
    for (const Summand& summand : comparison.summands()) {
      const Wide size = std::max(summand.coefficient, -summand.coefficient);
      while (size >> width != 0 && size >> kMostUnfoldedBits == 0) ++width;
    }
  }
  return width;
}

}  // namespace

Polynomial Encoder::power(const Polynomial& count) {
  if (count.is_constant()) return power_of_two(count.constant());
  const auto [entry, is_new] = bits_.powers.try_emplace(count);
  if (!is_new) return entry->second;
  const Polynomial result = entry->second = fresh();
  session_.add(session_.is_nonnegative(result - 1));
  session_.add(session_.is_nonnegative(power_of_two<Wide>(kLargestShift) - result));
  for (Wide step = 1; step <= kLargestShift; ++step) {
    const Formula reaches = session_.is_nonnegative(count - step);
    session_.add_if(reaches, session_.is_nonnegative(result - power_of_two(step)));
    session_.add_if(session_.negation(reaches),
                    session_.is_nonnegative(power_of_two(step - 1) - result));
  }
  return result;
}

Encoder::BitForm Encoder::form_of(const Polynomial& number, bool as_atom) const {
  if (number == 0) return {};
  if (const auto known = bits_.forms.find(number); known != bits_.forms.end() && !as_atom)
    return known->second;
  const Polynomial inverse = -1 - number;
  if (!leads_negative(number) && (as_atom || !bits_.forms.contains(inverse)))
    return {{{number}, 1}};
  BitForm form = form_of(inverse, as_atom);
  for (auto& [atoms, weight] : form) weight = -weight;
  ++form[{}];
  return form;
}

Polynomial Encoder::bitwise(const Polynomial& a, const Polynomial& b, int sum_weight,
                            int product_weight) {
  std::array operands{form_of(a, false), form_of(b, false)};
  std::set<Polynomial> all_atoms;
  for (const auto& [atoms, weight] : operands | std::views::join) {
    all_atoms.insert(atoms.begin(), atoms.end());
  }
  if (all_atoms.size() > kMostBitAtoms) operands = {form_of(a, true), form_of(b, true)};
  BitForm form;
  for (const auto& [atoms, weight] : operands | std::views::join) {
    form[atoms] += weight * sum_weight;
  }
  for (const auto& [left, left_weight] : operands[0]) {
    for (const auto& [right, right_weight] : operands[1]) {
      std::set<Polynomial> atoms = left;
      atoms.insert(right.begin(), right.end());
      form[atoms] += left_weight * right_weight * product_weight;
    }
  }
  std::erase_if(form, [](const auto& entry) { return entry.second == 0; });
  Polynomial number;
  for (const auto& [atoms, weight] : form) number = number + times(conjunction(atoms), weight);
  if (!number.is_constant()) bits_.forms.try_emplace(number, std::move(form));
  return number;
}

Polynomial Encoder::conjunction(const std::set<Polynomial>& atoms) {
  Wide mask = -1;
  std::set<Polynomial> others;
  for (const Polynomial& atom : atoms) {
    if (atom.is_constant()) {
      mask &= atom.constant();
    } else {
      others.insert(atom);
    }
  }
  if (others.empty() || mask == 0) return mask;
  if (mask != -1) return masked(conjunction(others), mask);
  if (others.size() == 1) return *others.begin();
  std::optional<Polynomial> result;
  for (const Polynomial& last : others) {
    std::set<Polynomial> rest = others;
    rest.erase(last);
    const Polynomial grouped = conjunction(conjunction(rest), last);
    if (result && grouped != *result) session_.add(equal(grouped, *result));
    if (!result) result = grouped;
  }
  return *result;
}

/// Each run of ones in the mask, which is positive, is a difference of two remainders.
Polynomial Encoder::masked(const Polynomial& a, Wide mask) {
  Polynomial total;
  for (Wide bit = 2; bit / 2 <= mask; bit *= 2) {
    const bool was_set = (mask & (bit / 2)) != 0;
    if (was_set == ((mask & bit) != 0)) continue;
    const Polynomial low_part = division(a, bit).remainder;
    total = was_set ? total + low_part : total - low_part;
  }
  return total;
}

Polynomial Encoder::conjunction(const Polynomial& a, const Polynomial& b) {
  if (a == b) return a;
  const auto [entry, is_new] = bits_.conjunctions.try_emplace(std::minmax(a, b));
  if (!is_new) return entry->second;
  const Polynomial both = entry->second = fresh();
  const Polynomial either = a + b - both;
  for (const auto& [one, other] : {std::pair(a, b), {b, a}}) {
    const Formula is_natural = at_least(one, 0);
    session_.add_if(is_natural, session_.all({at_least(both, 0), at_least(one, both)}));
    session_.add_if(session_.negation(is_natural),
                    session_.all({at_least(either, one), at_least(-1, either)}));
    session_.add(session_.is_result("&", one, other, both));
  }
  session_.add_if(equal(a, b), equal(both, a));
  session_.add_if(equal(a + b, -1), equal(both, 0));
  return both;
}

/// `&` works on the quotients and on the remainders by a power of two, each apart.
void Encoder::split_at(const Polynomial& power, Formula is_power, const Polynomial& a,
                       const Polynomial& b) {
  const Division left = division(a, power);
  const Division right = division(b, power);
  const Polynomial high = conjunction(left.quotient, right.quotient);
  const Polynomial low = bitwise(left.remainder, right.remainder, 0, 1);
  const Polynomial shifted = product(high, power);
  session_.add_if(is_power, equal(conjunction(a, b), shifted + low));
  // The remainders' `|` has no bit that high either.
  session_.add_if(is_power, at_least(power - 1, left.remainder + right.remainder - low));
  session_.add(session_.is_result("*", high, power, shifted));
  for (const auto& [one, other] : {std::pair(left, right), {right, left}}) {
    session_.add_if(session_.all({is_power, equal(one.remainder, power - 1)}),
                    equal(low, other.remainder));
  }
}

/// The same at each of the lowest bits.
void Encoder::unfold_conjunctions(int width) {
  struct Digits {
    Polynomial high;
    std::vector<Formula> bits{};
  };
  std::map<Polynomial, Digits> unfolded;
  const auto digits_of = [&](const Polynomial& number) -> const Digits& {
    if (const auto known = unfolded.find(number); known != unfolded.end()) return known->second;
    Digits digits{fresh()};
    Polynomial total = times(digits.high, power_of_two<Wide>(width));
    for (int place = 0; place < width; ++place) {
      const Polynomial bit = fresh();
      session_.add(session_.all({session_.is_nonnegative(bit), session_.is_nonnegative(1 - bit)}));
      digits.bits.push_back(session_.is_nonnegative(bit - 1));
      total = total + times(bit, power_of_two<Wide>(place));
    }
    session_.add(session_.all(
        {session_.is_nonnegative(number - total), session_.is_nonnegative(total - number)}));
    return unfolded.emplace(number, std::move(digits)).first->second;
  };
  const auto conjunctions = bits_.conjunctions;
  for (const auto& [operands, both] : conjunctions | std::views::take(kMostUnfoldedConjunctions)) {
    const Digits& a = digits_of(operands.first);
    const Digits& b = digits_of(operands.second);
    const Digits& result = digits_of(both);
    session_.add(equal(result.high, conjunction(a.high, b.high)));
    for (std::size_t place = 0; place < result.bits.size(); ++place) {
      session_.add(session_.same(result.bits[place], session_.all({a.bits[place], b.bits[place]})));
    }
  }
}

bool Encoder::add_bit_lemmas() {
  if (bits_.conjunctions.empty()) return false;
  std::vector<std::pair<Polynomial, Formula>> powers;
  for (const auto& [count, power] : bits_.powers) powers.emplace_back(power, session_.truth(true));
  std::vector<std::pair<Polynomial, Polynomial>> pairs;
  for (const auto& [operands, both] : bits_.conjunctions) {
    const Polynomial gap = operands.first - operands.second;
    const Polynomial& larger = gap == 1 ? operands.first : operands.second;
    const auto is_larger = [&](const auto& known) { return known.first == larger; };
    if ((gap != 1 && gap != -1) || std::ranges::any_of(powers, is_larger)) {
      pairs.push_back(operands);
    } else {
      // A positive `c` is a power of two if `c & (c - 1)` is 0.
      powers.emplace_back(larger, session_.all({at_least(larger, 1), equal(both, 0)}));
    }
  }
  if (powers.empty()) unfold_conjunctions(width_of_constants(outline_.comparisons));
  std::size_t splits = 0;
  for (const auto& [power, is_power] : powers) {
    for (const auto& [a, b] : pairs) {
      if (++splits <= kMostSplitConjunctions) split_at(power, is_power, a, b);
    }
  }
  return true;
}

}  // namespace shapesat::rules::smt

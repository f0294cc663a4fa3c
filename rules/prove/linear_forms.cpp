#include "rules/prove/linear_forms.h"

#include <numeric>

namespace shapesat::rules::linear {

Form Forms::constraint(const Row& row) {
  Form form = store(row);
  std::int64_t factor = 0;
  for (const Entry& entry : entries(form)) {
    if (entry.weight == 1 || entry.weight == -1) return form;
  }
  for (const Entry& entry : entries(form)) factor = std::gcd(factor, entry.weight);
  if (factor <= 1) return form;
  for (std::uint32_t i = 0; i < form.size; ++i) entries_[form.first + i].weight /= factor;
  form.constant = floor_div(form.constant, factor);
  return form;
}

Form Forms::opposite(const Form& form) {
  const auto first = static_cast<std::uint32_t>(entries_.size());
  for (std::uint32_t i = 0; i < form.size; ++i) {
    const Entry entry = entries_[form.first + i];
    entries_.push_back({-entry.weight, entry.unknown});
  }
  return {-1 - form.constant, first, form.size};
}

}  // namespace shapesat::rules::linear

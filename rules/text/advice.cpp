#include "rules/text/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>

namespace shapesat::rules {
namespace {

constexpr std::size_t kLongestWord = 64;

/// How many characters must be added, removed or changed; swapping two neighbours counts once.
/// Gives up at `enough`. `b` is at most `kLongestWord` long.
std::size_t edit_distance(std::string_view a, std::string_view b, std::size_t enough) {
  while (!a.empty() && !b.empty() && a.front() == b.front()) {
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  if (std::max(a.size(), b.size()) - std::min(a.size(), b.size()) >= enough) return enough;
  std::array<std::array<std::size_t, kLongestWord + 1>, 3> rows;
  for (std::size_t i = 0; i <= a.size(); ++i) {
    auto& row = rows[i % 3];
    const auto& above = rows[(i + 2) % 3];
    const auto& two_above = rows[(i + 1) % 3];
    for (std::size_t j = 0; j <= b.size(); ++j) {
      row[j] = i + j;
      if (i == 0 || j == 0) continue;
      const std::size_t change = above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
    if (std::ranges::min(std::span(row).first(b.size() + 1)) >= enough) return enough;
  }
  return rows[a.size() % 3][b.size()];
}

}  // namespace

std::string suggestion(std::string_view word, std::span<const std::string_view> known) {
  if (word.size() > kLongestWord) return {};
  std::size_t least = word.size() / 3 + 1;
  std::string best;
  for (const std::string_view candidate : known) {
    if (const std::size_t distance = edit_distance(candidate, word, least); distance < least) {
      least = distance;
      best = fmt::format("; did you mean `{}`?", candidate);
    }
  }
  return best;
}

std::string_view constant_advice(std::string_view name) {
  if (name == "true" || name == "TRUE") return "; write `True`";
  if (name == "false" || name == "FALSE") return "; write `False`";
  if (name == "Ellipsis") return "; write `...`";
  return name == "none" || name == "null" || name == "NULL" ? "; write `None`" : "";
}

}  // namespace shapesat::rules

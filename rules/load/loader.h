// Finds and reads rule files. Every function throws `Error` at what is wrong with one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "egraph/budget.h"
#include "rules/term/diagnostic.h"
#include "rules/term/rule_set.h"

namespace shapesat::rules {

/// `SHAPESAT_RULES` if that is set; else where the standard files are, relative to this program
/// or library.
[[nodiscard]] std::filesystem::path standard_rules_directory();

/// The definitions come with the identities, as lowering a program needs both.
enum class Keep : std::uint8_t { Everything, DefinitionsOnly };

/// Reads the directory's `*.rules` in name order, and takes them on trust. An empty `directory`
/// stands for `standard_rules_directory()`.
[[nodiscard]] RuleSet load_standard_rules(Keep keep = Keep::Everything,
                                          const std::filesystem::path& directory = {});

/// A false rule is refused either way. One that Z3 cannot decide is refused unless `Trusted`.
enum class Trust : std::uint8_t { Proved, Trusted };

/// A rule that is proved only for int64 is applied only there.
/// A copy of `base`, followed by what a user's text declares, which shadows the standard
/// declarations of the same names. Of `budget` only the deadline and the interrupt flag apply.
[[nodiscard]] RuleSet with_rules(const RuleSet& base, const std::shared_ptr<const Source>& source,
                                 Trust trust = Trust::Proved, egraph::Budget budget = {});

}  // namespace shapesat::rules

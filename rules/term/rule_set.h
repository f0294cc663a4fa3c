// What rule files declare, once parsed. See docs/rules.md for their syntax.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "rules/term/diagnostic.h"
#include "rules/term/term.h"

namespace shapesat::rules {

/// A test on the form of what a pattern matched. It only narrows where a rule fires, so the
/// rule's proof ignores it.
struct Guard {
  enum class Kind : std::uint8_t {
    /// `literal(a)`: `a` is a number.
    Literal,
    /// `small(a)`: `a` has few enough operators to be copied.
    Small,
    /// `related(a, b)`: they have a variable in common.
    Related,
    /// `cancels(a, b)`: `a + b` has fewer summands than the two have apart.
    Cancels,
    /// `narrow(a, d)`: by the analyses, `a` has no more values than the least `abs(d)`.
    Narrow,
    /// `shrinks()`: the right side, once rewritten, is smaller than what the left side matched.
    Shrinks,
    /// `a` lies within int64. The loader adds it to a rule that is proved only there.
    FitsInt64,
  };

  Kind kind = Kind::Literal;
  bool negated = false;
  std::vector<TermId> arguments;
};

struct Rule;

/// An instance of an earlier rule, named after `by` to help prove a later one.
struct Lemma {
  /// A copy, as a later file can take that rule's name.
  std::shared_ptr<const Rule> rule;
  /// One for each of that rule's variables, in order.
  std::vector<TermId> arguments;
  Place place;
};

struct Rule {
  enum class Kind : std::uint8_t {
    /// `->`: applied on insertion; the right side takes the left side's place.
    Directed,
    /// `~>`: applied in saturation; both sides stay.
    Exploring,
    /// `<->`: like `~>`, in both directions.
    Reversible,
    /// `propose name: a -> b`: no identity, but a change to try inside an output. It is kept
    /// only where the whole output is proved to stay the same.
    Proposal,
    /// `identity name: a -> b`: proved like a rule, but applied only where the product asks for it
    /// by name. Its right side may have variables of its own.
    Identity,
  };

  std::string name;
  Kind kind = Kind::Directed;
  /// The rule's own graph. Its variables are the pattern's, in order of first appearance, and
  /// range over all integers or both truth values.
  Terms terms;
  TermId left = kNoTerm;
  TermId right = kNoTerm;
  /// The conjuncts after `when` that are not guards, in order.
  std::vector<TermId> conditions;
  /// Those of `conditions` written `only(...)`. They narrow where it fires; the proof ignores them.
  std::vector<TermId> restrictions;
  std::vector<Guard> guards;
  std::vector<Lemma> lemmas;
  Place place;
  /// The declaration as it was written.
  std::string text;
};

/// `template name(x) = max(x + a, b)`: a form to fit to a term's values, and then to prove.
struct Template {
  std::string name;
  /// The first `parameters` variables stand for terms; the others are literals to solve for.
  Terms terms;
  std::size_t parameters = 0;
  TermId body = kNoTerm;
  Place place;
  std::string text;
};

/// `def name(a, b) = ...`, with the definitions that it calls already expanded.
struct Definition {
  std::string name;
  /// Its variables are the parameters, in order.
  Terms terms;
  TermId body = kNoTerm;
  Place place;
  std::string text;
};

/// `f: Callable[[int], int]`: in the rules of its file, `f` stands for any unknown function.
struct FunctionVariable {
  std::string name;
  std::size_t parameters = 0;
  Place place;
};

struct RuleSet {
  /// A user's may have the name of a standard one, which comes before it.
  std::vector<Definition> definitions;
  /// In the order of their files, which is the order in which they are tried.
  std::vector<Rule> rules;
  std::vector<Template> templates;
  std::vector<FunctionVariable> functions;
  std::vector<std::shared_ptr<const Source>> standard_files;

  [[nodiscard]] bool is_standard(const Place& place) const;

  // Each gives null if there is none.
  /// What the product itself means by `name`: the standard `def`, though a user's shadows it.
  [[nodiscard]] const Definition* find_definition(std::string_view name) const;
  /// What a user's text means by `name`.
  [[nodiscard]] const Definition* resolve_call(std::string_view name) const;
  [[nodiscard]] const Rule* find_rule(std::string_view name) const;
  /// The standard one, though a user's rule may have its name.
  [[nodiscard]] const Rule* find_identity(std::string_view name) const;
};

}  // namespace shapesat::rules

// Turns a selection of operators into plain terms, in the order that a person would write them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "rules/algebra/plain.h"
#include "rules/explain/derivation.h"
#include "rules/extract/circuit.h"

namespace shapesat::rules {

/// A chain of one associative operator whose links nothing else reads is written left to right:
/// variables in order of appearance, subtractions and literals last, a coefficient first, and in
/// `and` and `or` the operands that can fail after those that may guard them.
class SelectionWriter {
 public:
  SelectionWriter(Algebra& algebra, PlainWriter& plain, Circuit& circuit)
      : algebra_(algebra), plain_(plain), circuit_(circuit) {}

  /// Writes a term for each of the circuit's roots. `derivation` may be null.
  void write(Derivation* derivation, std::span<TermId> results);

 private:
  struct Written {
    const Choice* choice = nullptr;
    TermId term = kNoTerm;
    /// The earliest variable in it; `kNoTerm` for a literal.
    TermId variable = kNoTerm;
    std::uint32_t uses = 0;
    /// Whether some user is not a link of the same chain.
    bool ends_chain = false;
  };
  struct Link {
    ClassId id = kNoId;
    bool subtracted = false;
    std::uint64_t rank = 0;
  };

  [[nodiscard]] bool is_inner(ClassId id) const {
    return written_[id].uses == 1 && !written_[id].ends_chain;
  }
  void count_uses();
  [[nodiscard]] TermId write_as_chosen(const Choice& choice);
  [[nodiscard]] TermId write_comparison(const Choice& choice);
  [[nodiscard]] TermId write_chain(ClassId id);
  void collect_links(ClassId id);
  [[nodiscard]] bool has_minus_sign(ClassId id) const;
  [[nodiscard]] std::uint64_t rank_of(Op op, const Link& link) const;
  void record(const Choice& choice, TermId written, Derivation& derivation);

  Algebra& algebra_;
  PlainWriter& plain_;
  Circuit& circuit_;
  std::vector<Written> written_;
  std::vector<Link> links_;
  std::vector<Link> stack_;
};

/// The plain term of a literal or a leaf.
[[nodiscard]] TermId write_atom(const Algebra& algebra, Id node);

}  // namespace shapesat::rules

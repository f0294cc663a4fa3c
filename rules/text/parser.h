// The one expression parser. Readers of rule files and of programs drive it token by token.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "rules/term/operators.h"
#include "rules/text/ast.h"
#include "rules/text/lexer.h"

namespace shapesat::rules {

/// How deep brackets and operators may nest. A run such as `a + b + c` counts once.
inline constexpr std::size_t kMaxNesting = 1'000;
/// How long a run such as `x.T[0].T` may be. Each part takes some kilobytes to read.
inline constexpr std::size_t kMaxAccesses = 100'000;

/// Whether Python reserves this word.
[[nodiscard]] bool is_keyword(std::string_view word);

/// Every method throws `Error` at what it cannot read.
class Parser {
 public:
  /// What a line means that is indented further than the one before it.
  enum class Indent : std::uint8_t { OpensBlock, Continues };

  explicit Parser(std::shared_ptr<const Source> source, Indent indent = Indent::OpensBlock);

  /// Stops before the first token that cannot continue it, such as `,`, `->`, `when` or `by`.
  Expr expression();
  /// `a` or `a, b`: a tuple needs no brackets.
  Expr expressions();
  /// The same, but it stops before a comparison, as the names between `for` and `in` must.
  Expr targets();

  /// The reference lasts until that token is taken.
  const Token& peek(std::size_t ahead = 0);
  Token next();
  /// Takes the next token if it is this name or symbol.
  bool accept(std::string_view word);
  Token expect(std::string_view word);
  /// Any name but a keyword.
  Token expect_name();
  void expect_newline();
  [[nodiscard]] bool at_end() { return peek().kind == Token::Kind::End; }
  /// Where the last token taken ends in the source.
  [[nodiscard]] std::size_t consumed() const { return consumed_; }

  [[nodiscard]] const std::shared_ptr<const Source>& source() const { return source_; }
  [[nodiscard]] Place place(std::size_t offset) const { return {source_, offset}; }
  [[noreturn]] void fail(std::size_t offset, std::string message) const;
  /// Fails at the next token: "expected `wanted`, but found ...".
  [[noreturn]] void fail_expected(std::string_view wanted);

 private:
  class Nesting;

  Expr binary(Precedence least_precedence);
  Expr unary(Precedence least_precedence);
  Expr power();
  Expr access();
  Expr atom();
  Expr named();
  Expr bracketed();
  Expr item();
  Expr target();
  Expr sequence(Expr (Parser::*read_item)());
  Expr literal();
  void read_token();
  Expr index();
  void arguments(Expr& call);
  std::optional<Operator> peek_operator();
  bool starts_expression();

  std::shared_ptr<const Source> source_;
  Lexer lexer_;
  Indent indent_;
  /// The indentation of the line that those after it may continue.
  std::optional<std::size_t> continued_;
  /// The second token of a line, which is read to tell whether the line starts a declaration.
  std::optional<Token> held_;
  std::deque<Token> ahead_;
  std::size_t consumed_ = 0;
  std::size_t nesting_ = 0;
};

}  // namespace shapesat::rules

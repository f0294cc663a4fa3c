#include "frontend/read/c_statement.h"

#include <algorithm>
#include <utility>

#include "frontend/read/c_expression.h"
#include "rules/text/parser.h"

namespace shapesat::frontend {
namespace {

using Kind = Statement::Kind;
using rules::Expr;
using Source = std::shared_ptr<const rules::Source>;

/// Whether a condition has `&&`, `||`, `!`, `?`, `->` or a single `/`, none of which Python would
/// take.
bool is_in_c(std::string_view text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view pair = text.substr(i, 2);
    if (pair == "//" || pair == "!=") {
      ++i;
    } else if (pair == "&&" || pair == "||" || pair == "->" || pair[0] == '!' || pair[0] == '?' ||
               pair[0] == '/') {
      return true;
    }
  }
  return false;
}

class CStatementParser {
 public:
  CStatementParser(Source source, CNotation& notation)
      : source_(std::move(source)),
        text_(source_->text),
        notation_(notation),
        c_(source_, notation) {}

  std::vector<Statement> program() && {
    while (c_.peek().kind != CToken::Kind::End) {
      if (c_.accept(";")) continue;
      if (has_outputs_) c_.fail(c_.peek().offset, "nothing may follow the outputs");
      statement();
      const CToken& after = c_.peek();
      if (after.kind != CToken::Kind::End && !after.starts_line && !after.is(";"))
        c_.fail_expected("`;`");
    }
    if (!has_outputs_) return_unread();
    return std::move(statements_);
  }

  /// The condition that fills the text from `start` to `end`.
  Expr condition(std::size_t start, std::size_t end) {
    if (!is_in_c(text_.substr(start, end - start))) return python(start, end);
    c_.move_to(start);
    Expr expr = c_.convert(c_.expression(), CType::Bool).expr;
    if (c_.peek().offset < end) c_.fail_expected("the end of the condition");
    return expr;
  }

 private:
  Statement& add(Kind kind, std::size_t offset) {
    return statements_.emplace_back(Statement{.kind = kind, .place = {source_, offset}});
  }

  static Expr name(std::string text, std::size_t offset) {
    return {.kind = Expr::Kind::Name, .offset = offset, .text = std::move(text)};
  }

  void statement() {
    const CToken first = c_.peek();
    const CToken second = first.kind == CToken::Kind::Name ? c_.peek_second() : CToken{};
    std::optional<CType> type;
    if (second.is(":")) return declaration(first, second.end);
    if (first.is("assume") && second.is("(")) return assumption(first.offset, second.end);
    if ((first.is("assert") || first.is("require")) && second.is("(")) {
      c_.next();
      Expr check = c_.convert(c_.expression(), CType::Bool).expr;
      return add(Kind::Require, first.offset).value.operands.push_back(std::move(check));
    }
    if (!second.is("(") && c_.accept_type(type)) {
      const std::string_view words = text_.substr(first.offset, c_.peek().offset - first.offset);
      declarator(words, type);
      while (c_.accept(",")) declarator(words, type);
      return;
    }
    if (is_assignment(second)) return assignment({}, std::nullopt);
    outputs(c_.accept("return") ? Kind::Return : Kind::Evaluate, first.offset);
  }

  static bool is_assignment(const CToken& token) {
    return token.kind == CToken::Kind::Symbol && token.text.ends_with('=') && !token.is("==") &&
           !token.is("!=") && !token.is("<=") && !token.is(">=");
  }

  /// Without a value, it declares an input.
  void declarator(std::string_view words, std::optional<CType> type) {
    if (c_.peek().kind != CToken::Kind::Name) c_.fail_expected("a name");
    if (c_.peek_second().is("=")) return assignment(words, type);
    const CToken token = c_.next();
    if (!type) c_.fail_expected("`=`");
    const std::string input = c_.name_of(token.text, token.offset);
    notation_.inputs[input] = {std::string(token.text), *type};
    Statement& declared = add(Kind::Declare, token.offset);
    declared.targets.push_back(name(input, token.offset));
    declared.value = name(*type == CType::Bool ? "bool"
                          : is_unsigned(*type) ? "dim"
                                               : "int",
                          token.offset);
  }

  void assignment(std::string_view words, std::optional<CType> type) {
    const CToken token = c_.next();
    const CToken sign = c_.next();
    const std::string target = c_.name_of(token.text, token.offset);
    CExpressionParser::Typed value = c_.expression();
    if (!sign.is("=")) {
      value = c_.binary(sign.text.substr(0, sign.text.size() - 1), sign.offset, c_.read_name(token),
                        std::move(value));
    }
    if (words.empty()) type = c_.type_of(target);
    if (type) value = c_.convert(std::move(value), *type);
    c_.assign(target, value.type);
    if (last_texts_.try_emplace(target).second) assigned_.push_back(token);
    std::string& written = last_texts_[target];
    if (written.empty() || !words.empty()) written = std::string(words).append(token.text);
    Statement& statement = add(Kind::Assign, token.offset);
    statement.targets.push_back(name(target, token.offset));
    statement.value = std::move(value.expr);
  }

  void outputs(Kind kind, std::size_t offset) {
    std::vector<Expr> values{c_.exact(c_.expression()).expr};
    while (c_.accept(",")) values.push_back(c_.exact(c_.expression()).expr);
    if (is_assignment(c_.peek()))
      c_.fail(offset, "only a name can be assigned to: give the index alone");
    give(kind, offset, std::move(values));
  }

  void give(Kind kind, std::size_t offset, std::vector<Expr> values) {
    Statement& statement = add(kind, offset);
    statement.returns = kind == Kind::Return;
    statement.value =
        values.size() == 1
            ? std::move(values[0])
            : Expr{.kind = Expr::Kind::Tuple, .offset = offset, .operands = std::move(values)};
    has_outputs_ = true;
  }

  void return_unread() {
    std::vector<Expr> values;
    for (const CToken& token : assigned_) {
      const std::string target = c_.name_of(token.text, token.offset);
      if (c_.was_read(target)) continue;
      notation_.targets.push_back({target, last_texts_[target]});
      values.push_back(c_.exact(c_.read_name(token)).expr);
    }
    if (values.empty()) return;
    const std::size_t offset = values.back().offset;
    give(Kind::Return, offset, std::move(values));
  }

  void declaration(const CToken& token, std::size_t start) {
    const std::size_t end =
        std::min({text_.find_first_of(";\n#", start), text_.find("//", start), text_.size()});
    Statement& declared = add(Kind::Declare, token.offset);
    declared.targets.push_back(name(c_.name_of(token.text, token.offset), token.offset));
    declared.value = python(start, end, /*has_c_names=*/false);
    c_.move_to(end);
  }

  void assumption(std::size_t offset, std::size_t start) {
    std::size_t end = start;
    for (std::size_t open = 1; end < text_.size(); ++end) {
      if (text_[end] == '(') ++open;
      if (text_[end] == ')' && --open == 0) break;
    }
    if (end == text_.size()) c_.fail(start - 1, "this bracket is never closed");
    Expr assumed = condition(start, end);
    add(Kind::Assume, offset).value.operands.push_back(std::move(assumed));
    c_.move_to(end + 1);
  }

  /// An expression of the language, from `start` to `end`.
  Expr python(std::size_t start, std::size_t end, bool has_c_names = true) {
    std::string part(text_.substr(start, end - start));
    std::ranges::replace(part, '\n', ' ');
    Expr expr;
    try {
      rules::Parser parser(
          std::make_shared<const rules::Source>(rules::Source{"", std::move(part)}));
      expr = parser.expression();
      parser.expect_newline();
    } catch (const rules::Error& error) {
      c_.fail(start + error.place().offset, error.message());
    }
    adopt(expr, start, has_c_names);
    return expr;
  }

  /// Gives `expr` its place in the whole, and reads `threadIdx.x` and `page[i]` as C has them.
  void adopt(Expr& expr, std::size_t start, bool has_c_names) {
    expr.offset += start;
    for (Expr::Link& link : expr.links) link.offset += start;
    for (Expr& operand : expr.operands) adopt(operand, start, has_c_names);
    if (!has_c_names || expr.kind != Expr::Kind::Access ||
        expr.operands[0].kind != Expr::Kind::Name)
      return;
    std::string spelling = expr.operands[0].text;
    std::vector<Expr> subscripts;
    for (const Expr& step : std::span(expr.operands).subspan(1)) {
      if (step.kind == Expr::Kind::Attribute && subscripts.empty()) {
        spelling += '.' + step.text;
      } else if (step.kind == Expr::Kind::Subscript && step.operands.size() == 1) {
        subscripts.push_back(step.operands[0]);
      } else {
        c_.fail(step.offset, "expected a member, or one index in brackets");
      }
    }
    expr.kind = subscripts.empty() ? Expr::Kind::Name : Expr::Kind::Call;
    expr.text = c_.name_of(spelling, expr.offset, subscripts.size());
    expr.operands = std::move(subscripts);
  }

  Source source_;
  std::string_view text_;
  CNotation& notation_;
  CExpressionParser c_;
  std::vector<Statement> statements_;
  /// The first assignment to each name, and what stood before its `=` when it was last declared.
  std::vector<CToken> assigned_;
  std::map<std::string, std::string> last_texts_;
  bool has_outputs_ = false;
};

}  // namespace

std::vector<Statement> parse_c_statements(const Source& source, CNotation& notation) {
  return CStatementParser(source, notation).program();
}

Statement parse_c_assumption(const Source& source, CNotation& notation) {
  Statement statement{.kind = Kind::AssumeOfInputs, .place = {source, 0}};
  statement.value.operands.push_back(
      CStatementParser(source, notation).condition(0, source->text.size()));
  return statement;
}

}  // namespace shapesat::frontend

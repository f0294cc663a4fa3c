#include "frontend/program/statement.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "frontend/program/read.h"
#include "rules/text/parser.h"
#include "rules/text/source.h"

namespace shapesat::frontend {
namespace {

using rules::Expr;
using rules::Operator;
using rules::Token;
using Kind = Statement::Kind;
using Statements = std::vector<Statement>;

constexpr std::array<std::pair<std::string_view, std::string_view>, 11> kUnsupported{{
    {"def", ": a program is one function's body, and scalar helpers go in a rule file"},
    {"break", ": put the condition in the `while`"},
    {"continue", ": put the rest of the loop under an `if`"},
    {"class", ""},
    {"with", ""},
    {"try", ""},
    {"del", ""},
    {"global", ""},
    {"nonlocal", ""},
    {"yield", ""},
    {"async", ""},
}};

class StatementParser {
 public:
  explicit StatementParser(const std::shared_ptr<const rules::Source>& source) : parser_(source) {}

  Statements program() {
    Statements statements = block(parser_.peek().indent);
    if (!parser_.at_end()) fail("this line is indented less than the first");
    return statements;
  }

 private:
  [[noreturn]] void fail(std::string message) {
    parser_.fail(parser_.peek().offset, std::move(message));
  }

  Statement start(Kind kind) {
    return {.kind = kind, .place = parser_.place(parser_.peek().offset)};
  }

  bool at_end_of_statement() {
    return parser_.peek().kind == Token::Kind::Newline || parser_.peek().is(";");
  }

  Statements block(std::size_t indent) {
    Statements statements;
    while (!parser_.at_end() && parser_.peek().indent >= indent) {
      const Token& first = parser_.peek();
      if (first.indent > indent) fail("this line's indentation matches no block");
      if (first.is("if")) {
        statements.push_back(branch());
      } else if (first.is("for") || first.is("while")) {
        statements.push_back(loop());
      } else {
        line(statements);
      }
    }
    return statements;
  }

  /// What follows the colon of a line with this `indent`.
  Statements suite(std::size_t indent) {
    parser_.expect(":");
    Statements statements;
    if (parser_.peek().kind != Token::Kind::Newline) {
      line(statements);
      return statements;
    }
    parser_.next();
    if (parser_.peek().indent <= indent) parser_.fail_expected("an indented block");
    return block(parser_.peek().indent);
  }

  void descend() {
    if (++depth_ > kMaxBlockDepth) {
      fail(fmt::format("blocks nest deeper than the limit of {}", kMaxBlockDepth));
    }
  }

  Statement branch() {
    descend();
    Statement statement = start(Kind::If);
    const std::size_t indent = parser_.next().indent;
    statement.value = parser_.expression();
    statement.body = suite(indent);
    if (parser_.peek().indent == indent) {
      if (parser_.peek().is("elif")) {
        statement.otherwise.push_back(branch());
      } else if (parser_.accept("else")) {
        statement.otherwise = suite(indent);
      }
    }
    statement.returns = std::ranges::any_of(statement.body, &Statement::returns) ||
                        std::ranges::any_of(statement.otherwise, &Statement::returns);
    --depth_;
    return statement;
  }

  Statement loop() {
    descend();
    ++loops_;
    Statement statement = start(parser_.peek().is("for") ? Kind::For : Kind::While);
    const std::size_t indent = parser_.next().indent;
    if (statement.kind == Kind::For) {
      statement.targets.push_back(loop_target());
      parser_.expect("in");
    }
    statement.value = parser_.expressions();
    statement.body = suite(indent);
    if (parser_.peek().is("else") && parser_.peek().indent == indent) {
      fail("`else` after a loop is not supported");
    }
    --loops_;
    --depth_;
    return statement;
  }

  Expr loop_target() {
    Expr names{.kind = Expr::Kind::Tuple, .offset = parser_.peek().offset};
    do {
      const Token name = parser_.expect_name();
      names.operands.push_back(
          {.kind = Expr::Kind::Name, .offset = name.offset, .text = std::string(name.text)});
    } while (parser_.accept(","));
    return names.operands.size() == 1 ? names.operands[0] : names;
  }

  void line(Statements& statements) {
    do {
      for (const auto& [word, advice] : kUnsupported) {
        if (parser_.peek().is(word)) fail(fmt::format("`{}` is not supported{}", word, advice));
      }
      if (parser_.peek().is("import") || parser_.peek().is("from")) {
        skip_import();
      } else if (!parser_.accept("pass")) {
        statements.push_back(simple());
      }
    } while (parser_.accept(";") && parser_.peek().kind != Token::Kind::Newline);
    parser_.expect_newline();
  }

  void skip_import() {
    parser_.next();
    if (!parser_.peek().is("numpy") && !parser_.peek().is("math")) {
      fail("only `numpy` and `math` can be imported");
    }
    if (parser_.peek(1).is("as") && !parser_.peek(2).is("np")) fail("write `import numpy as np`");
    while (!at_end_of_statement()) parser_.next();
  }

  Statement simple() {
    Statement statement = start(Kind::Evaluate);
    if (parser_.peek().is("return")) {
      if (loops_ > 0) fail("`return` in a loop is not supported");
      parser_.next();
      statement.kind = Kind::Return;
      statement.returns = true;
      statement.value = parser_.expressions();
    } else if (parser_.accept("raise")) {
      statement.kind = Kind::Raise;
      if (!at_end_of_statement()) statement.value = parser_.expression();
    } else if (parser_.accept("assert")) {
      statement.kind = Kind::Require;
      statement.value.operands.push_back(parser_.expression());
      if (parser_.accept(",")) statement.value.operands.push_back(parser_.expression());
    } else {
      statement.value = parser_.expressions();
      complete(statement);
    }
    return statement;
  }

  /// Reads what follows a statement's first expression.
  void complete(Statement& statement) {
    const auto take_target = [&](Kind kind) {
      check_target(statement.value, kind == Kind::Assign);
      parser_.next();
      statement.kind = kind;
      statement.targets.push_back(std::exchange(statement.value, parser_.expressions()));
    };
    const std::string_view text = parser_.peek().text;
    if (parser_.peek().is(":")) {
      if (depth_ > 0) fail("inputs are declared outside branches and loops");
      take_target(Kind::Declare);
      if (parser_.peek().is("=")) fail("a declaration takes no value; see `specify_shape`");
    } else if (parser_.peek().is("=")) {
      while (parser_.peek().is("=")) take_target(Kind::Assign);
    } else if (parser_.peek().kind == Token::Kind::Symbol && text.ends_with('=')) {
      statement.op = Operator::BitOr;
      while (symbol(statement.op) != text.substr(0, text.size() - 1)) {
        statement.op = static_cast<Operator>(static_cast<int>(statement.op) + 1);
      }
      take_target(Kind::Update);
    } else if (statement.value.kind == Expr::Kind::Call) {
      if (statement.value.text == "assume") statement.kind = Kind::Assume;
      if (statement.value.text == "require") statement.kind = Kind::Require;
    }
  }

  void check_target(const Expr& target, bool may_unpack) {
    if (may_unpack && (target.kind == Expr::Kind::Tuple || target.kind == Expr::Kind::List ||
                       target.kind == Expr::Kind::Starred)) {
      for (const Expr& part : target.operands) check_target(part, true);
    } else if (target.kind == Expr::Kind::Access) {
      parser_.fail(target.offset,
                   "assigning to a part of a value is not supported: build a new one, as with "
                   "`where` or `concatenate`");
    } else if (target.kind != Expr::Kind::Name) {
      parser_.fail(target.offset, "expected a name here");
    }
  }

  rules::Parser parser_;
  std::size_t depth_ = 0;
  std::size_t loops_ = 0;
};

}  // namespace

std::vector<Statement> parse_statements(const std::shared_ptr<const rules::Source>& source) {
  return StatementParser(source).program();
}

Statement parse_assumption(const std::shared_ptr<const rules::Source>& source) {
  rules::Parser parser(source);
  Statement statement{.kind = Kind::Assume, .place = parser.place(parser.peek().offset)};
  statement.value.operands.push_back(parser.expression());
  parser.expect_newline();
  if (!parser.at_end()) parser.fail_expected("one condition");
  return statement;
}

bool is_unfinished(std::string_view text) {
  bool has_block = false;
  try {
    rules::Lexer lexer(rules::decode_source("", text));
    Token last{.kind = Token::Kind::Newline, .text = {}};
    for (Token token = lexer.next(); token.kind != Token::Kind::End; token = lexer.next()) {
      has_block |= last.kind == Token::Kind::Newline &&
                   (token.is("if") || token.is("for") || token.is("while"));
      last = token;
    }
  } catch (const rules::UnfinishedError&) {
    return true;
  } catch (const rules::Error&) {
    return false;
  }
  return has_block &&
         text.find_first_not_of(" \t\r", text.rfind('\n') + 1) != std::string_view::npos;
}

}  // namespace shapesat::frontend

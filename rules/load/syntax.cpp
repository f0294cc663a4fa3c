#include "rules/load/syntax.h"

#include <new>
#include <string_view>
#include <utility>

#include "rules/text/parser.h"
#include "rules/text/source.h"

namespace shapesat::rules {
namespace {

void parse_function(Parser& parser, Declaration& declaration) {
  declaration.name = parser.expect_name().text;
  parser.expect("(");
  while (!parser.peek().is(")")) {
    const Token name = parser.expect_name();
    declaration.parameters.push_back(
        {.kind = Expr::Kind::Name, .offset = name.offset, .text = std::string(name.text)});
    if (!parser.accept(",")) break;
  }
  parser.expect(")");
  if (parser.peek().is(":") || parser.peek().is("->")) {
    parser.fail(parser.peek().offset, "write `=` and one expression, as in `def f(a) = a + 1`");
  }
  parser.expect("=");
  declaration.left = parser.expression();
}

Rule::Kind parse_arrow(Parser& parser) {
  if (parser.accept("->")) return Rule::Kind::Directed;
  if (parser.accept("~>")) return Rule::Kind::Exploring;
  if (parser.peek().is("=")) {
    parser.fail(parser.peek().offset, "expected `->`, `~>` or `<->`: a rule has an arrow, not `=`");
  }
  if (!parser.accept("<->")) parser.fail_expected("`->`, `~>` or `<->`");
  return Rule::Kind::Reversible;
}

[[noreturn]] void fail_not_a_rule(Parser& parser) {
  const Token first = parser.peek();
  if (first.is("when") || first.is("by") || first.is("->") || first.is("~>") || first.is("<->")) {
    parser.fail(first.offset, "indent this line, so that it continues the rule above");
  }
  if (first.kind == Token::Kind::Name && parser.peek(1).is("-") &&
      parser.peek(1).offset == first.end) {
    parser.fail(first.offset,
                "expected a rule, as in `name: left -> right`; in a name, write `_` for `-`");
  }
  parser.fail(first.offset,
              "expected a rule, as in `name: left -> right`, or a `def`, as in `def f(a) = ...`");
}

void expect_end(Parser& parser) {
  const Token token = parser.peek();
  if (token.is("where") || token.is("given"))
    parser.fail(token.offset, "a condition follows `when`");
  if (token.is("def") || (token.kind == Token::Kind::Name && parser.peek(1).is(":"))) {
    parser.fail(token.offset, "a declaration starts a new line");
  }
  parser.expect_newline();
}

void parse_rule(Parser& parser, Declaration& declaration, bool is_proposal) {
  if (parser.peek().kind != Token::Kind::Name || !parser.peek(1).is(":")) {
    fail_not_a_rule(parser);
  }
  declaration.name = parser.expect_name().text;
  parser.next();
  declaration.left = parser.expression();
  if (is_proposal) parser.expect("->");
  declaration.arrow = is_proposal ? Rule::Kind::Proposal : parse_arrow(parser);
  declaration.right = parser.expression();
  if (parser.accept("when")) declaration.condition = parser.expression();
  if (is_proposal || !parser.accept("by")) return;
  do {
    const Expr& lemma = declaration.lemmas.emplace_back(parser.expression());
    if (lemma.kind != Expr::Kind::Call) {
      parser.fail(lemma.offset, "expected a rule and its arguments, as in `by other_rule(a, b)`");
    }
  } while (parser.accept(","));
}

Declaration parse_declaration(Parser& parser) {
  const std::size_t start = parser.peek().offset;
  Declaration declaration{.place = parser.place(start)};
  // These words are not reserved: `template: a -> b` is a rule.
  const auto accept_opener = [&](std::string_view word) {
    return !parser.peek(1).is(":") && parser.accept(word);
  };
  if (accept_opener("def")) {
    declaration.kind = Declaration::Kind::Definition;
    parse_function(parser, declaration);
  } else if (accept_opener("template")) {
    declaration.kind = Declaration::Kind::Template;
    parse_function(parser, declaration);
  } else if (parser.peek(1).is(":") && parser.peek(2).is("Callable") && parser.peek(3).is("[")) {
    declaration.kind = Declaration::Kind::Function;
    declaration.name = parser.expect_name().text;
    parser.next();
    declaration.left = parser.expression();
  } else if (accept_opener("identity")) {
    parse_rule(parser, declaration, false);
    declaration.arrow = Rule::Kind::Identity;
  } else {
    parse_rule(parser, declaration, accept_opener("propose"));
  }
  declaration.text = parser.source()->text.substr(start, parser.consumed() - start);
  expect_end(parser);
  return declaration;
}

}  // namespace

void parse_declarations(const std::shared_ptr<const Source>& source,
                        std::vector<Declaration>& declarations) {
  Parser parser(source, Parser::Indent::Continues);
  try {
    // One too many is enough for the linker to refuse them.
    while (!parser.at_end() && declarations.size() <= kMaxDeclarations) {
      declarations.push_back(parse_declaration(parser));
    }
  } catch (const std::bad_alloc&) {
    declarations.clear();
    throw out_of_memory(parser.place(parser.consumed()));
  }
}

}  // namespace shapesat::rules

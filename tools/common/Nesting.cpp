//===- Nesting.cpp - Limits on how deeply text nests ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Nesting.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace mlir::ebb;

/// Open brackets, or operators in one affine expression.
static constexpr size_t kMaxNesting = 1000;
/// The limit on brackets with all aliases written out. A Python frame costs a
/// location two levels, and Python stops at 1000 frames.
static constexpr size_t kMaxAliasNesting = 4000;
/// Aliases that each use the last one twice grow exponentially when printed.
static constexpr size_t kMaxAliasUses = 1'000'000;

namespace {

class Scanner {
public:
  explicit Scanner(StringRef text) : text(text) {}
  Nesting run();

private:
  /// What an alias stands for, with the aliases in it written out.
  struct Expansion {
    size_t depth = 0;
    size_t uses = 0;
  };

  void scanToken();
  void scanString();
  void scanWord();
  void scanAlias();
  void open();
  void close(char opener);
  void reach(size_t depth);
  void noteOp();
  void fail(const Twine &message);
  StringRef takeName();
  char peek() const { return next < text.size() ? text[next] : '\n'; }

  StringRef text;
  /// Where the current token starts, and where the next one may.
  size_t start = 0, next = 0;
  SmallVector<size_t> brackets;
  size_t operators = 0;
  llvm::StringMap<Expansion> aliases;
  /// The alias whose definition this is, if any.
  Expansion *defining = nullptr;

  Nesting result;
};

} // namespace

void Scanner::fail(const Twine &message) {
  result.problem = {start, message.str()};
}

StringRef Scanner::takeName() {
  while (llvm::isAlnum(peek()) || StringRef("_.$").contains(peek()))
    ++next;
  return text.slice(start, next);
}

void Scanner::noteOp() {
  if (!brackets.empty())
    return;
  result.hasOps = true;
  defining = nullptr;
}

void Scanner::reach(size_t depth) {
  if (defining)
    defining->depth = std::max(defining->depth, depth);
  if (depth > kMaxAliasNesting)
    fail("the input nests more than " + Twine(kMaxAliasNesting) +
         " levels deep, through aliases");
}

void Scanner::open() {
  brackets.push_back(start);
  reach(brackets.size());
  if (brackets.size() > kMaxNesting)
    fail("the input nests more than " + Twine(kMaxNesting) + " levels deep");
}

/// A closer that does not match is the parser's to report.
void Scanner::close(char opener) {
  if (!brackets.empty() && text[brackets.back()] == opener)
    brackets.pop_back();
}

void Scanner::scanString() {
  while (peek() != '"' && peek() != '\n')
    next += peek() == '\\' ? 2 : 1;
  ++next;
  if (peek() == '(')
    noteOp();
}

void Scanner::scanWord() {
  StringRef word = takeName();
  if (word == "loc" && text.substr(next).ltrim().starts_with("("))
    result.hasLocations = true;
  else if (word == "floordiv" || word == "ceildiv" || word == "mod")
    ++operators;
  else if (word == "module" ||
           (llvm::isAlpha(word.front()) && word.contains('.')))
    noteOp();
}

void Scanner::scanAlias() {
  StringRef name = takeName();
  while (peek() == '-' && !text.substr(next).starts_with("->")) {
    ++next;
    name = takeName();
  }
  if (brackets.empty() && text.substr(next).ltrim().starts_with("=")) {
    result.hasAliases = true;
    defining = &(aliases[name] = Expansion());
    return;
  }
  // An alias that is not yet defined can only be the whole location of an op.
  Expansion used = aliases.lookup(name);
  reach(brackets.size() + used.depth);
  if (!defining)
    return;
  defining->uses += used.uses + 1;
  if (defining->uses > kMaxAliasUses)
    fail("this alias nests more than " + Twine(kMaxAliasUses) +
         " uses of other aliases");
}

void Scanner::scanToken() {
  char c = text[next++];
  if (c == '/' && peek() == '/') {
    next = std::min(text.find_first_of("\r\n", next), text.size());
    return;
  }
  // Whatever stands outside an alias is for the parser to judge.
  result.hasOps |= !defining && c != '#' && c != '!' && !llvm::isSpace(c);

  switch (c) {
  case '"':
    return scanString();
  case '#':
  case '!':
    return scanAlias();
  case '<':
    if (peek() != '=')
      open();
    return;
  case '(':
  case '[':
  case '{':
    return open();
  case '>':
    if (peek() != '=')
      close('<');
    return;
  case ')':
    return close('(');
  case ']':
    return close('[');
  case '}':
    return close('{');
  case ',':
  case ':':
  case '=':
  case '%':
    operators = 0;
    return;
  case '-':
  case '+':
  case '*':
    if (c == '-' && peek() == '>')
      ++next;
    else
      ++operators;
    return;
  default:
    if (llvm::isAlnum(c) || c == '_')
      scanWord();
    else if (!llvm::isASCII(c) && !result.nonASCII)
      result.nonASCII = start;
  }
}

Nesting Scanner::run() {
  while (next < text.size() && !result.problem) {
    start = next;
    scanToken();
    if (operators > kMaxNesting)
      fail("this expression nests more than " + Twine(kMaxNesting) +
           " levels deep");
  }

  if (!brackets.empty())
    result.unclosed = brackets.back();
  return result;
}

Nesting mlir::ebb::checkNesting(StringRef text) { return Scanner(text).run(); }

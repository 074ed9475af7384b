//===- Arguments.cpp - Mends spaces on a command line ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arguments.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Regex.h"

using namespace mlir;

SmallVector<char *> ebb::mendSpaces(ArrayRef<char *> arguments,
                                    llvm::StringSaver &strings) {
  std::string amount = "budget[= ][0-9.e+]+";
  std::string unit = "([kmgtp]i?b?|b|bytes?|%)($|[ ,})])";
  llvm::Regex endsInAmount(amount + "$");
  llvm::Regex startsWithUnit("^" + unit, llvm::Regex::IgnoreCase);
  llvm::Regex hasGap("(" + amount + ") +" + unit, llvm::Regex::IgnoreCase);
  // No option's name ends as these files do.
  llvm::Regex hasPath("([ ={](card|profile|problem|json|html)=)"
                      "([^-'\"{= ][^\"=]* [^\"=]*\\.(json|html))($|[ })])");

  SmallVector<std::string> words;
  for (StringRef word : arguments) {
    size_t count = words.size();
    if (count >= 2 && startsWithUnit.match(word) &&
        endsInAmount.match(words[count - 2] + " " + words[count - 1]) &&
        !llvm::sys::fs::is_regular_file(word))
      words.back() += word;
    else
      words.push_back(word.str());
    std::string &last = words.back();
    while (StringRef(last).starts_with("-") && hasGap.match(last))
      last = hasGap.sub("\\1\\2\\3", last);
    while (StringRef(last).starts_with("-") && hasPath.match(last))
      last = hasPath.sub("\\1\"\\3\"\\5", last);
  }
  return llvm::map_to_vector(words, [&](StringRef word) {
    // MLIR's parser of flags takes `char **`, though it writes to none.
    return const_cast<char *>(strings.save(word).data());
  });
}

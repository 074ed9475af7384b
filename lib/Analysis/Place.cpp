//===- Place.cpp - Where in a model an op comes from ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Place.h"

#include "Formats/LayerNames.h"
#include "ebb/Dialect/Ebb.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
struct Frame {
  StringRef function;
  FileLineColRange position;
};

/// The parts of a location, the innermost first.
class Stacks {
public:
  explicit Stacks(Location loc);

  /// Returns the frame of the user's own code, or null.
  const Frame *findUserFrame() const;
  /// Returns the names of the user's functions, the outermost first.
  SmallVector<std::string> getFunctions() const;

  SmallVector<StringRef, 2> names;
  /// Those around the traced function are left out.
  SmallVector<Frame, 16> frames;

private:
  void addNames(StringRef stack);
  void dropCallers();

  bool reachesTraced = false;
};
} // namespace

/// Returns the installed package that `frame` is in, or nothing.
static StringRef getPackage(const Frame &frame) {
  StringRef file = frame.position.getFilename().getValue();
  for (StringRef folder : {"site-packages/", "dist-packages/"})
    if (size_t start = file.rfind(folder); start != StringRef::npos)
      return file.substr(start + folder.size()).split('/').first;
  return file.contains("/lib/python3") ? "python" : "";
}

/// Returns `step` for `train.<locals>.step`.
static StringRef getPlainName(StringRef function) {
  return function.substr(function.rfind('.') + 1);
}

/// Returns NAME for `jit(NAME)`, and nothing for any other text.
static StringRef getJitted(StringRef part) {
  bool isJit = part.consume_front("jit(") || part.consume_front("pjit(");
  return isJit && part.consume_back(")") ? part : "";
}

/// A transformation wraps the next part of a name stack, as in
/// `transpose(jvp(Model))`. Returns that part, and visits the transformations.
static StringRef unwrap(StringRef part,
                        function_ref<void(StringRef)> visit = nullptr) {
  while (part.starts_with("transpose(") || part.starts_with("jvp(") ||
         part.starts_with("vmap(")) {
    auto [transformation, inner] = part.split('(');
    if (visit)
      visit(transformation);
    part = inner;
  }
  for (size_t open = part.count('('), closed = part.count(')');
       closed > open && part.consume_back(")");)
    --closed;
  return part;
}

Stacks::Stacks(Location loc) {
  // Locations share their parts, so a small one can unfold into a vast tree.
  constexpr size_t kMaxParts = 2000;
  SmallVector<std::pair<Location, StringRef>> pending = {{loc, ""}};
  for (size_t count = 0; !pending.empty() && count < kMaxParts; ++count) {
    auto [part, function] = pending.pop_back_val();
    if (auto position = dyn_cast<FileLineColRange>(part)) {
      frames.push_back({function, position});
    } else if (auto call = dyn_cast<CallSiteLoc>(part)) {
      pending.append({{call.getCaller(), ""}, {call.getCallee(), ""}});
    } else if (auto named = dyn_cast<NameLoc>(part)) {
      StringRef name = named.getName().getValue();
      if (name.contains('/'))
        addNames(std::exchange(name, ""));
      pending.push_back({named.getChildLoc(), name});
    } else if (auto fused = dyn_cast<FusedLoc>(part)) {
      for (Location inner : llvm::reverse(fused.getLocations()))
        pending.push_back({inner, ""});
    } else if (auto opaque = dyn_cast<OpaqueLoc>(part)) {
      pending.push_back({opaque.getFallbackLocation(), ""});
    }
  }
  dropCallers();
}

void Stacks::addNames(StringRef stack) {
  // JAX traces a function of its own, such as `jnp.where`, once for all calls.
  // The one frame in it is that of the first call.
  StringRef callee = getJitted(unwrap(stack.rsplit('/').second));
  if (!callee.empty() && frames.size() == 1 &&
      getPlainName(frames.front().function) != callee)
    frames.clear();
  names.push_back(stack);
}

void Stacks::dropCallers() {
  StringRef traced =
      names.empty() ? "" : getJitted(names.back().split('/').first);
  for (size_t size = frames.size(); size > 0 && !traced.empty(); --size) {
    if (getPlainName(frames[size - 1].function) == traced) {
      frames.truncate(size);
      reachesTraced = true;
      return;
    }
  }
}

const Frame *Stacks::findUserFrame() const {
  // A model may be installed too, and is then in the package of its step. But
  // Keras writes the step for its user.
  StringRef own = reachesTraced ? getPackage(frames.back()) : "";
  for (StringRef package : {StringRef(), own == "keras" ? "" : own})
    for (const Frame &frame : frames)
      if (getPackage(frame) == package)
        return &frame;
  return nullptr;
}

SmallVector<std::string> Stacks::getFunctions() const {
  SmallVector<std::string> functions;
  const Frame *user = findUserFrame();
  if (!user && reachesTraced)
    functions.push_back(getPlainName(frames.front().function).str());
  if (!user)
    return functions;
  // The traced function is around everything, so it is the last resort.
  ArrayRef<Frame> path(user, reachesTraced ? frames.end() - 1 : user + 1);
  for (const Frame &frame : llvm::reverse(path)) {
    // The frames of a loop's body repeat those around the loop.
    StringRef function = frame.function;
    if (reachesTraced && function == frames.back().function)
      continue;
    function.consume_back(".__call__");
    function = getPlainName(function);
    if (getPackage(frame) == getPackage(*user) && !function.empty() &&
        !function.starts_with("<") && !llvm::is_contained(functions, function))
      functions.push_back(function.str());
  }
  if (functions.empty() && reachesTraced)
    functions.push_back(getPlainName(frames.back().function).str());
  return functions;
}

std::string ebb::convertKeyPath(StringRef path) {
  SmallVector<StringRef> keys;
  while (!path.empty()) {
    StringRef key;
    if (path.consume_front("['")) {
      std::tie(key, path) = path.split("']");
    } else if (path.consume_front("[")) {
      std::tie(key, path) = path.split(']');
    } else {
      path.consume_front(".");
      key = path.take_until([](char c) { return c == '.' || c == '['; });
      path = path.drop_front(key.size());
    }
    if (key.consume_front("<flat index "))
      key.consume_back(">");
    if (!key.empty())
      keys.push_back(key);
  }
  return llvm::join(keys, "/");
}

namespace {
/// Reads the scopes and the phase out of name stacks.
class ScopeReader {
public:
  /// Takes the outer stacks first.
  void read(StringRef stack);
  void dropRepetition();

  SmallVector<std::string> scopes;
  Phase phase = Phase::Other;

private:
  void readScope(StringRef scope);

  StringRef previous;
  size_t numDerivatives = 0;
};
} // namespace

void ScopeReader::read(StringRef stack) {
  auto transform = [&](StringRef transformation) {
    if (transformation == "transpose" && phase != Phase::Recomputed)
      phase = Phase::Backward;
    if (transformation == "jvp" && phase == Phase::Other)
      phase = Phase::Forward;
    numDerivatives += transformation == "jvp";
  };
  auto [outer, primitive] = stack.rsplit('/');
  for (StringRef part : llvm::split(outer, '/'))
    readScope(unwrap(part, transform));
  unwrap(primitive, transform);
}

void ScopeReader::readScope(StringRef scope) {
  static constexpr StringLiteral kOfJax[] = {
      "while",      "cond",   "closed_call",     "core_call",
      "checkpoint", "remat2", "custom_jvp_call", "custom_vjp_call",
      "shard_map",  "scan"};
  if (scope.empty())
    return;
  StringRef before = std::exchange(previous, scope);
  if (scope == "rematted_computation") {
    phase = Phase::Recomputed;
    return;
  }
  bool isRegion = (before == "while" && scope.starts_with("body")) ||
                  (before == "cond" && scope.starts_with("branch_"));
  bool isEinsum = scope.contains("->");
  // The attribute that holds a layer says more than the layer's class.
  bool isNamedAlready = scope.starts_with("eqx.nn.") && before.starts_with(".");
  if (isRegion || isEinsum || isNamedAlready || !getJitted(scope).empty() ||
      llvm::is_contained(kOfJax, scope))
    return;
  scopes.push_back(scope.starts_with(".") ? convertKeyPath(scope)
                                          : scope.str());
}

/// In the gradient of a checkpoint or a custom derivative, JAX names the scopes
/// around it twice: `transpose(jvp(a))/b/jvp(a)/b/checkpoint/c`.
void ScopeReader::dropRepetition() {
  constexpr size_t kMaxScopes = 64;
  scopes.truncate(std::min(scopes.size(), kMaxScopes));
  for (size_t size = scopes.size() / 2; size > 0 && numDerivatives > 1;
       --size) {
    for (auto *start = scopes.begin(); start + 2 * size <= scopes.end();
         ++start)
      if (std::equal(start, start + size, start + size))
        scopes.erase(start, start + size);
  }
}

ModelPlace ebb::findPlace(Origin origin) {
  Stacks stacks(origin.loc);
  ScopeReader reader;
  for (StringRef stack : llvm::reverse(stacks.names))
    reader.read(stack);
  reader.dropRepetition();

  ModelPlace place;
  place.phase = origin.isClone ? Phase::Recomputed : reader.phase;
  place.name = llvm::join(
      reader.scopes.empty() ? stacks.getFunctions() : reader.scopes, "/");
  const Frame *frame = stacks.findUserFrame();
  if (!frame && place.name.empty() && !stacks.frames.empty())
    frame = &stacks.frames.front();
  if (frame)
    place.line = (frame->position.getFilename().getValue() + ":" +
                  Twine(frame->position.getStartLine()))
                     .str();
  return place;
}

FileLineColRange ebb::findUserPosition(Location loc) {
  Stacks stacks(loc);
  if (const Frame *frame = stacks.findUserFrame())
    return frame->position;
  return stacks.frames.empty() ? loc->findInstanceOf<FileLineColRange>()
                               : stacks.frames.front().position;
}

Origin Origin::of(Operation *op) const {
  return {loc ? CallSiteLoc::get(op->getLoc(), loc) : op->getLoc(),
          isClone || op->hasAttr(EbbDialect::kRecomputedAttrName)};
}

Origin Origin::enter(Operation *op) const {
  Origin inner = of(op);
  // The ops of a region have their whole names already.
  return {isa<CallOpInterface>(op) ? inner.loc : loc, inner.isClone};
}

Origin ebb::mergeOrigins(ArrayRef<Origin> origins) {
  if (origins.size() == 1)
    return origins.front();
  auto places = llvm::map_to_vector(origins, findPlace);
  const ModelPlace &first = places.front();
  size_t numShared = SIZE_MAX;
  std::vector<std::string_view> parts = formats::splitName(first.name);
  Phase phase = first.phase;
  for (const ModelPlace &place : places) {
    std::vector<std::string_view> own = formats::splitName(place.name);
    numShared = std::min({numShared, parts.size(), own.size()});
    for (size_t i = 0; i < numShared; ++i)
      if (formats::getNamePattern(parts[i]) != formats::getNamePattern(own[i]))
        numShared = i;
    phase = place.phase == phase ? phase : Phase::Other;
  }
  std::set<std::string> names;
  for (const ModelPlace &place : places) {
    std::vector<std::string_view> own = formats::splitName(place.name);
    names.insert(llvm::join(own.begin(), own.begin() + numShared, "/"));
  }
  static constexpr StringLiteral kMarks[kNumPhases] = {
      "jvp()/", "transpose()/", "rematted_computation/", "/"};
  return {
      NameLoc::get(StringAttr::get(origins.front().loc.getContext(),
                                   kMarks[llvm::to_underlying(phase)] +
                                       formats::foldNames(names) + "/call"))};
}

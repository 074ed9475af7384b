//===- Double.cpp - Counts, failures, problems and handles ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "State.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <utility>

namespace cuda_double {

thread_local bool isOnStream = false;

static void readEnvironment(State &state) {
  const char *variable = std::getenv("EBB_DOUBLE_FAIL");
  std::string text = variable ? variable : "";
  state.callToFail = std::strtol(text.c_str(), nullptr, 10);
  size_t colon = text.find(':');
  state.functionsToFail[text.substr(0, colon)] =
      colon == std::string::npos ? 0 : std::stoi(text.substr(colon + 1));
}

State &getState() {
  static State state;
  static std::once_flag once;
  std::call_once(once, readEnvironment, state);
  return state;
}

static std::vector<std::string> takeProblems(State &state) {
  std::lock_guard lock(state.mutex);
  for (const auto &[handle, entry] : state.objects)
    state.problems.push_back(std::string("leaked: ") + entry.kind);
  if (state.numRetains != 0)
    state.problems.emplace_back("leaked: context");
  return std::exchange(state.problems, {});
}

std::vector<std::string> takeProblems() { return takeProblems(getState()); }

State::~State() {
  if (const char *path = std::getenv("EBB_DOUBLE_LOG")) {
    std::ofstream log(path);
    for (const auto &[function, count] : counts)
      log << function << ' ' << count << '\n';
  }
  std::vector<std::string> left = takeProblems(*this);
  for (const std::string &problem : left)
    std::fprintf(stderr, "CUDA double: %s\n", problem.c_str());
  if (!left.empty()) {
    std::fflush(nullptr);
    std::_Exit(70);
  }
}

template <typename Change>
static auto update(const Change &change) {
  State &state = getState();
  std::lock_guard lock(state.mutex);
  return change(state);
}

void reset() {
  update([](State &state) {
    state.counts.clear();
    state.functionsToFail.clear();
    state.problems.clear();
    state.numCalls = state.callToFail = 0;
    state.isBroken = false;
  });
  holdStreams(false);
}

int64_t countCalls(const std::string &function) {
  return update([&](State &state) {
    return function.empty() ? state.numCalls : state.counts[function];
  });
}

void failCall(int64_t number) {
  update([&](State &state) { state.callToFail = number; });
}

void failFunction(const std::string &function, int code) {
  update([&](State &state) { state.functionsToFail[function] = code; });
}

void breakContext() {
  update([](State &state) { state.isBroken = true; });
}

void holdStreams(bool hold) {
  update([&](State &state) { state.isHeld = hold; });
  getState().changed.notify_all();
}

int enter(const char *function, int generalFailure) {
  if (isOnStream)
    return refuse(generalFailure, std::string("a callback calls ") + function);
  return update([&](State &state) {
    ++state.counts[function];
    if (++state.numCalls == state.callToFail)
      return generalFailure;
    auto found = state.functionsToFail.find(function);
    if (found == state.functionsToFail.end())
      return 0;
    return found->second ? found->second : generalFailure;
  });
}

void addProblem(const std::string &problem) {
  update([&](State &state) { state.problems.push_back(problem); });
}

void *addObject(Object *object, const char *kind) {
  update([&](State &state) {
    state.objects[object] = {std::unique_ptr<Object>(object), kind};
  });
  return object;
}

Object *findObject(const void *handle) {
  return update([&](State &state) -> Object * {
    auto found = state.objects.find(handle);
    if (found != state.objects.end())
      return found->second.object.get();
    state.problems.emplace_back("a handle that is not alive is used");
    return nullptr;
  });
}

bool eraseObject(const void *handle) {
  // The object goes after the lock does, since its destructor may take that.
  return findObject(handle) &&
         update([&](State &state) { return state.objects.extract(handle); });
}

} // namespace cuda_double

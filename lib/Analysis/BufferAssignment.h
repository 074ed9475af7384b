//===- BufferAssignment.h - Where each buffer lies --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_BUFFERASSIGNMENT_H
#define EBB_LIB_ANALYSIS_BUFFERASSIGNMENT_H

#include "Analysis/InstructionGraph.h"

namespace mlir::ebb {

class PeakMemory;

/// Memory that holds one value, or several in turn that are written in place.
/// Two places that one launch uses do not overlap if it writes either.
struct Place {
  /// What `offset` counts from.
  enum class Base : uint8_t {
    Arena,
    /// The frame of `owner`.
    Frame,
    /// The memory that the caller of `owner` gives for its argument `index`.
    Argument,
    /// The same for the result `index`. A loop's carry is a result of the body.
    Result,
  };

  Base base = Base::Frame;
  Block *owner = nullptr;
  unsigned index = 0;
  int64_t offset = 0;
  int64_t size = 0;
  /// Each space has an arena and frames of its own.
  MemorySpace space = MemorySpace::Device;

  /// Both must be places that one computation sees.
  bool overlaps(const Place &other) const;
};

using PlaceId = unsigned;

/// Writes the elements of `value` to a place.
struct Copy {
  Value value;
  PlaceId to = 0;
  /// If set, an earlier copy has saved the elements here.
  std::optional<PlaceId> from;
};

/// The copies and places needed to run an instruction or a terminator.
struct Launch {
  /// The copies run first, in order. After them, the place of a result that
  /// updates an operand holds that operand's elements.
  SmallVector<Copy, 0> copies;
  /// For a call or a loop, where it finds each tensor operand. For the exit of
  /// the entry, where each result is.
  SmallVector<std::optional<PlaceId>, 0> operands;
  /// The frame that the callees share, or a library's scratch.
  std::optional<PlaceId> workspace;
  /// The callees' frame on the host, if the module has values there.
  std::optional<PlaceId> hostWorkspace;
};

/// Lays all the buffers of a module out in one arena: the arguments, the
/// constants, and then the entry's frame.
///
/// A frame holds the temporaries of one computation. The frame of a callee is a
/// temporary of the instruction that runs it, so each call site places it anew.
/// A callee writes its results straight to its caller's buffers, and uses these
/// for temporaries until then.
///
/// The values in host memory are laid out in the same way, in a second arena.
class BufferAssignment {
public:
  explicit BufferAssignment(const PeakMemory &memory);

  int64_t getArenaBytes() const { return arenas[0].size; }
  int64_t getHostArenaBytes() const { return arenas[1].size; }
  int64_t getEntryFrameOffset(MemorySpace space) const {
    return arenas[llvm::to_underlying(space)].entryFrameOffset;
  }
  /// On the device.
  int64_t getFrameBytes(Block *block) const { return frames.at(block)[0].size; }
  /// Whether any value is on the host, even one without elements.
  bool usesHost() const { return spaces.usesHost(); }

  const Place &getPlace(PlaceId id) const { return places[id]; }
  /// Returns the place that the definition of `value` writes, if any.
  std::optional<PlaceId> getOwnPlace(Value value) const;
  /// As `getOwnPlace`, but looks through the views that keep all the elements
  /// in order.
  std::optional<PlaceId> findPlace(Value value) const;

  /// `op` is the root of an instruction, or a terminator.
  const Launch &getLaunch(Operation *op) const { return launches.at(op); }

private:
  class FrameBuilder;
  struct Frame {
    int64_t size = 0, alignment = 1;
  };
  struct Arena {
    int64_t entryFrameOffset = 0, size = 0;
  };

  PlaceId addPlace(Place place);
  void placeResidents(const PeakMemory &memory);

  MemorySpaces spaces;
  std::vector<Place> places;
  DenseMap<Value, PlaceId> placeIds;
  DenseMap<Attribute, PlaceId> constants;
  DenseMap<Operation *, Launch> launches;
  /// By memory space.
  DenseMap<Block *, std::array<Frame, 2>> frames;
  Arena arenas[2];
};

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_BUFFERASSIGNMENT_H

add_library(EbbSolver STATIC
  Annealer.cpp
  Checkpoints.cpp
  Exhaustive.cpp
  GreedyOrder.cpp
  MinCut.cpp
  Moves.cpp
  Offload/CopyPlacer.cpp
  Offload/ExactCopies.cpp
  Offload/GapPicker.cpp
  Offload/OffloadSearch.cpp
  Offsets.cpp
  ParallelWalks.cpp
  PlanCheck.cpp
  Progress.cpp
  ReadProblem.cpp
  Search.cpp
  Timeline.cpp
  Walker.cpp
  WriteProblem.cpp)
target_include_directories(EbbSolver PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(EbbSolver PUBLIC LLVM)
# A fused multiply-add rounds differently, and would change the plan.
target_compile_options(EbbSolver PRIVATE -ffp-contract=off)

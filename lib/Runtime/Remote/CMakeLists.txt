ebb_add_plain_library(EbbRemote
  Backend.cpp
  CallRouter.cpp
  Caller.cpp
  Cluster.cpp
  RankCalls.cpp
  TransferLog.cpp
  Worker.cpp
  LINK EbbKernels)

# Without MPI, all devices are in one process.
ebb_add_plain_library(EbbMpi Mpi.cpp)
find_package(MPI QUIET COMPONENTS C)
set_target_properties(EbbMpi PROPERTIES EBB_HAS_MPI false)
if(MPI_C_FOUND)
  set_target_properties(EbbMpi PROPERTIES EBB_HAS_MPI true)
  target_link_libraries(EbbMpi PRIVATE MPI::MPI_C)
  target_compile_definitions(EbbMpi PRIVATE
    EBB_HAS_MPI OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
else()
  message(STATUS "ebb-run will not run under mpirun (Debian: libopenmpi-dev)")
endif()

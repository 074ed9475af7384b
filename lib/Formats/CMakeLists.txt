find_package(nlohmann_json 3 REQUIRED)

ebb_add_plain_library(EbbFormats
  FileUses.cpp
  Files.cpp
  JobRecord.cpp
  Profile.cpp
  ProfileTables.cpp
  RnnCache.cpp
  Trace.cpp
  Transfers.cpp)
# It is all headers, so those who link the installed library do not need it.
target_link_libraries(EbbFormats PRIVATE
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

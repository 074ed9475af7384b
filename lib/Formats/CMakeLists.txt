find_package(nlohmann_json 3 REQUIRED)

ebb_add_plain_library(EbbFormats
  Files.cpp
  Profile.cpp
  ProfileTables.cpp
  Trace.cpp)
target_link_libraries(EbbFormats PRIVATE nlohmann_json::nlohmann_json)

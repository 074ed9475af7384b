ebb_add_library(EbbTarget
  Card.cpp
  Machine.cpp
  DEPENDS EbbDialectIncGen
  LINK EbbFormats EbbModel)

# The cards are compiled in, so that the library needs no files beside it.
file(GLOB cards CONFIGURE_DEPENDS Cards/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${cards})
foreach(card IN LISTS cards)
  get_filename_component(name ${card} NAME_WE)
  file(READ ${card} text)
  string(APPEND table "{\"${name}\", R\"card(${text})card\"},\n")
endforeach()
file(CONFIGURE OUTPUT Cards.inc CONTENT "${table}")
target_include_directories(EbbTarget PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

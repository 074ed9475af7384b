ebb_add_library(EbbSupport AttributeText.cpp)

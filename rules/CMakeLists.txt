find_package(Boost 1.81 CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_path(Z3_INCLUDE_DIR z3.h PATH_SUFFIXES z3 REQUIRED)
find_library(Z3_LIBRARY z3 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(shapesat_rules STATIC ${sources})
target_include_directories(shapesat_rules SYSTEM PRIVATE ${Z3_INCLUDE_DIR})
target_link_libraries(shapesat_rules PUBLIC shapesat_egraph Boost::headers fmt::fmt PRIVATE ${Z3_LIBRARY})

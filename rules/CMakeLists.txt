find_package(Boost 1.81 CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(ICU 60 REQUIRED COMPONENTS uc i18n)
find_package(nlohmann_json 3.10 CONFIG REQUIRED)
find_path(Z3_INCLUDE_DIR z3.h PATH_SUFFIXES z3 REQUIRED)
find_library(Z3_LIBRARY z3 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(shapesat_rules STATIC ${sources})
target_include_directories(shapesat_rules SYSTEM PRIVATE ${Z3_INCLUDE_DIR})
target_link_libraries(shapesat_rules PUBLIC shapesat_egraph Boost::headers fmt::fmt ICU::uc
  nlohmann_json::nlohmann_json PRIVATE ICU::i18n ${Z3_LIBRARY})

# A program that is still in the build tree reads the source tree's rule files.
find_package(Threads REQUIRED)
target_link_libraries(shapesat_rules PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_property(SOURCE load/loader.cpp PROPERTY COMPILE_DEFINITIONS
  SHAPESAT_BUILD_TREE="${CMAKE_BINARY_DIR}" SHAPESAT_RULES_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/standard")

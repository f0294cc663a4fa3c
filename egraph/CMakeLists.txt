file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(shapesat_egraph STATIC ${sources})
target_include_directories(shapesat_egraph PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)

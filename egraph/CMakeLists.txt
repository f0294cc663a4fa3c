find_package(nlohmann_json 3 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(shapesat_egraph STATIC ${sources})
target_include_directories(shapesat_egraph PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(shapesat_egraph PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

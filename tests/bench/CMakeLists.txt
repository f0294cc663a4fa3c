find_package(benchmark REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(shapesat_bench ${sources})
target_link_libraries(shapesat_bench PRIVATE shapesat_api benchmark::benchmark
                                             nlohmann_json::nlohmann_json)

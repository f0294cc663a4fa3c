find_package(CLI11 2.1 CONFIG REQUIRED)
find_package(nlohmann_json 3.10 CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_path(EDIT_INCLUDE_DIR histedit.h REQUIRED)
find_library(EDIT_LIBRARY edit REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  tensor/*.cpp passes/*.cpp read/*.cpp print/*.cpp interpret/*.cpp lower/*.cpp)
add_library(shapesat_frontend STATIC ${sources})
target_link_libraries(shapesat_frontend PUBLIC shapesat_backend)

# The façade: include/shapesat/. The program holds a copy of its own, so it starts sooner.
file(GLOB sources CONFIGURE_DEPENDS api/*.cpp)
add_library(shapesat_api OBJECT ${sources})
target_include_directories(shapesat_api PUBLIC include)
target_compile_definitions(shapesat_api PRIVATE SHAPESAT_VERSION="${PROJECT_VERSION}")
target_link_libraries(shapesat_api PUBLIC shapesat_frontend)

add_library(shapesat_library SHARED)
add_library(shapesat::shapesat ALIAS shapesat_library)
set_target_properties(shapesat_library PROPERTIES OUTPUT_NAME shapesat EXPORT_NAME shapesat
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_features(shapesat_library PUBLIC cxx_std_20)
target_include_directories(shapesat_library PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(shapesat_library PRIVATE shapesat_api)
target_link_options(shapesat_library PRIVATE LINKER:--exclude-libs,ALL)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp repl/*.cpp)
add_executable(shapesat_program main.cpp ${sources})
set_target_properties(shapesat_program PROPERTIES OUTPUT_NAME shapesat)
target_include_directories(shapesat_program SYSTEM PRIVATE ${EDIT_INCLUDE_DIR})
target_link_libraries(shapesat_program PRIVATE
  shapesat_api CLI11::CLI11 nlohmann_json::nlohmann_json ${EDIT_LIBRARY} Threads::Threads)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cli/shapesat.1.in cli/shapesat.bash.in)
file(READ cli/shapesat.1.in man)
file(READ cli/shapesat.bash.in bash)
file(CONFIGURE OUTPUT manual_texts.inc @ONLY CONTENT [[
constexpr const char* kManPage = R"manual(@man@)manual";
constexpr const char* kBashCompletion = R"manual(@bash@)manual";
]])
target_include_directories(shapesat_program PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
if(NOT PROJECT_IS_TOP_LEVEL AND NOT SHAPESAT_INSTALL)
  set_target_properties(shapesat_program PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(SHAPESAT_INSTALL)
  include(install.cmake)
endif()

find_package(Threads REQUIRED)

# CUDA is loaded at run time, so nothing here needs the CUDA Toolkit.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(shapesat_backend STATIC ${sources})
target_link_libraries(shapesat_backend PUBLIC shapesat_rules PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

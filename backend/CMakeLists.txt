find_package(Threads REQUIRED)

# CUDA is loaded at run time, so nothing here needs the CUDA Toolkit.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(shapesat_backend STATIC ${sources})
target_link_libraries(shapesat_backend PUBLIC shapesat_rules PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# The files in support/ are pasted into generated code, so the library carries their text.
set(support_texts "")
foreach(file launch.h common.inc checked.inc cpu.inc cuda.inc host.inc)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS support/${file})
  file(READ support/${file} text)
  string(APPEND support_texts "{\"${file}\", R\"support(${text})support\"},\n")
endforeach()
file(CONFIGURE OUTPUT support_texts.inc CONTENT "@support_texts@" @ONLY)
target_include_directories(shapesat_backend PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

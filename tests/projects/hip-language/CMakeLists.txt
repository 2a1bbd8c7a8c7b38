# HIP as a language of its own, with device code linked across files.
cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES HIP)
if(${hip-lang_VERSION} VERSION_LESS 6)
  message(FATAL_ERROR "HIP 6 is needed")
endif()

add_executable(app main.hip twice.hip)
target_compile_options(app PRIVATE -fgpu-rdc)
target_link_options(app PRIVATE -fgpu-rdc)

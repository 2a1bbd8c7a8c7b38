# HIP as a language of its own, with device code linked across files.
cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES HIP)

add_executable(app main.hip twice.hip)
target_compile_options(app PRIVATE -fgpu-rdc)
target_link_options(app PRIVATE -fgpu-rdc)

# HIP as a package: C++ files with kernels, and files in C and C++ that only call the runtime.
cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES C CXX)

list(APPEND CMAKE_PREFIX_PATH /opt/rocm)
find_package(hip 6 REQUIRED)
find_package(hiprtc REQUIRED)
find_library(HIPRTC_LIBRARY hiprtc REQUIRED)
find_package(Threads REQUIRED)

add_library(kernels SHARED kernels.cpp)
target_link_libraries(kernels PRIVATE hip::device)

add_executable(app main.cpp allocate.c)
target_link_libraries(app PRIVATE kernels hip::host hiprtc::hiprtc Threads::Threads)

cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES CXX)
enable_language(HIP)
add_executable(app app.hip)

# Builds HIP projects with the ROCm that rocdev uses. Whatever you set yourself wins.
include("${CMAKE_CURRENT_LIST_DIR}/rocm.cmake")

# C++ too, since linking with hip::device makes C++ sources HIP.
foreach(_rocdev_language CXX HIP)
  if(NOT CMAKE_${_rocdev_language}_COMPILER)
    set(CMAKE_${_rocdev_language}_COMPILER "${CMAKE_CURRENT_LIST_DIR}/bin/clang++")
  endif()
endforeach()
set(CMAKE_CXX_COMPILER_CLANG_SCAN_DEPS "${ROCDEV_SCAN_DEPS}" CACHE FILEPATH "Finds C++ modules")

if(NOT DEFINED CMAKE_HIP_ARCHITECTURES)
  set(CMAKE_HIP_ARCHITECTURES "${ROCDEV_TARGETS}" CACHE STRING "HIP architectures")
endif()

# A full ROCm has AMD's own packages. The pinned one has not, and must stay off the search path:
# it holds copies of OpenSSL, zlib and more, which would hide the system's.
if(EXISTS "${ROCDEV_ROCM}/lib/cmake/hip/hip-config.cmake")
  set(CMAKE_HIP_COMPILER_ROCM_ROOT "${ROCDEV_ROCM}")
else()
  set(CMAKE_HIP_COMPILER_ROCM_ROOT "${CMAKE_CURRENT_LIST_DIR}")
endif()
# Not CMAKE_PREFIX_PATH, which many projects overwrite.
list(APPEND CMAKE_SYSTEM_PREFIX_PATH "${CMAKE_HIP_COMPILER_ROCM_ROOT}")

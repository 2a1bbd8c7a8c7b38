# find_package(hip): hip::host to call the runtime, and hip::device to compile C++ files as HIP.
get_filename_component(_rocdev_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
include("${_rocdev_prefix}/library.cmake")

set(HIP_PLATFORM amd)
set(HIP_COMPILER clang)
foreach(_rocdev_name hip HIP)
  set(${_rocdev_name}_VERSION "${ROCDEV_HIP_VERSION}")
  set(${_rocdev_name}_INCLUDE_DIR "${_rocdev_prefix}/include")
  set(${_rocdev_name}_INCLUDE_DIRS "${_rocdev_prefix}/include")
  set(${_rocdev_name}_LIB_INSTALL_DIR "${ROCDEV_LIBRARIES}")
  set(${_rocdev_name}_LIBRARIES hip::host hip::device)
endforeach()

if(TARGET hip::host)
  return()
endif()

rocdev_import_library(hip::amdhip64 libamdhip64)
add_library(hip::host INTERFACE IMPORTED)
target_link_libraries(hip::host INTERFACE hip::amdhip64)

# The first of these lists that has anything.
foreach(_rocdev_list GPU_TARGETS AMDGPU_TARGETS CMAKE_HIP_ARCHITECTURES ROCDEV_TARGETS)
  if(${_rocdev_list})
    list(TRANSFORM ${_rocdev_list} PREPEND --offload-arch= OUTPUT_VARIABLE _rocdev_flags)
    break()
  endif()
endforeach()

add_library(hip::device INTERFACE IMPORTED)
target_link_libraries(hip::device INTERFACE hip::host)
target_compile_options(hip::device INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-xhip;${_rocdev_flags}>")
target_link_options(hip::device INTERFACE "$<$<LINK_LANGUAGE:CXX>:--hip-link;${_rocdev_flags}>")

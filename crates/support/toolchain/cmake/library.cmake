include("${CMAKE_CURRENT_LIST_DIR}/rocm.cmake")

# Makes `target` stand for one of ROCm's shared libraries, with the HIP headers.
function(rocdev_import_library target name)
  if(NOT TARGET ${target})
    add_library(${target} SHARED IMPORTED)
    set_target_properties(${target} PROPERTIES
      IMPORTED_LOCATION "${ROCDEV_LIBRARIES}/${name}.so.${ROCDEV_HIP_MAJOR}"
      INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include"
      INTERFACE_COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__)
  endif()
endfunction()

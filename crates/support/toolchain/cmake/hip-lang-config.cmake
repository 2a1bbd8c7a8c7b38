# What CMake loads for the HIP language. It links every HIP target with the one named here.
include("${CMAKE_CURRENT_LIST_DIR}/../../../library.cmake")
rocdev_import_library(hip-lang::device libamdhip64)
set_property(TARGET hip-lang::device PROPERTY
  INTERFACE_LINK_OPTIONS "$<$<LINK_LANGUAGE:HIP>:--hip-link>")
set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)

# find_package(hiprtc): hiprtc::hiprtc, to compile at run time.
include("${CMAKE_CURRENT_LIST_DIR}/../../../library.cmake")
rocdev_import_library(hiprtc::hiprtc libhiprtc)

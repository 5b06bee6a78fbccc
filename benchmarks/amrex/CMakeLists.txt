# cmake -S benchmarks/amrex -B build/amrex -DAMReX_ROOT=/path/to/an/installed/amrex
cmake_minimum_required(VERSION 3.24)
project(amrex_driver C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_package(AMReX REQUIRED 3D DOUBLE)

add_executable(driver driver.cpp)
target_link_libraries(driver PRIVATE AMReX::amrex_3d)
target_compile_options(driver PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Werror>")
if(AMReX_CUDA)
  enable_language(CUDA)
  include(AMReXTargetHelpers)
  setup_target_for_cuda_compilation(driver)
endif()

cmake_minimum_required(VERSION 3.20)

if(NOT CMAKE_C_COMPILER)
  set(CMAKE_C_COMPILER gcc-12)
endif()
if(NOT CMAKE_CXX_COMPILER)
  set(CMAKE_CXX_COMPILER g++-12)
endif()
set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Debug builds without optimisation")

project(gazette C CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
enable_testing()

add_subdirectory(third_party)
add_subdirectory(app)
add_subdirectory(tests)

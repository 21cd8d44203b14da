cmake_minimum_required(VERSION 3.22)
project(Softsign LANGUAGES CXX)

find_package(Fleetmark REQUIRED)
fleetmark_add_kernel(softsign SOURCES definition.cc gpu.cu cpu.cc)

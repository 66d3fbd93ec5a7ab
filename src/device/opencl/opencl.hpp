#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "model/error.hpp"

// OpenCL's calling conventions, as C++.

namespace brisk::opencl {

inline void check(cl_int status, const char* action) {
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_INVALID_BUFFER_SIZE ||
      status == CL_OUT_OF_HOST_MEMORY) {
    throw Error("OpenCL: the device has too little memory for {}.", action);
  }
  if (status != CL_SUCCESS) throw Error("OpenCL: {} gave error {}.", action, status);
}

template <class Handle, cl_int (*Release)(Handle)>
struct Releaser {
  void operator()(Handle handle) const { Release(handle); }
};
template <class Handle, cl_int (*Release)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Handle, Release>>;

/// Calls a function that returns an object and gives its status through a last parameter.
template <class Create, class... Arguments>
auto make(const char* action, Create create, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto handle = create(arguments..., &status);
  check(status, action);
  return handle;
}

template <class T, class Query, class... Arguments>
T queryValue(Query query, Arguments... arguments) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers.
  check(query(arguments..., sizeof value, static_cast<void*>(&value), nullptr), "a query");
  return value;
}

template <class T, class Query, class... Arguments>
std::vector<T> queryArray(Query query, Arguments... arguments) {
  std::size_t bytes = 0;
  check(query(arguments..., 0, nullptr, &bytes), "a query");
  std::vector<T> values(bytes / sizeof(T));
  if (bytes > 0) check(query(arguments..., bytes, values.data(), nullptr), "a query");
  return values;
}

template <class Query, class... Arguments>
std::string queryText(Query query, Arguments... arguments) {
  std::vector<char> text = queryArray<char>(query, arguments...);
  text.push_back('\0');
  return text.data();
}

}  // namespace brisk::opencl

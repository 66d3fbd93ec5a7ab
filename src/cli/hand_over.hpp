#pragma once

#include <string>

namespace brisk {

/// Replaces this process by the `gmx` on PATH, or else `gmx_mpi`, with the same arguments. Throws if there is none.
[[noreturn]] void handOverToGromacs(char** arguments, const std::string& command);

}  // namespace brisk

#pragma once

#include <string>
#include <vector>

namespace brisk {

/// Takes the whole command line, and returns the exit status.
int runMdrun(const std::vector<std::string>& words);

}  // namespace brisk

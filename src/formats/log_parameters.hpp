#pragma once

#include <string>

#include "model/run_parameters.hpp"

namespace brisk {

/// The log's "Input Parameters:" section: the settings of the run as "name = value", under their mdp names.
[[nodiscard]] std::string formatInputParameters(const RunParameters& parameters);

}  // namespace brisk

#pragma once

#include "brisk/ensemble.hpp"
#include "ranks/ranks.hpp"

namespace brisk {

/// runEnsemble, over the ranks of a job. Collective.
RunEnd runEnsembleOn(Ranks& job, const Ensemble& ensemble, const RunFiles& files, const RunOptions& options,
                     const RunObserver& observer);

}  // namespace brisk

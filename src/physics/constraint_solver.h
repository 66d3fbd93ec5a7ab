// Up to three coupled distance constraints, solved directly: a rigid water, or an atom with its hydrogens.
#pragma once

#include "device/dialect.h"

BEGIN_KERNELS

/// Constraint k moves its two atoms along `bonds[k]`, its vector before the step, by multiplier k over their masses.
/// That changes the vector of constraint l by coupling[l][k] times the multiplier times bonds[k].
/// An absent constraint has zeros throughout.
STRUCT(ConstraintSystem) {
  float3 bonds[3];
  float3 current[3];
  float squaredLengths[3];
  float3 coupling[3];
};

enum { kMostNewtonSteps = 25 };

/// One step of solveConstraints. Returns whether it is the last.
DEVICE bool improveConstraints(ConstraintSystem* s, bool project, float3* multipliers) {
  float3 rows[3];
  float errors[3];
  // Convergence is quadratic: a last step from this near ends within rounding.
  int near = 1;
  UNROLL for (int k = 0; k < 3; ++k) {
    const float3 v = project ? s->bonds[k] : s->current[k], c = s->coupling[k];
    errors[k] = project ? -inner(v, s->current[k]) : 0.5F * (s->squaredLengths[k] - inner(v, v));
    near &= fabs(errors[k]) <= 1e-4F * s->squaredLengths[k];
    rows[k] = vec3(c.x * inner(v, s->bonds[0]), c.y * inner(v, s->bonds[1]), c.z * inner(v, s->bonds[2]));
  }
  if (s->squaredLengths[1] == 0) rows[1].y = 1;
  if (s->squaredLengths[2] == 0) rows[2].z = 1;
  const float3 minor = outer(rows[1], rows[2]);
  const float3 step =
      reciprocal(inner(rows[0], minor)) *
      scaleAdd(errors[0], minor, scaleAdd(errors[1], outer(rows[2], rows[0]), errors[2] * outer(rows[0], rows[1])));
  *multipliers = *multipliers + step;
  UNROLL for (int k = 0; k < 3; ++k) {
    const float3 c = s->coupling[k];
    s->current[k] = s->current[k] + scaleAdd(c.x * step.x, s->bonds[0],
                                             scaleAdd(c.y * step.y, s->bonds[1], c.z * step.z * s->bonds[2]));
  }
  return project || near;
}

/// Finds the multipliers by Newton's method, and updates `current`. Returns whether it converged.
/// With `project`, `current` holds the vectors' rates of change, and the problem is linear: to make them normal to
/// the bonds.
DEVICE bool solveConstraints(ConstraintSystem* s, bool project, float3* multipliers) {
  for (int iteration = 0; iteration < kMostNewtonSteps; ++iteration) {
    if (improveConstraints(s, project, multipliers)) return true;
  }
  return false;
}

END_KERNELS

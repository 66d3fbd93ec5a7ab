// The pair potential of physics/pair_model.h, for one number or a SIMD vector of them. Before including this, define
// the type Real, Real broadcast(float), and mulAdd and greater for Real. It has no include guard, because SIMD code
// includes it once for each instruction set. Forces are returned over r.

DEVICE Real polynomial(const float* coefficients, const int degree, Real t) {
  Real sum = broadcast(coefficients[degree]);
  UNROLL for (int n = degree - 1; n >= 0; --n) sum = mulAdd(sum, t, broadcast(coefficients[n]));
  return sum;
}

DEVICE Real coulombVariable(const PairModel* model, const PairFlavour flavour, Real r2) {
  return flavour.centred ? r2 - broadcast(model->centre) : r2;
}

/// `inverse` is 1/r, or 0 for an excluded pair.
DEVICE Real coulombForce(const PairModel* model, const PairFlavour flavour, Real r2, Real inverse) {
  return mulAdd(inverse * inverse, inverse, polynomial(model->p, flavour.degree, coulombVariable(model, flavour, r2)));
}

/// The part that excluded pairs have too.
DEVICE Real smoothCoulombPotential(const PairModel* model, const PairFlavour flavour, Real r2) {
  return polynomial(model->q, flavour.degree + 1, coulombVariable(model, flavour, r2));
}

DEVICE Real switchDepth(const PairModel* model, Real r2, Real inverse) {
  return greater(mulAdd(r2, inverse, broadcast(-model->switchRadius)), broadcast(0));
}

DEVICE Real switchFactor(const PairModel* model, Real s) {
  const Real tail = mulAdd(mulAdd(broadcast(model->c5), s, broadcast(model->c4)), s, broadcast(model->c3));
  return mulAdd(tail * s, s * s, broadcast(1));
}

// The Lennard-Jones functions take 6 c6 and 12 c12.

DEVICE Real shiftedLennardJones(const PairModel* model, Real c6, Real c12, Real inverse6) {
  const Real repulsion = mulAdd(c12 * inverse6, broadcast(1.0F / 12) * inverse6, broadcast(-model->shift12) * c12);
  return mulAdd(c6, mulAdd(broadcast(-1.0F / 6), inverse6, broadcast(model->shift6)), repulsion);
}

DEVICE Real lennardJonesPotential(const PairModel* model, const PairFlavour flavour, Real c6, Real c12, Real r2,
                                  Real inverse) {
  const Real inverse2 = inverse * inverse;
  const Real potential = shiftedLennardJones(model, c6, c12, inverse2 * inverse2 * inverse2);
  if (flavour.lennardJones == kShiftedLennardJones) return potential;
  const Real s = switchDepth(model, r2, inverse);
  if (flavour.lennardJones == kPotentialSwitch) return potential * switchFactor(model, s);
  const Real six = mulAdd(broadcast(model->b6 / 4), s, broadcast(model->a6 / 3));
  const Real twelve = mulAdd(broadcast(-model->b12 / 4), s, broadcast(-model->a12 / 3));
  return mulAdd(mulAdd(c6, six, c12 * twelve), s * s * s, potential);
}

/// The force times r, without a switch.
DEVICE Real lennardJonesMoment(Real c6, Real c12, Real inverse6) {
  return mulAdd(c12, inverse6, broadcast(-0.0F) - c6) * inverse6;
}

/// Adds the force to `others`.
DEVICE Real addLennardJonesForce(const PairModel* model, const PairFlavour flavour, Real c6, Real c12, Real r2,
                                 Real inverse, Real others) {
  const Real inverse2 = inverse * inverse, inverse6 = inverse2 * inverse2 * inverse2;
  const Real timesR2 = lennardJonesMoment(c6, c12, inverse6);
  if (flavour.lennardJones == kShiftedLennardJones) return mulAdd(timesR2, inverse2, others);
  const Real s = switchDepth(model, r2, inverse);
  if (flavour.lennardJones == kForceSwitch) {
    const Real six = mulAdd(broadcast(-model->b6), s, broadcast(-model->a6));
    const Real twelve = mulAdd(broadcast(model->b12), s, broadcast(model->a12));
    return mulAdd(mulAdd(timesR2, inverse, mulAdd(c6, six, c12 * twelve) * (s * s)), inverse, others);
  }
  const Real downSlope =
      mulAdd(mulAdd(broadcast(-5 * model->c5), s, broadcast(-4 * model->c4)), s, broadcast(-3 * model->c3)) * (s * s);
  const Real force =
      mulAdd(timesR2 * inverse, switchFactor(model, s), shiftedLennardJones(model, c6, c12, inverse6) * downSlope);
  return mulAdd(force, inverse, others);
}

// With LJ-PME, these are for each unit of 6 C.

DEVICE Real meshDispersionForce(const PairModel* model, Real r2) {
  return polynomial(model->p6, kDispersionDegree, r2 - broadcast(model->lennardJonesCutoffSquared / 2));
}

DEVICE Real meshDispersionPotential(const PairModel* model, Real r2) {
  return polynomial(model->q6, kDispersionDegree + 1, r2 - broadcast(model->lennardJonesCutoffSquared / 2));
}

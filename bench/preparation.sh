# shellcheck shell=bash
# What the scripts that make run inputs share. It takes the folder for the results, and moves to a temporary one.
# The array `common` holds the default settings.
gmx=${GMX:-gmx} brisk=$(realpath "${BRISK:-$(dirname "$0")/../build/bin/brisk}")
mkdir -p "$1"
folder=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
export GMX_MAXBACKUP=-1

quietly() { "$@" >messages 2>&1 || { cat messages >&2 && exit 1; }; }

# prepare TPR STRUCTURE TOPOLOGY SETTING...: a setting overrides the common one.
prepare() {
  printf '%s\n' "${common[@]}" "${@:4}" | awk -F= '{ value[$1] = $2 } END { for (key in value) print key, "=", value[key] }' >run.mdp
  quietly "$gmx" grompp -f run.mdp -c "$2" -r "$2" -p "$3" -o "$1" -maxwarn 2
}

# warm STRUCTURE TOPOLOGY: relaxes a freshly solvated system into warm.gro.
warm() {
  prepare relax.tpr "$1" "$2" integrator=steep nsteps=100 tcoupl=no pcoupl=no
  quietly "$brisk" mdrun -deffnm relax
  prepare warm.tpr relax.gro "$2" nsteps=1000 gen-vel=yes gen-seed=1 tau-t=0.1 pcoupl=no
  quietly "$brisk" mdrun -deffnm warm
}

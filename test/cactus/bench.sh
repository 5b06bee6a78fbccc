#!/bin/bash
# Times a whole Cactus step of McLachlan's BSSN, in the present directory. Prints the median
# seconds of a step, and a norm of the result, which every mode must give to rounding.
#
#   CACTUS_EXE=path bench.sh MODE RANKS THREADS
#
#   device    the default settings
#   original  one rectangular copy for each face, from plain memory, as the original thorn makes
#   host      the host twin, without OpenCLRunTime
#   idle      the host twin, with OpenCLRunTime active
#
# POINTS (128), STEPS (30), BOUNDARY (scalar or NewRad), RHS (splitBy or combined) and MPIRUN may
# be set, and EXTRA to further lines of the parameter file.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
: "${CACTUS_EXE:?names no Cactus executable}" "${3:?needs a mode, ranks and threads}"
: "${POINTS:=128}" "${STEPS:=30}" "${BOUNDARY:=scalar}" "${RHS:=splitBy}" "${MPIRUN:=mpirun}"
# shellcheck source=packaging/mpi-environment
. "$here/../../packaging/mpi-environment"

twin='/^OpenCLRunTime::host_routines/,/^"/d; s/ML_BSSN_CL/ML_BSSN/g'
case $1 in
device) edit= ;;
original) edit='$a OpenCLRunTime::transfer_method = "direct"\nOpenCLRunTime::pin_host_arrays = no' ;;
host) edit="$twin; /OpenCLRunTime/d" ;;
idle) edit=$twin ;;
*) echo "There is no mode $1" >&2 && exit 2 ;;
esac
name=$1-$2x$3-$BOUNDARY-$RHS
sed -e "s/@POINTS@/$POINTS/; s/@STEPS@/$STEPS/; s/@BOUNDARY@/$BOUNDARY/; s/@RHS@/$RHS/" -e "$edit" "$here/bssn.par" >"$name.par"
echo "${EXTRA:-}" >>"$name.par"
OMP_NUM_THREADS=$3 $MPIRUN -np "$2" "$CACTUS_EXE" "$name.par" >"$name.log" 2>&1 </dev/null ||
    { echo "$name failed; see $name.log" >&2 && exit 1; }

# The first three steps compile, pin and settle, and the last one writes output.
seconds=$(awk -v last="$STEPS" '/^ +[0-9]+ +[0-9.]+ \|/ { if ($1 > 3 && $1 < last) print $4 - before; before = $4 }' "$name.log" |
    sort -g | awk '{ sorted[NR] = $1 } END { print sorted[int((NR + 1) / 2)] }')
echo "$name: $seconds s a step, norm $(awk 'END { print $3 }' "$name"/At12.norm2.asc)," \
    "$(sed -n 's/.*rank 0 of [0-9]* uses \(.*\); memory.*/\1/p' "$name.log")"

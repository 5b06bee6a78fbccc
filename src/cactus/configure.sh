#!/bin/bash
# Tells Cactus which library to link. By default that is a static archive which make.code.deps
# builds, so that the executable can be copied; OPENCLRUNTIME_DIR names an installed one instead.
set -eu

refuse() {
    printf 'BEGIN ERROR\n%s\nEND ERROR\n' "$1"
    exit 1
}

if [ -n "${OPENCLRUNTIME_DIR:-}" ]; then
    archive=
    for directory in "$OPENCLRUNTIME_DIR"/{lib,lib64,.}; do
        [ -e "$directory/libopenclruntime.so" ] && break
    done || refuse "OPENCLRUNTIME_DIR is $OPENCLRUNTIME_DIR, but it has no libopenclruntime.so, nor has its lib or lib64"
else
    directory=$SCRATCH_BUILD/OpenCLRunTime
    archive=$directory/libopenclruntime.a
    # Cactus has found the compilers and MPI, and build.sh stands in for the wrapper.
    missing=$(FORTRAN=no MPI=yes MPICC=true CARGO=cargo sh "$(dirname "$0")/../../packaging/prerequisites" build 2>&1) ||
        refuse "$missing
Or name an installed library in OPENCLRUNTIME_DIR."
fi

cat <<END
BEGIN MAKE_DEFINITION
OPENCLRUNTIME_ARCHIVE = $archive
END MAKE_DEFINITION
LIBRARY_DIRECTORY $directory
LIBRARY openclruntime pthread dl m
END

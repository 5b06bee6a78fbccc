#!/bin/bash
# Tells Cactus which library to link. By default that is a static archive which make.code.deps
# builds, so that the executable can be copied; OPENCLRUNTIME_DIR names an installed one instead.
set -eu

refuse() {
    printf 'BEGIN ERROR\n%s\nEND ERROR\n' "$1"
    exit 1
}

if [ -n "${OPENCLRUNTIME_DIR:-}" ]; then
    directory=$OPENCLRUNTIME_DIR/lib
    archive=
    [ -e "$directory/libopenclruntime.so" ] ||
        refuse "OPENCLRUNTIME_DIR is $OPENCLRUNTIME_DIR, but $directory has no libopenclruntime.so"
else
    directory=$SCRATCH_BUILD/OpenCLRunTime
    archive=$directory/libopenclruntime.a
    command -v cargo >/dev/null ||
        refuse "OpenCLRunTime needs cargo on the PATH, or an installed library in OPENCLRUNTIME_DIR"
fi

cat <<END
BEGIN MAKE_DEFINITION
OPENCLRUNTIME_ARCHIVE = $archive
END MAKE_DEFINITION
LIBRARY_DIRECTORY $directory
LIBRARY openclruntime pthread dl m
END

#!/usr/bin/env bash
# The tarball, unpacked anywhere on a system with none of its libraries, runs the main job.

# shellcheck source=tests/deploy/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
enter_scratch
expect_tarball_stands_alone "$(package TGZ "$build")"

#!/bin/bash
# Builds the fuzz targets into $OUT, as ClusterFuzzLite asks.
set -euo pipefail
cargo fuzz build --release --debug-assertions
for target in $(cargo fuzz list); do
  cp "target/x86_64-unknown-linux-gnu/release/$target" "$OUT/"
done

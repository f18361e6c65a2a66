FROM gcr.io/oss-fuzz-base/base-builder-rust
# The image's own toolchain may be older than this workspace needs.
RUN rustup toolchain install 1.95 --profile minimal --component rust-src
ENV RUSTUP_TOOLCHAIN=1.95
COPY . $SRC/mirdiff
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/mirdiff

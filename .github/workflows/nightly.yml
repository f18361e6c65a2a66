name: Nightly soak

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      minutes:
        description: Minutes for each shard
        default: "300"

permissions:
  contents: read

jobs:
  soak:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 355
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            /usr/local/cargo/registry
            target
          key: soak-${{ hashFiles('Cargo.lock') }}
      - name: Carry libFuzzer's inputs over from the last night
        uses: actions/cache@v4
        with:
          path: fuzz/corpus
          key: inputs-${{ matrix.shard }}-${{ github.run_id }}
          restore-keys: inputs-${{ matrix.shard }}-
      - run: scripts/setup
      # Findings are judged once, after the merge. A failed job would not save its cache.
      - run: scripts/soak "$MINUTES" "$SHARD" || [ $? = 1 ]
        env:
          MINUTES: ${{ inputs.minutes || 300 }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          SOAK_OUT: findings
          SOAK_SEED: ${{ github.run_id }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: findings

  report:
    needs: soak
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - run: cargo install --locked --path fuzz/cli
      - name: Merge, and fail on new findings
        run: |
          mkdir night
          mirdiff report shards --known corpus -o night/report.html --junit night/junit.xml
          mirdiff corpus merge shards -o night --known corpus | tee summary.txt
      - if: always()
        run: sed 's/^/    /' summary.txt >>"$GITHUB_STEP_SUMMARY"
      - name: Fail on a broken shard, whatever the others found
        if: ${{ always() && needs.soak.result != 'success' }}
        run: |
          echo "**A shard did not finish, so these results are incomplete.**" >>"$GITHUB_STEP_SUMMARY"
          exit 2
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: night
          path: night

# Says what a pull request does to speed, and why, in the job's summary.
# Copy it to .github/workflows/, and change the build line and the command.
name: Speed

on: pull_request

permissions:
  contents: read

jobs:
  why:
    runs-on: ubuntu-24.04
    steps:
      # This is the pull request merged into its base, which is then the first parent.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          submodules: recursive

      - name: Install pcrun
        env:
          PCRUN_REPOSITORY: ${{ vars.PCRUN_REPOSITORY }} # the address that you clone pcrun from
        run: |
          git clone --depth 1 "$PCRUN_REPOSITORY" "$RUNNER_TEMP/pcrun"
          cd "$RUNNER_TEMP/pcrun"
          tools/deps build
          make -j"$(nproc)"
          sudo make install

      # Simulated counts repeat exactly on a shared machine, and need no permissions.
      - name: Compare with the base
        run: |
          pcrun why --simulate --rev HEAD^1 --build make './app input' \
            --fail-if 'instructions > 1%' --format markdown >>"$GITHUB_STEP_SUMMARY"

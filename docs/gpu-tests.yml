name: GPU tests
on: [push, pull_request]

permissions:
  contents: read

jobs:
  simulated:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      ROCDEV_URL: ${{ vars.ROCDEV_URL }}
    steps:
      - uses: actions/checkout@v4

      - name: Find rocdev's latest commit
        id: rocdev
        run: echo "commit=$(git ls-remote "$ROCDEV_URL" HEAD | cut -f1)" >> "$GITHUB_OUTPUT"

      - uses: actions/cache@v4
        id: cache
        with:
          key: rocdev-${{ steps.rocdev.outputs.commit }}
          path: |
            ~/.cargo/bin/rocdev*
            ~/.cache/rocdev

      - name: Install rocdev and ROCm
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          COMMIT: ${{ steps.rocdev.outputs.commit }}
        run: |
          cargo install --locked --git "$ROCDEV_URL" --rev "$COMMIT" rocdev-cli
          rocdev setup

      - name: Build
        run: |
          cmake -B build --toolchain "$(rocdev cmake-toolchain)"
          cmake --build build --parallel

      - name: Test
        run: rocdev run --machine mi210 -- ctest --test-dir build --output-on-failure

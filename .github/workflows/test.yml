name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      TILLER_TEST_SANDBOX: required
    steps:
      - uses: actions/checkout@v5
        with:
          # The compatibility tests check out earlier releases.
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-node@v5
        with:
          node-version: 24
          cache: npm

      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none

      # The runners have rustup already.
      - name: Install pyenv
        run: git clone --depth 1 --branch v2.6.0 https://github.com/pyenv/pyenv.git ~/.pyenv

      # Ubuntu 24.04 denies user namespaces to programs that have no AppArmor profile, and bubblewrap needs them.
      - name: Allow user namespaces
        if: runner.os == 'Linux'
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      - name: Run every check
        if: runner.os == 'Linux'
        run: .ci/run

      - name: Run the fast tests, and the slow tests of git and toolchains in the sandbox
        if: runner.os == 'macOS'
        env:
          # The default is so long that the paths of sockets in a test's scratch folder would pass the limit of 104 bytes.
          TMPDIR: /private/tmp
        run: |
          .ci/install
          npm test
          npm test -- --test-timeout=900000 test/core/sandbox/parity.slow.ts test/core/sandbox/toolchains.slow.ts

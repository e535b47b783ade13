name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04-arm, ubuntu-24.04]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Build and test the wheels of this architecture
        run: pipx run "$(grep '^cibuildwheel==' requirements/lint.txt)" --archs native
      - name: Audit them
        run: wheels/audit.sh wheelhouse/*.whl
      - uses: actions/upload-artifact@v7
        with:
          name: wheels-${{ matrix.runner }}
          path: wheelhouse/*.whl
          if-no-files-found: error
      - name: Time the abi3 wheel on Arm, beside MNN, onnxruntime and OpenCV
        if: runner.arch == 'ARM64'
        shell: bash # with pipefail
        run: |
          python3 -m venv "$RUNNER_TEMP/peers"
          "$RUNNER_TEMP/peers/bin/pip" install -r requirements/peers-arm.txt wheelhouse/*-abi3-manylinux*.whl
          printf '## Times on this Arm runner\n\n~~~text\n' >>"$GITHUB_STEP_SUMMARY"
          "$RUNNER_TEMP/peers/bin/python" -m roipool_native bench --peers mnn onnxruntime opencv \
            --suites roi_pool roi_align roi_{pool,align}_{int8,float16} frames heads regions |
            tee -a "$GITHUB_STEP_SUMMARY"
          echo '~~~' >>"$GITHUB_STEP_SUMMARY"

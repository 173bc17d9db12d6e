name: book

# A trigger cannot name the default branch, so every push starts this workflow, and the jobs
# skip a push to any other branch.
on:
  push:
    branches: ["**"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

# Runs take turns, so that an older commit is never published after a newer one.
concurrency:
  group: book-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  # PyPI's torch for Linux brings several gigabytes of CUDA.
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  checks:
    if: github.event_name != 'push' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements*.txt
      - run: bash .ci/run checks

  # These have not yet been run, so the job `test` does not wait for them.
  other-systems:
    if: github.event_name != 'push' || github.ref_name == github.event.repository.default_branch
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    env:
      OMP_WAIT_POLICY: PASSIVE
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements*.txt
      - run: python -m pip install --requirement requirements.txt
      - run: python -m pytest --numprocesses logical --maxprocesses 4 --dist worksteal

  notebooks:
    if: github.event_name != 'push' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements*.txt
      - run: bash .ci/run notebooks ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v6
        with:
          name: outputs-${{ matrix.shard }}
          path: _build/outputs
          if-no-files-found: error
          overwrite: true

  site:
    needs: notebooks
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
      pages: read
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements*.txt
      - uses: actions/download-artifact@v7
        with:
          pattern: outputs-*
          path: _build/outputs
          merge-multiple: true
      # This gives the site's address, which may be a custom domain. It fails if Pages is still
      # off, and the build then uses the address that GitHub gives a site by default.
      - id: pages
        if: github.event_name != 'pull_request'
        uses: actions/configure-pages@v6
        continue-on-error: true
      - run: bash .ci/run site
        env:
          RLBOOK_SITE_URL: ${{ steps.pages.outputs.base_url }}
          RLBOOK_PRIVATE: ${{ github.event.repository.private }}
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
          retention-days: 7 # time to switch Pages on, and to run the failed job again
      - uses: actions/upload-artifact@v6
        with:
          name: stamped-notebooks
          path: _build/html/downloads/notebooks
          if-no-files-found: error
          overwrite: true
          retention-days: 7

  # One result for branch protection to require. GitHub counts a skipped job as passed, so this
  # job runs even after a failure, and has another name when a push is skipped.
  test:
    name: ${{ (github.event_name != 'push' || github.ref_name == github.event.repository.default_branch) && 'test' || 'not run' }}
    if: always() && (github.event_name != 'push' || github.ref_name == github.event.repository.default_branch)
    needs: [checks, site]
    runs-on: ubuntu-latest
    steps:
      - run: test "${{ needs.checks.result }} ${{ needs.site.result }}" = "success success"

  # Colab's branch comes before the site, so that no button leads to a missing notebook.
  branch:
    if: github.event_name != 'pull_request' && github.ref_name == github.event.repository.default_branch
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          name: stamped-notebooks
          path: _build/html/downloads/notebooks
      - run: python3 -m tools.publish_notebooks

  publish:
    needs: branch
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
      - if: failure()
        run: echo "::error::If Pages is off, choose GitHub Actions under Settings → Pages, and re-run this job."

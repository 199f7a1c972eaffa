# Runs the public checks on each push, as `grade check` does on your own machine.
# The points here are feedback. Your grade comes from hidden checks, which the staff run.
name: Autograding Tests

on:
  push:
    branches: ["**"]
  repository_dispatch:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  run-autograding-tests:
    if: github.actor != 'github-classroom[bot]' && !github.event.repository.is_template
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: requirements.txt
      - name: Install the grader
        run: python -I -m pip install --quiet --no-compile -r requirements.txt
      - name: Run the public checks
        id: checks
        run: grade ci check
      - name: Report the points
        uses: classroom-resources/autograding-grading-reporter@d13b5912daf5042ac1b71bc38bdb4a6bcd61d8ca # v1
        with:
          runners: earned,missed
        env:
          EARNED_RESULTS: ${{ steps.checks.outputs.earned }}
          MISSED_RESULTS: ${{ steps.checks.outputs.missed }}

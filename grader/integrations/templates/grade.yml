# Written by `grade ci workflow`. It gives the grades of record, so it belongs in the staff's
# private repository. It needs `submit.repository` in course.toml, a roster, and the secret
# STUDENT_REPOS_TOKEN: a token that can read the students' repositories.
name: Grade the class

on:
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:
    inputs:
      set:
        description: The problem set. Leave it empty for all.
        type: string
      return_feedback:
        description: Send each student their feedback on that set
        type: boolean
        default: false

permissions:
  contents: write # The gradebook is kept on the branch `gradebook`.

concurrency:
  group: gradebook
  cancel-in-progress: false

env:
  SET: ${{ inputs.set }}

jobs:
  grade:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: .github/engine/requirements.txt
      - name: Install the grader
        run: python -I -m pip install --quiet -r .github/engine/requirements.txt
      - name: Install the course's own libraries
        if: hashFiles('requirements.txt') != ''
        run: python -I -m pip install --quiet -r requirements.txt
      - name: Fetch the gradebook, unless this repository is public
        id: gradebook
        run: grade ci sync
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Collect the students' pushes
        timeout-minutes: 30
        run: grade ci collect ${SET:+-- "$SET"}
        env:
          GH_TOKEN: ${{ secrets.STUDENT_REPOS_TOKEN }}
      # Student code runs only in this step, which has no token.
      - name: Run the hidden suites
        if: ${{ !cancelled() && steps.gradebook.outcome == 'success' }}
        timeout-minutes: 40
        run: grade ci autograde --out "$RUNNER_TEMP/grades" ${SET:+-- "$SET"}
      - name: Save the gradebook
        id: save
        if: ${{ always() && steps.gradebook.outcome == 'success' }}
        run: grade ci sync
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Upload the grades and feedback
        if: ${{ !cancelled() && steps.gradebook.outcome == 'success' }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: grades
          path: ${{ runner.temp }}/grades
          retention-days: 14
      - name: Return feedback
        if: ${{ !cancelled() && steps.save.outcome == 'success' && inputs.return_feedback }}
        run: grade ci return ${SET:+-- "$SET"}
        env:
          GH_TOKEN: ${{ secrets.STUDENT_REPOS_TOKEN }}

# Save as .github/workflows/impact.yml in a dbt project.
name: Impact

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: impact-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  impact:
    runs-on: ubuntu-latest
    env:
      # The folder with production's manifest.json and catalog.json, from `dbt docs generate`.
      # For an s3:// folder, add a step that logs in to AWS.
      PRODUCTION: ${{ vars.DBT_PRODUCTION_ARTIFACTS }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install lineferry and your dbt adapter
        run: pip install -r requirements.txt
      - name: Compile the change
        run: |
          dbt deps
          dbt compile
      - name: Describe its impact
        run: |
          lineferry impact --base "$PRODUCTION" --head target --markdown > impact.md
          cat impact.md >> "$GITHUB_STEP_SUMMARY"
      - name: Comment on the pull request
        # The token of a pull request from a fork cannot write.
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: gh pr comment "$PULL_REQUEST" --body-file impact.md --edit-last --create-if-none
      - name: Stop if something breaks
        run: lineferry impact --base "$PRODUCTION" --head target --fail-on breaks
      - name: Build what is affected
        run: |
          selector=$(lineferry impact --base "$PRODUCTION" --head target --selector)
          if [ -n "$selector" ]; then dbt build --select "$selector"; fi

# Copy to .github/workflows/ in your recommender's repository, and change the lines marked "yours".
name: Membership audit

on: pull_request

permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # recaudit is not on PyPI: name the repository that you have it from, and a commit.
      - run: pip install "git+https://example.com/OWNER/recaudit.git@COMMIT" # yours
      - run: recaudit split data/interactions.parquet --out split # yours
      - run: ./train-and-serve.sh split/train.parquet # yours: returns once the server is up
      - name: Audit
        env:
          API_KEY: ${{ secrets.RECOMMENDER_API_KEY }}
        run: >
          recaudit audit --target target.toml
          --histories split/histories.parquet
          --members split/members.parquet
          --auxiliary split/auxiliary.parquet
          --out audit --markdown summary.md --gate
      - name: Show the summary, whatever the verdict
        if: ${{ !cancelled() && hashFiles('summary.md') != '' }}
        run: cat summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: membership-audit
          path: audit/report.* # These hold no user ids; the files in split/ do.

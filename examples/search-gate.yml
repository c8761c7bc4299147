# Copy this to .github/workflows/, and keep the files that it names in search/.
name: Search gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  actions: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install searchjudge
        run: pip install -r search/requirements.txt
      - name: Start the search at this commit
        run: docker compose up --detach --wait
      - name: Collect
        run: searchjudge collect search/engine.toml search/queries.csv -o run.jsonl

      # The baseline is the run that the newest good build of main collected.
      - name: Keep the run as the baseline
        if: github.event_name == 'push'
        uses: actions/upload-artifact@v4
        with:
          name: baseline
          path: run.jsonl
          retention-days: 90
      - name: Fetch the baseline
        if: github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          build=$(gh run list --workflow search-gate.yml --branch main --event push --status success --limit 1 --json databaseId --jq '.[0].databaseId')
          gh run download "$build" --name baseline --dir baseline
          mv baseline/run.jsonl main.jsonl

      - name: Gate
        if: github.event_name == 'pull_request'
        run: >-
          searchjudge gate search/judgments main.jsonl run.jsonl
          --margin 0.02 --over all --unjudged estimate
          --queries search/queries.csv --weights traffic
          --must-hold search/must-hold.txt --max-newly-empty 0
          --todo todo.xlsx --summary "$GITHUB_STEP_SUMMARY"
      - name: Offer the pairs to judge
        if: failure() && github.event_name == 'pull_request'
        uses: actions/upload-artifact@v4
        with:
          name: pairs-to-judge
          path: todo.xlsx
          if-no-files-found: ignore

# Copy to .github/workflows/sitechart.yml, and set two repository variables:
# SITE_URL, and SITECHART_SOURCE, the git URL of sitechart.
name: sitechart
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
concurrency: sitechart
permissions:
  contents: read

jobs:
  crawl:
    runs-on: ubuntu-latest
    env:
      SITE_URL: ${{ vars.SITE_URL }}
      SOURCE: ${{ vars.SITECHART_SOURCE }}
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install "git+$SOURCE"
      # Without the folder of the last run there is no lastmod history and nothing to guard against losses.
      - uses: actions/cache/restore@v5
        with:
          path: sitechart-out
          key: sitechart-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: sitechart-
      - run: sitechart crawl "$SITE_URL" --max-time 3000 --fail-on error
        env:
          SITECHART_BASIC_AUTH: ${{ secrets.SITECHART_BASIC_AUTH }}
      - if: always()
        uses: actions/cache/save@v5
        with:
          path: sitechart-out
          key: sitechart-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always() && hashFiles('sitechart-out/report/summary.md') != ''
        run: cat sitechart-out/report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: sitechart
          path: |
            sitechart-out/sitemaps
            sitechart-out/report

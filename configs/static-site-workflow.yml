# Builds a static site, stops on any error, and writes the sitemaps into the build. No server is started.
# Copy to .github/workflows/site.yml, and set two repository variables:
# SITE_URL, the public address, and SITECHART_SOURCE, the git URL of sitechart.
name: site
on: [push, pull_request]
permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    env:
      SITE_URL: ${{ vars.SITE_URL }}
      SOURCE: ${{ vars.SITECHART_SOURCE }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install "git+$SOURCE"
      # Put your own build here. It must leave the site in public/.
      - run: make site
      # The folder of the last build gives each page its lastmod, and guards against a build that lost many pages.
      - uses: actions/cache@v5
        with:
          path: sitechart-out
          key: sitechart-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: sitechart-
      - run: sitechart crawl "$SITE_URL" --folder public --publish-dir public --check-fragments --fail-on error
      - if: always() && hashFiles('sitechart-out/report/summary.md') != ''
        run: cat sitechart-out/report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: sitechart-report
          path: sitechart-out/report
      # Deploy public/ from here.

# Builds a static site, stops on any error, and writes the sitemaps into the build. No server is started.
# Copy to .github/workflows/site.yml, and set two repository variables:
# SITE_URL, the public address, and SITECHART_SOURCE, the git URL of sitechart.
name: site
on: [push, pull_request]
concurrency: site-${{ github.ref }}
permissions:
  contents: write # for the draft release that holds the state
defaults:
  run:
    shell: bash # with pipefail

jobs:
  build:
    runs-on: ubuntu-latest
    env:
      SITE_URL: ${{ vars.SITE_URL }}
      SOURCE: ${{ vars.SITECHART_SOURCE }}
      GH_REPO: ${{ github.repository }}
      STATE: sitechart-build-state
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false # the build has no use for a token that can write
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install "git+$SOURCE"
      # Put your own build here. It must leave the site in public/.
      - run: make site
      # The folder of the last build gives each page its lastmod, and guards against a build that lost many pages.
      # It is kept in a draft release, which only those who can push may see. A cache would be evicted after a quiet
      # week, and an artifact expires and is open to all who can read the repository.
      - name: Restore the state
        id: state
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          draft=$(gh release list --limit 10000 --json tagName,isDraft --jq '.[] | select(.tagName == env.STATE) | .isDraft')
          if [ "$draft" = false ]; then
            echo "::error::The release $STATE has been published, so its files are public. Make it a draft again."
            exit 1
          elif [ -n "$draft" ]; then
            echo "exists=true" >> "$GITHUB_OUTPUT"
            newest=$(gh release view "$STATE" --json assets --jq '.assets | map(select(.state == "uploaded")) | max_by(.createdAt).name // empty')
            if [ -n "$newest" ]; then gh release download "$STATE" --pattern "$newest" --output - | tar -xzf -; fi
          fi
      - run: sitechart crawl "$SITE_URL" --folder public --publish-dir public --check-fragments --fail-on error
      # Only the build that is deployed may change what the next one is compared with.
      # The earlier file goes only once the new one is there.
      - name: Save the state
        if: github.event_name == 'push' && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
        env:
          GH_TOKEN: ${{ github.token }}
          EXISTS: ${{ steps.state.outputs.exists }}
        run: |
          name="state-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT.tar.gz"
          tar -czf "$RUNNER_TEMP/$name" sitechart-out
          if [ -z "$EXISTS" ]; then
            gh release create "$STATE" --draft --title "$STATE" --notes "What sitechart keeps between runs. Do not publish it."
          fi
          gh release upload "$STATE" "$RUNNER_TEMP/$name"
          gh release view "$STATE" --json assets --jq '.assets[].name' | while read -r other; do
            if [ "$other" != "$name" ]; then gh release delete-asset "$STATE" "$other" --yes; fi
          done
      - if: always() && hashFiles('sitechart-out/report/summary.md') != ''
        run: cat sitechart-out/report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: sitechart-report
          path: sitechart-out/report
      # Deploy public/ from here.

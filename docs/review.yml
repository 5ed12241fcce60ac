# Reviews each push to a pull request, and fails unless the review passes. Save it as .github/workflows/review.yml, and
# make `review` a required check. It has been linted, and its shell steps are tested, but it has not run on GitHub.
#
# It needs the secret ANTHROPIC_API_KEY, and the variable AGENT_DISCUSSION, which is what `pipx install` takes: the
# address of your clone of agent-discussion, such as git+https://github.com/OWNER/agent-discussion@COMMIT.
# To dismiss finding 2, give the pull request the label `dismiss-2`.
name: review

# With this event the workflow comes from the default branch, so a pull request cannot edit its own gate. It also has
# the secrets. So the pull request's code is only ever read: never add --run, or a step that builds or tests it.
on:
  pull_request_target:
    types: [opened, reopened, synchronize, edited, labeled]

permissions:
  actions: read
  contents: read
  pull-requests: write
  security-events: write

concurrency:
  group: review-${{ github.event.pull_request.number }}

defaults:
  run:
    shell: bash

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      GH_REPO: ${{ github.repository }}
      NUMBER: ${{ github.event.pull_request.number }}
    steps:
      # A job that is skipped would count as passed.
      - name: Refuse a fork
        if: github.event.pull_request.head.repo.full_name != github.repository
        run: |
          echo "A review costs money, so a maintainer must push this change to a branch of $GH_REPO."
          exit 1

      - name: Install
        env:
          SOURCE: ${{ vars.AGENT_DISCUSSION }}
        run: pipx install "$SOURCE"

      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false

      # A pull request's own workflows can upload an artifact of any name, but cannot run on this event.
      - name: Fetch the last pass
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          runs=$(gh api --paginate "repos/$GH_REPO/actions/artifacts?name=review-$NUMBER" \
            --jq '.artifacts[] | select(.expired | not) | "\(.created_at) \(.workflow_run.id)"' | sort -r | cut -d ' ' -f 2)
          for run in $runs; do
            event=$(gh api "repos/$GH_REPO/actions/runs/$run" --jq .event)
            if [ "$event" = pull_request_target ]; then
              gh run download "$run" --name "review-$NUMBER" --dir "$RUNNER_TEMP/last"
              break
            fi
          done

      # The records are kept outside the checkout, where the pull request can put no file.
      - name: Review
        id: review
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          SEAT: anthropic:claude-sonnet-4-6
          BASE: ${{ github.event.pull_request.base.ref }}
          LABELS: ${{ toJSON(github.event.pull_request.labels.*.name) }}
        run: |
          last=$RUNNER_TEMP/last/review.md
          follows=()
          if [ -f "$last" ]; then
            follows=(--follows "$last")
            for finding in $(jq -r '.[] | capture("^dismiss-(?<n>[0-9]+)$").n' <<< "$LABELS"); do
              agent-discussion review --file "$last" --dismiss "$finding" > /dev/null || true
            done
          fi
          mkdir "$RUNNER_TEMP/pass"
          code=0
          agent-discussion review "refs/remotes/origin/$BASE" --file "$RUNNER_TEMP/pass/review.md" "${follows[@]}" \
            --agent "ada=$SEAT" --agent "bo=$SEAT" --tools --budget 5 || code=$?
          echo "code=$code" >> "$GITHUB_OUTPUT"
          if [ ! -s "$RUNNER_TEMP/pass/review.md" ]; then
            exit "$code"
          fi
          echo "recorded=true" >> "$GITHUB_OUTPUT"

      - name: Keep this pass for the next push
        if: steps.review.outputs.recorded
        uses: actions/upload-artifact@v6
        with:
          name: review-${{ github.event.pull_request.number }}
          path: ${{ runner.temp }}/pass/review.md
          overwrite: true

      - name: Comment
        if: steps.review.outputs.recorded
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cd "$RUNNER_TEMP/pass"
          agent-discussion export --file review.md --format comment --output comment.txt
          agent-discussion export --file review.md --format sarif --output review.sarif
          ours='.user.login == "github-actions[bot]" and (.body | startswith("<!-- agent-discussion review -->"))'
          id=$(gh api --paginate "repos/$GH_REPO/issues/$NUMBER/comments" --jq ".[] | select($ours) | .id" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "repos/$GH_REPO/issues/comments/$id" --field body=@comment.txt
          else
            gh api --silent --method POST "repos/$GH_REPO/issues/$NUMBER/comments" --field body=@comment.txt
          fi

      # A private repository may not have code scanning, which is no reason to hold a merge up.
      - name: Upload the SARIF
        if: steps.review.outputs.recorded
        continue-on-error: true
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/pass/review.sarif
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}
          category: agent-discussion

      - name: Gate
        env:
          CODE: ${{ steps.review.outputs.code }}
        run: test "$CODE" = 0

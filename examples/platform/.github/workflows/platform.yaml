name: platform
on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      approve:
        description: Also make the changes that the plan holds for approval
        type: boolean
permissions:
  contents: read
# A newer run ends an older one, so that nobody can approve a plan that Git has left behind.
concurrency:
  group: platform-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Needs no cluster and no secret.
  review:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    container: ${{ vars.DROVER_IMAGE }}
    permissions:
      contents: read
      pull-requests: write
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
    - uses: actions/checkout@v4
      with:
        fetch-depth: 0
    # The checkout belongs to the runner's user, and not to the container's.
    - run: git config --global --add safe.directory "$PWD"
    - run: drover plan hub --base "$BASE" -o markdown > plan.md
    - if: ${{ !cancelled() }}
      run: cat plan.md >> "$GITHUB_STEP_SUMMARY"
    # A fork's token cannot comment.
    - if: ${{ !cancelled() && !github.event.pull_request.head.repo.fork }}
      uses: actions/github-script@v7
      with:
        script: |
          const body = require('fs').readFileSync('plan.md', 'utf8')
          await github.rest.issues.createComment({...context.repo, issue_number: context.issue.number, body})

  plan:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    container: ${{ vars.DROVER_IMAGE }}
    environment: plan
    env:
      DROVER_PLAN_KEY: ${{ secrets.DROVER_PLAN_KEY }}
      KUBECONFIG: /tmp/kubeconfig
    steps:
    - uses: actions/checkout@v4
    - run: git config --global --add safe.directory "$PWD"
    - run: printenv CONTENT > "$KUBECONFIG"
      env:
        CONTENT: ${{ secrets.KUBECONFIG }}
    - run: drover plan hub --out fleet.plan
    - run: drover show fleet.plan -o markdown >> "$GITHUB_STEP_SUMMARY"
    - uses: actions/upload-artifact@v4
      with:
        name: plan
        path: fleet.plan

  # The gate is the environment's rule "Required reviewers".
  test:
    needs: plan
    uses: ./.github/workflows/apply.yaml
    with:
      cluster: test
      approve: ${{ inputs.approve == true }}
    secrets: inherit

  production:
    needs: test
    uses: ./.github/workflows/apply.yaml
    with:
      cluster: production
      approve: ${{ inputs.approve == true }}
    secrets: inherit

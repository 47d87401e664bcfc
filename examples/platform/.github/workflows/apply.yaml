name: apply
on:
  workflow_call:
    inputs:
      cluster:
        type: string
        required: true
      approve:
        type: boolean
        default: false
permissions: {}

jobs:
  apply:
    runs-on: ubuntu-latest
    container: ${{ vars.DROVER_IMAGE }}
    environment: ${{ inputs.cluster }}
    concurrency: apply-${{ inputs.cluster }}
    env:
      APPROVE: ${{ inputs.approve }}
      CLUSTER: ${{ inputs.cluster }}
      DROVER_PLAN_KEY: ${{ secrets.DROVER_PLAN_KEY }}
      KUBECONFIG: /tmp/kubeconfig
    steps:
    - uses: actions/download-artifact@v4
      with:
        name: plan
    - run: printenv CONTENT > "$KUBECONFIG"
      env:
        CONTENT: ${{ secrets.KUBECONFIG }}
    - run: drover apply fleet.plan --cluster "$CLUSTER" --yes --approve="${APPROVE:-false}"
